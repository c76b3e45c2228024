"""Tokenises texts into an encoder's sub-words.

It also finds their *units*, which become the nodes of ConTextING's graphs. A unit is a sub-word, or
with `subwords.units=word` a whole word.

A text that is too long for the encoder is split into *windows*, which it reads one at a time. Each
has its own special tokens and prompt.
"""

import re
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count, pairwise
from typing import Any, Literal

import numpy as np

from ...core.progress import Progress
from ...core.records import added_field
from ...core.settings import within
from ..tokens import TOKENIZERS, Cleaning
from ..vocabulary import stop_words

Units = Literal["subword", "word"]

BATCH_SIZE = 128
MAX_TOKENS = 4096  # the most of one text that is read, in all its windows
# A very long text is shortened before it is tokenised, to the larger of these two sizes.
CHARACTERS_PER_WINDOW_TOKEN, CHARACTERS_PER_TOKEN = 64, 16
# A line that starts in lower case is taken to continue the line before it.
SENTENCE_END = re.compile(r"[.!?…؟।][\"')”’]?(?=\s)|[。！？]|\n(?![a-z])")
MIN_SENTENCE_TOKENS = 4  # a shorter sentence joins the next


@dataclass(frozen=True)
class SubwordSettings:
    """The `subwords` group of parameters."""

    units: Units
    clean: bool
    longest: int | None = within(ge=4)
    windows: bool = True


@dataclass(frozen=True)
class Sequences:
    """Sequences of tokens, concatenated."""

    ids: np.ndarray  # [tokens], special tokens included
    offsets: np.ndarray  # sequence s is ids[offsets[s]:offsets[s + 1]]


@dataclass(frozen=True)
class Subwords(Sequences):
    """The tokens and units of many documents. A document's sequence holds all its windows."""

    unit_of: np.ndarray  # [tokens]: each token's position in `units`, or -1 for a special token
    units: np.ndarray  # [units]: equal units have equal numbers
    unit_offsets: np.ndarray  # document d has units[unit_offsets[d]:unit_offsets[d + 1]]
    cut: np.ndarray  # [documents]: whether it was truncated
    known: np.ndarray  # [documents]: whether it has a token that is neither special nor unknown
    # Where in `ids` each window starts, apart from a document's first. None if none is split.
    splits: np.ndarray | None = added_field()

    def bounds(self, document: int) -> np.ndarray:
        """Return where each of a document's windows starts in `ids`, and where the last ends."""
        ends = self.offsets[document : document + 2]
        if self.splits is None:
            return ends
        return np.insert(ends, 1, self.splits[slice(*self.splits.searchsorted(ends))])

    @property
    def longest_window(self) -> int:
        starts = self.offsets if self.splits is None else np.union1d(self.offsets, self.splits)
        return int(np.diff(starts).max(initial=0))

    def preview(self) -> dict[str, list[object]]:
        sizes = {"tokens": np.diff(self.offsets), "units": np.diff(self.unit_offsets)}
        return {name: column[:50].tolist() for name, column in {**sizes, "cut": self.cut}.items()}


