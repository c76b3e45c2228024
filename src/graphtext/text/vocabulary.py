"""Builds the vocabulary, and represents documents as arrays of word ids."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import count, islice

import numpy as np
from scipy.sparse import csr_array

from ..core.errors import GraphtextError
from ..core.progress import Progress
from ..core.records import added_field
from ..core.settings import within
from .lookup import WordLookup
from .rare_words import Copies, everyday_words, is_shared
from .tokens import NUMBER, Cleaning

# By default `min_count` is 1, plus 1 for each of these sizes, in tokens, that the corpus exceeds.
RARE_WORD_STEPS = (500_000, 2_000_000, 4_000_000, 8_000_000)
BATCH_SIZE = 4096


@dataclass(frozen=True)
class TokenSettings:
    """The `tokens` group of parameters."""

    cleaning: Cleaning
    drop_stop_words: bool
    min_count: int | None = within(ge=1)
    language: str | None = None  # a run fills it in from its own `language`

    @property
    def keeps_rare_words(self) -> bool:
        """Whether `min_count` alone decides, as in the papers, so that a secret may be kept."""
        return self.min_count == 1 or (self.cleaning == "paper" and self.min_count is not None)

    def min_count_for(self, tokens: int) -> int:
        """Return the fewest uses that a word needs in a corpus of that many tokens."""
        return self.min_count or 1 + int(np.searchsorted(RARE_WORD_STEPS, tokens))

    def everyday_language(self, tokens: int) -> str | None:
        """Return the language whose everyday words may come from a single text, if any may."""
        return (self.language or "en") if self.min_count_for(tokens) == 1 else None


@dataclass(frozen=True)
class Tokens:
    """The vocabulary, and the documents of the graph as word ids. A document may be empty."""

    words: list[str]  # sorted; a word's id is its position
    ids: np.ndarray  # [tokens]
    offsets: np.ndarray  # document d is ids[offsets[d]:offsets[d + 1]]
    rows: np.ndarray  # [documents]: each document's row of the corpus
    cleaning: Cleaning
    copies: Copies | None = added_field()  # None if rare words are kept

    def __len__(self) -> int:
        return len(self.rows)

    def counts(self) -> csr_array:
        """Return the word counts, [documents, words]."""
        return count_ids(self.ids, self.offsets, len(self.words))

    def documents_of(self, rows: np.ndarray) -> np.ndarray:
        """Return the document that each corpus row became, or -1 for a row outside the graph."""
        found = np.searchsorted(self.rows, rows).clip(max=len(self) - 1)
        return np.where(self.rows[found] == rows, found, -1)

    def preview(self) -> dict[str, list[object]]:
        frequency = np.bincount(self.ids, minlength=len(self.words))
        top = np.argsort(-frequency, kind="stable")[:50]
        return {"word": [self.words[word] for word in top], "count": frequency[top].tolist()}


def index_words(words: Iterable[str]) -> dict[str, int]:
    return {word: position for position, word in enumerate(words)}


def tokenize(texts: Sequence[str], rows: np.ndarray, settings: TokenSettings) -> Tokens:
    """Build the vocabulary from `texts`, which are the corpus's `rows` in ascending order.

    It leaves out words that may be one text's secret, unless `settings.keeps_rare_words`.
    """
    with Progress("Tokenising", len(texts), "documents") as progress:
        found = every_word(texts, settings.cleaning, progress)

    min_count = settings.min_count_for(len(found.ids))
    dropped = stop_words() if settings.drop_stop_words else frozenset()
    kept = np.bincount(found.ids, minlength=len(found.words)) >= min_count
    kept &= np.array([word not in dropped for word in found.words], bool)
    if not kept.any():
        raise GraphtextError(
            f"No word is left after cleaning (tokens.cleaning={settings.cleaning}, "
            f"tokens.min_count={min_count}). Check that the text column holds text, or relax "
            "those settings."
        )
    copies = None
    if not settings.keeps_rare_words:
        counts, language = found.counts(), settings.everyday_language(len(found.ids))
        copies = Copies.among(texts)
        shared = is_shared(counts, copies)
        kept &= shared | everyday_words(found.words, counts, texts, language, kept & ~shared)
    order = sorted(np.flatnonzero(kept).tolist(), key=found.words.__getitem__)
    renumbered = np.full(len(found.words), -1, dtype=np.int32)
    renumbered[order] = np.arange(len(order))
    ids = renumbered[found.ids]
    offsets = np.concatenate([[0], np.cumsum(ids >= 0)])[found.offsets]
    words = [found.words[word] for word in order] or [NUMBER]  # a model needs at least one
    return Tokens(words, ids[ids >= 0], offsets, rows, settings.cleaning, copies)


def every_word(
    texts: Sequence[str], cleaning: Cleaning, progress: Progress | None = None
) -> Tokens:
    """Return the texts with no word left out. Here `words` is in order of first use."""
    seen: dict[str, int] = defaultdict(count().__next__)
    ids, offsets = _look_up(WordLookup(cleaning, seen.__getitem__), texts, progress)
    return Tokens(list(seen), ids, offsets, np.arange(len(texts)), cleaning)


def count_known_words(
    texts: Iterable[str], cleaning: Cleaning, index: Mapping[str, int]
) -> csr_array:
    """Return the word counts, [texts, words]. Words that are not in `index` are ignored."""
    return count_words(texts, WordLookup(cleaning, index.get), len(index))


def count_words(texts: Iterable[str], lookup: WordLookup, words: int) -> csr_array:
    return count_ids(*_look_up(lookup, texts), words)


def stop_words() -> frozenset[str]:
    return frozenset((files(__package__) / "stop-words.txt").read_text("utf-8").split())


def _look_up(
    lookup: WordLookup, texts: Iterable[str], progress: Progress | None = None
) -> tuple[np.ndarray, np.ndarray]:
    parts, lengths, remaining = [np.empty(0, np.int32)], [np.zeros(1, np.int64)], iter(texts)
    while batch := list(islice(remaining, BATCH_SIZE)):
        ids, offsets = lookup.numbers(batch)
        parts.append(ids)
        lengths.append(np.diff(offsets))
        if progress is not None:
            progress.advance(len(batch))
    return np.concatenate(parts), np.concatenate(lengths).cumsum()


def count_ids(ids: np.ndarray, offsets: np.ndarray, words: int) -> csr_array:
    """Return the counts, [documents, words], of the `ids` between each two `offsets`.

    Each token becomes the number of its cell in the matrix. One sort of those is faster than a sort
    for each document, and leaves a run of equal numbers for each entry.
    """
    documents = len(offsets) - 1
    dtype: type = np.int32 if documents * words < 2**31 else np.int64
    first_cells = (np.arange(documents, dtype=dtype) * dtype(words)).repeat(np.diff(offsets))
    cells = first_cells + ids
    cells.sort()
    starts_run = np.ones(len(cells) + 1, bool)
    np.not_equal(cells[1:], cells[:-1], out=starts_run[1:-1])
    run_starts = np.flatnonzero(starts_run)
    cells -= first_cells
    counts = np.diff(run_starts).astype(np.float32)
    indices = cells.take(run_starts[:-1]).astype(np.int32)
    indptr = np.searchsorted(run_starts, offsets).astype(np.int32)
    return csr_array((counts, indices, indptr), (documents, words))
