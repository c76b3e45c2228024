"""A `Parser` that runs Stanza's pipeline."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import GraphtextError
from ...core.files import files_under
from ...core.memory import GPU_FULL, falls_back_to_cpu
from .base import Dependency, ParserSettings, spell_words
from .stanza_models import PROCESSORS, download_command, find_models, import_stanza

MAX_SENTENCE_WORDS = 150  # the parser scores every pair of a sentence's words


class Word(NamedTuple):
    form: str  # what the parser reads
    spelling: str  # what the text has


class StanzaParser:
    def __init__(self, settings: ParserSettings) -> None:
        from ...core.devices import resolve_device

        self._requested = (settings.language or "en", settings.folder)
        self.folder, self.language = find_models(*self._requested)
        self._device_name = settings.device or "auto"
        self.device = resolve_device(self._device_name)
        self.parallel = self.device.type == "cuda"

    def identity(self) -> object:
        models = self.folder / self.language
        files = {str(f.relative_to(models)): f.stat() for f in files_under(models)}
        stamps = {name: [stat.st_size, stat.st_mtime_ns] for name, stat in files.items()}
        return [version("stanza"), self.language, stamps]

    def parse(self, texts: Sequence[str]) -> Iterator[list[Dependency]]:
        yield from self._parse_on(self._device_name, texts)

    @falls_back_to_cpu
    def _parse_on(self, device: str, texts: Sequence[str]) -> list[list[Dependency]]:
        if device != self._device_name:  # the GPU is too small, so later batches skip it
            from ...core.devices import CPU

            self._device_name, self.device = device, CPU
        return list(self._parse(texts))

    def _parse(self, texts: Sequence[str]) -> Iterator[list[Dependency]]:
        """Tokenise, cut the long sentences, and then parse all the sentences as one batch."""
        if not (self.folder / self.language / "depparse").is_dir():  # on another node of a cluster
            self.folder, self.language = _find_models_once(*self._requested)
        pipeline = _load(self.folder, self.language, str(self.device))
        documents = [list(sentences_of(d)) for d in pipeline.bulk_process(texts, "tokenize")]
        batch = [
            [{"id": position, "text": word.form} for position, word in enumerate(sentence, 1)]
            for document in documents
            for sentence in document
        ]
        unparsed = import_stanza().Document(batch)
        parsed = iter(pipeline(unparsed, "pos,lemma,depparse").sentences if batch else ())
        for document in documents:
            yield [
                Dependency(sentence[word.head - 1].spelling, dependent.spelling, word.deprel)
                for sentence in document
                for dependent, word in zip(sentence, next(parsed).words, strict=True)
                if word.head
            ]


def sentences_of(document: Any) -> Iterator[list[Word]]:
    """Yield the words of each sentence of a tokenised document. Long sentences are split."""
    for sentence in document.sentences:
        words: list[Word] = []
        for token in sentence.tokens:
            forms = [word.text for word in token.words]
            in_text = document.text[token.start_char : token.end_char]
            words += map(Word, forms, spell_words(in_text, forms))
        for at in range(0, len(words), MAX_SENTENCE_WORDS):
            yield words[at : at + MAX_SENTENCE_WORDS]


_find_models_once = lru_cache(maxsize=1)(find_models)


@lru_cache(maxsize=1)
def _load(folder: Path, language: str, device: str) -> Any:
    stanza = import_stanza()
    try:
        return stanza.Pipeline(
            language, str(folder), processors=PROCESSORS, download_method=None, device=device
        )
    except Exception as error:  # torch's loader and Stanza's raise no common class
        if GPU_FULL.search(str(error)):
            raise
        raise GraphtextError(
            f"Stanza cannot load its '{language}' models from {folder} ({str(error)[:200]}). "
            f"Fetch them again with: {download_command(language, folder)}"
        ) from error
