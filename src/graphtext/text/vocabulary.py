"""Documents as integer arrays over a sorted vocabulary."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import count, islice

import numpy as np
from scipy.sparse import csr_array

from ..core.errors import GraphtextError
from ..core.progress import Progress
from ..core.settings import within
from .lookup import WordLookup
from .tokens import Cleaning

# With no `min_count`, each of these corpus sizes, in tokens, raises it by one.
RARE_WORD_STEPS = (500_000, 2_000_000, 4_000_000, 8_000_000)
BATCH = 4096


@dataclass(frozen=True)
class TokenSettings:
    cleaning: Cleaning
    drop_stop_words: bool
    min_count: int | None = within(ge=1)


@dataclass(frozen=True)
class Tokens:
    """The documents of the graph.

    Document `d` is `ids[offsets[d]:offsets[d + 1]]`, as positions in `words`, and is row
    `rows[d]` of the corpus. It may be empty.
    """

    words: list[str]
    ids: np.ndarray
    offsets: np.ndarray
    rows: np.ndarray
    cleaning: Cleaning

    def __len__(self) -> int:
        return len(self.rows)

    def counts(self) -> csr_array:
        """Return the documents x words matrix of counts."""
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
    """Build the vocabulary from `texts`, the corpus's `rows` in ascending order."""
    seen: dict[str, int] = defaultdict(count().__next__)
    with Progress("Tokenising", len(texts), "documents") as progress:
        ids, ends = _look_up(
            WordLookup(settings.cleaning, seen.__getitem__), texts, progress.advance
        )

    least = settings.min_count or 1 + int(np.searchsorted(RARE_WORD_STEPS, len(ids)))
    frequency = np.bincount(ids, minlength=len(seen))
    dropped = stop_words() if settings.drop_stop_words else frozenset()
    words = sorted(w for w, i in seen.items() if frequency[i] >= least and w not in dropped)
    if not words:
        raise GraphtextError(
            f"No word is left after cleaning (tokens.cleaning={settings.cleaning}, "
            f"tokens.min_count={least}). Check that the text column holds text, or relax these."
        )
    renumbered = np.full(len(seen), -1, dtype=np.int32)
    renumbered[[seen[word] for word in words]] = np.arange(len(words))
    ids = renumbered[ids]
    kept_before = np.concatenate([[0], np.cumsum(ids >= 0)])
    return Tokens(words, ids[ids >= 0], kept_before[ends], rows, settings.cleaning)


def count_known_words(
    texts: Iterable[str], cleaning: Cleaning, index: Mapping[str, int]
) -> csr_array:
    """Return the texts x words matrix of counts, passing over words outside `index`."""
    return count_words(texts, WordLookup(cleaning, index.get), len(index))


def count_words(texts: Iterable[str], lookup: WordLookup, words: int) -> csr_array:
    return count_ids(*_look_up(lookup, texts), words)


def stop_words() -> frozenset[str]:
    return frozenset((files(__package__) / "stop-words.txt").read_text("utf-8").split())


def _look_up(
    lookup: WordLookup, texts: Iterable[str], advance: Callable[[int], object] = int
) -> tuple[np.ndarray, np.ndarray]:
    parts, lengths, remaining = [np.empty(0, np.int32)], [np.zeros(1, np.int64)], iter(texts)
    while batch := list(islice(remaining, BATCH)):
        ids, offsets = lookup.numbers(batch)
        parts.append(ids)
        lengths.append(np.diff(offsets))
        advance(len(batch))
    return np.concatenate(parts), np.concatenate(lengths).cumsum()


def count_ids(ids: np.ndarray, offsets: np.ndarray, words: int) -> csr_array:
    """Count the `ids` of each span of `offsets`. One sort of them all beats one for each span."""
    documents = len(offsets) - 1
    kind: type = np.int32 if documents * words < 2**31 else np.int64
    firsts = np.arange(documents + 1, dtype=kind) * kind(words)
    row_firsts = firsts[:-1].repeat(np.diff(offsets))
    cells = row_firsts + ids
    cells.sort()
    is_new = np.ones(len(cells) + 1, bool)
    np.not_equal(cells[1:], cells[:-1], out=is_new[1:-1])
    new = np.flatnonzero(is_new)
    cells -= row_firsts
    columns, starts = cells.take(new[:-1]).astype(np.int32), np.searchsorted(new, offsets)
    counts = np.diff(new).astype(np.float32)
    return csr_array((counts, columns, starts.astype(np.int32)), (documents, words))
