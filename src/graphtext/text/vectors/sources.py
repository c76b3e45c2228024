"""Sources of pretrained word vectors, and the stages that look them up and summarise them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ...core.errors import GraphtextError
from ...core.files import read_json
from ...core.progress import Progress
from ...corpus.language import other_language
from ..spacy_models import MODEL_NAME, find_model, model_identity
from ..tokens import fold
from ..vocabulary import Tokens, index_words
from .files import locate, read_entries

log = logging.getLogger(__name__)

PAPER_WIDTH = 300
MIN_COVERAGE = 0.5  # of the corpus's tokens; less gets a warning
LANGUAGE_SAMPLE_WORDS = 1000  # a file starts with its commonest words, which show its language


class WordVectors(Protocol):
    def identity(self) -> object:
        """Return a JSON-serialisable value that changes whenever the vectors do."""

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Return [words, width]. A word with no vector gets zeros."""


@dataclass(frozen=True)
class SpacyVectors:
    model: str
    language: str | None = None

    def identity(self) -> object:
        return [model_identity(find_model(self.model)), self.language]

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        from spacy.vectors import Vectors

        folder = find_model(self.model)
        table = Vectors().from_disk(folder / "vocab", exclude=["strings", "vectors"])
        if (file := folder / "vocab" / "vectors").is_file():
            table.data = np.load(file, mmap_mode="r")  # a corpus needs few of its rows
        if not table.size:
            raise GraphtextError(
                f"vectors={self.model} has no word vectors. Use a model whose name ends in _md "
                "or _lg, such as en_core_web_md."
            )
        model_language = read_json(folder / "meta.json")["lang"]
        if self.language not in (None, model_language):
            _warn_of_language(self.model, model_language, self.language)
        if table.mode == "floret":  # built from sub-words, so every word has a vector
            return np.asarray(table.get_batch(list(words)), dtype=np.float32)
        rows = np.asarray(table.find(keys=list(words)))
        found = np.asarray(table.data[rows], np.float32)
        found[rows < 0] = 0
        return found


@dataclass(frozen=True)
class FileVectors:
    path: Path
    language: str | None = None

    def identity(self) -> object:
        """Use the file's size and date, because hashing it could take as long as reading it."""
        stat = locate(self.path)[0].stat()
        return [self.path.name, stat.st_size, stat.st_mtime_ns, self.language]

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Each word gets its lower-case entry, or else the first entry in another letter case."""
        index, table = index_words(words), np.empty((0, 0), np.float32)
        match = np.zeros(len(words), np.int8)  # 0: none yet, 1: another letter case, 2: exact
        first_words: list[str] = []
        with Progress("Reading vectors", None, "words") as progress:
            for word, decode in read_entries(self.path):
                if not first_words:
                    table = np.zeros((len(words), len(decode())), np.float32)
                if len(first_words) < LANGUAGE_SAMPLE_WORDS:
                    first_words.append(word)
                row = index.get(folded := fold(word))
                quality = 2 if folded == word else 1
                if row is not None and match[row] < quality:
                    table[row], match[row] = decode(), quality
                progress.advance()
        phrases = [" ".join(first_words[at : at + 10]) for at in range(0, len(first_words), 10)]
        if self.language and (found := other_language(phrases, self.language)):
            _warn_of_language(self.path.name, found, self.language)
        return table


@dataclass(frozen=True)
class NoVectors:
    """Gives zeros, so the LSTM learns every word's vector from the labels."""

    def identity(self) -> object:
        return None

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        return np.zeros((len(words), PAPER_WIDTH), np.float32)


def open_vectors(name: str | None, language: str | None = None) -> WordVectors:
    """Return the source that the parameter `vectors` names: a file, a spaCy model, or none."""
    if name is None:
        return NoVectors()
    path = Path(name).expanduser()
    if locate(path)[0].is_file():
        return FileVectors(path, language)
    if path.is_dir() or MODEL_NAME.fullmatch(name):
        return SpacyVectors(name, language)
    raise GraphtextError(
        f"vectors={name} is neither a file, a folder nor the name of a spaCy model, such as "
        "en_core_web_md. Check the path."
    )


def look_up_vectors(tokens: Tokens, source: WordVectors) -> np.ndarray:
    return source.lookup(tokens.words)


def summarise_vectors(tokens: Tokens, vectors: np.ndarray, name: str | None) -> dict[str, Any]:
    """Return the shares of the vocabulary and of the tokens that have a vector, and warn if low."""
    known, width = np.count_nonzero(vectors, axis=1) > 0, vectors.shape[1]
    coverage = float(known[tokens.ids].mean())
    if name is None:
        log.warning(
            "There are no pretrained word vectors, so the LSTM learns its own. To give it some, "
            "set vectors to a spaCy model, or to a GloVe, word2vec or fastText file."
        )
    elif coverage < MIN_COVERAGE:
        log.warning(
            "Only %.0f%% of the running words have a vector in %s. It may be for another "
            "language: check --language and the parameter vectors.",
            100 * coverage,
            name,
        )
    if width != PAPER_WIDTH:
        log.warning(
            "The vectors in %s are %d wide, where the paper's are %d. The LSTM's input is "
            "resized to match.",
            name,
            width,
            PAPER_WIDTH,
        )
    return {"width": width, "word_coverage": float(known.mean()), "token_coverage": coverage}


def _warn_of_language(name: str, found: str, language: str | None) -> None:
    log.warning(
        "The word vectors in %s look like the language '%s', but the text is read as '%s'. "
        "Correct --language, or the parameter vectors.",
        name,
        found,
        language,
    )