@dataclass(frozen=True)
class SubwordReader:
    """A tokenizer with its settings. A saved model keeps it, to read texts as in training."""

    tokenizer: str  # in the `tokenizers` library's JSON
    longest: int  # the most tokens that the encoder reads at once
    units: Units
    cleaning: Cleaning | None
    drop_stop_words: bool
    prompt: str = ""  # goes before each text
    max_tokens: int | None = added_field()  # of a text; None cuts it to `longest`, with no windows
    passage_tokens: int | None = added_field()  # if set, windows are sentences, at most this long

    @property
    def limit(self) -> int:
        """The most tokens of a text that are read."""
        return self.max_tokens or self.longest

    @property
    def max_characters(self) -> int:
        return max(self.longest * CHARACTERS_PER_WINDOW_TOKEN, self.limit * CHARACTERS_PER_TOKEN)

    @property
    def prompt_length(self) -> int:
        """The prompt's tokens, with the opening special token, as sentence-transformers counts."""
        return len(self._backend.encode(self.prompt).ids) - 1

    def read(self, texts: Sequence[str]) -> Subwords:
        ids, unit_of, units = array("i"), array("q"), array("i")
        offsets, unit_offsets, splits, truncated, known = [0], [0], [], [], []
        unit_numbers: dict[object, int] = defaultdict(count().__next__)
        unknown_token = getattr(self._backend.model, "unk_token", None) or "<unk>"
        unknown_id = self._backend.token_to_id(unknown_token)
        with Progress("Tokenising", len(texts), "documents") as progress:
            for start in range(0, len(texts), BATCH_SIZE):
                batch = texts[start : start + BATCH_SIZE]
                prepared = [self._prepare(text) for text in batch]
                encodings = self._backend.encode_batch(prepared)
                for original, text, encoding in zip(batch, prepared, encodings, strict=True):
                    positions, names = self._units(text, encoding)
                    tokens = encoding.ids
                    is_text = [
                        at >= 0 and end > len(self.prompt)
                        for at, (_, end) in zip(positions, encoding.offsets, strict=True)
                    ]
                    for number, window in enumerate(self._windows(text, encoding, is_text)):
                        if number:
                            splits.append(len(ids))
                        ids.extend(tokens[i] for i in window)
                        places = (positions[i] for i in window)
                        unit_of.extend(-1 if at < 0 else len(units) + at for at in places)
                    units.extend(map(unit_numbers.__getitem__, names))
                    offsets.append(len(ids))
                    unit_offsets.append(len(units))
                    truncated.append(self._is_cut(original, encoding))
                    known.append(any(token != unknown_id for token in compress(tokens, is_text)))
                progress.advance(len(batch))
        columns = (ids, offsets, unit_of, units, unit_offsets, truncated, known)
        arrays: list[Any] = [*map(np.array, columns), np.array(splits) if splits else None]
        return Subwords(*arrays)

    def cuts(self, texts: Sequence[str]) -> list[bool]:
        """Return, for each text, whether it is too long to be read to its end."""
        return [self._is_cut(text, self._backend.encode(self._prepare(text))) for text in texts]

    def part_read(self, text: str) -> str:
        """Return the part of `text` that is left after cleaning and truncation."""
        text = self._prepare(text)
        return text[len(self.prompt) : max(end for _, end in self._backend.encode(text).offsets)]

    def preview(self) -> dict[str, list[object]]:
        return {"vocabulary": [self._backend.get_vocab_size()], "longest": [self.longest]}

    @cached_property
    def _backend(self) -> Any:
        from tokenizers import Tokenizer

        backend = Tokenizer.from_str(self.tokenizer)
        backend.no_padding()
        backend.enable_truncation(self.limit)
        backend.encode_special_tokens = True  # treat "[SEP]" in a user's text as plain text
        return backend

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return stop_words() if self.drop_stop_words else frozenset()

    def _prepare(self, text: str) -> str:
        return (self.prompt + self._clean(text[: self.max_characters])).rstrip()

    def _clean(self, text: str) -> str:
        if self.cleaning is None:
            return text.strip()
        return " ".join(w for w in TOKENIZERS[self.cleaning](text) if w not in self._stop_words)

    def _is_cut(self, text: str, encoding: Any) -> bool:
        return len(text) > self.max_characters or bool(encoding.overflowing)

    def _windows(self, text: str, encoding: Any, is_text: list[bool]) -> list[Sequence[int]]:
        """Return the positions in `encoding` of each window's tokens."""
        length = len(is_text)
        if length <= self.longest:
            return [range(length)]
        first, end = is_text.index(True), length - is_text[::-1].index(True)
        room, starts = self.longest - (length - (end - first)), [first]
        if self.passage_tokens:
            room = min(room, self.passage_tokens)
            token_ends = [token_end for _, token_end in encoding.offsets]
            for match in SENTENCE_END.finditer(text):
                start = bisect_right(token_ends, match.end(), first, end)
                if starts[-1] + MIN_SENTENCE_TOKENS <= start < end:
                    starts.append(start)
        edges = []
        for start, stop in pairwise([*starts, end]):
            parts = -((start - stop) // room)  # rounded up
            edges += [start + (stop - start) * part // parts for part in range(parts)]
        return [
            [*range(first), *range(start, stop), *range(end, length)]
            for start, stop in pairwise([*edges, end])
        ]

    def _units(self, text: str, encoding: Any) -> tuple[list[int], list[object]]:
        """Return each token's position among the document's units, or -1, and those units."""
        positions: list[int] = []
        names: list[Any] = []
        previous = None
        for token, word, (start, end) in zip(
            encoding.ids, encoding.word_ids, encoding.offsets, strict=True
        ):
            if word is not None and self.units == "subword":
                names.append(token)
            elif word is not None:
                if word != previous:
                    first, previous = start, word
                    names.append("")
                names[-1] = text[first:end].strip().lower()
            positions.append(-1 if word is None else len(names) - 1)
        return positions, names
