"""Tokenises texts into an encoder's sub-words.

It also finds their *units*, which become the nodes of ConTextING's graphs. A unit is a sub-word, or
with `subwords.units=word` a whole word.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Literal

import numpy as np

from ...core.progress import Progress
from ...core.settings import within
from ..tokens import TOKENIZERS, Cleaning
from ..vocabulary import stop_words

Units = Literal["subword", "word"]

BATCH_SIZE = 512
MAX_CHARACTERS_PER_TOKEN = 64  # a very long text is shortened by this rule before it is tokenised


@dataclass(frozen=True)
class SubwordSettings:
    """The `subwords` group of parameters."""

    units: Units
    clean: bool
    longest: int | None = within(ge=4)


@dataclass(frozen=True)
class Subwords:
    """The tokens and units of many documents, concatenated."""

    ids: np.ndarray  # [tokens], special tokens included
    offsets: np.ndarray  # document d is ids[offsets[d]:offsets[d + 1]]
    unit_of: np.ndarray  # [tokens]: each token's position in `units`, or -1 for a special token
    units: np.ndarray  # [units]: equal units have equal numbers
    unit_offsets: np.ndarray  # document d has units[unit_offsets[d]:unit_offsets[d + 1]]
    cut: np.ndarray  # [documents]: whether it was truncated
    known: np.ndarray  # [documents]: whether it has a token that is neither special nor unknown

    def preview(self) -> dict[str, list[object]]:
        sizes = {"tokens": np.diff(self.offsets), "units": np.diff(self.unit_offsets)}
        return {name: column[:50].tolist() for name, column in {**sizes, "cut": self.cut}.items()}


@dataclass(frozen=True)
class SubwordReader:
    """A tokenizer with its settings. A saved model keeps it, to read texts as in training."""

    tokenizer: str  # in the `tokenizers` library's JSON
    longest: int  # the maximum length, in tokens
    units: Units
    cleaning: Cleaning | None
    drop_stop_words: bool
    prompt: str = ""  # goes before each text

    def read(self, texts: Sequence[str]) -> Subwords:
        ids, unit_of, units = array("i"), array("q"), array("i")
        offsets, unit_offsets, truncated, known = [0], [0], [], []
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
                    unit_of.extend(-1 if at < 0 else len(units) + at for at in positions)
                    units.extend(map(unit_numbers.__getitem__, names))
                    ids.extend(tokens := encoding.ids)
                    offsets.append(len(ids))
                    unit_offsets.append(len(units))
                    is_too_long = len(original) > self._max_characters
                    truncated.append(is_too_long or bool(encoding.overflowing))
                    is_known = (
                        at >= 0 and token != unknown_id and end > len(self.prompt)
                        for token, at, (_, end) in zip(
                            tokens, positions, encoding.offsets, strict=True
                        )
                    )
                    known.append(any(is_known))
                progress.advance(len(batch))
        columns = (ids, offsets, unit_of, units, unit_offsets, truncated, known)
        return Subwords(*(np.array(column) for column in columns))

    @property
    def _max_characters(self) -> int:
        return self.longest * MAX_CHARACTERS_PER_TOKEN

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
        backend.enable_truncation(self.longest)
        backend.encode_special_tokens = True  # treat "[SEP]" in a user's text as plain text
        return backend

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return stop_words() if self.drop_stop_words else frozenset()

    def _prepare(self, text: str) -> str:
        return (self.prompt + self._clean(text[: self._max_characters])).rstrip()

    def _clean(self, text: str) -> str:
        if self.cleaning is None:
            return text.strip()
        return " ".join(w for w in TOKENIZERS[self.cleaning](text) if w not in self._stop_words)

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
