"""Texts as an encoder's sub-words, and the units that become their graphs' nodes."""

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

BATCH = 512
CHARACTERS_PER_TOKEN = 64  # text beyond this many for each token is not even tokenised


@dataclass(frozen=True)
class SubwordSettings:
    units: Units
    clean: bool
    longest: int | None = within(ge=4)


@dataclass(frozen=True)
class Subwords:
    """Document `d` is `ids[offsets[d]:offsets[d + 1]]`, special tokens included.

    Its units, sub-words or whole words, are `units[unit_offsets[d]:unit_offsets[d + 1]]`; equal
    units have equal numbers. `unit_of` is each token's place in `units`, or -1 if it is special.
    """

    ids: np.ndarray
    offsets: np.ndarray
    unit_of: np.ndarray
    units: np.ndarray
    unit_offsets: np.ndarray
    cut: np.ndarray  # whether each document lost its end
    known: np.ndarray  # whether it has a token that is neither special nor unknown

    def preview(self) -> dict[str, list[object]]:
        sizes = {"tokens": np.diff(self.offsets), "units": np.diff(self.unit_offsets)}
        return {name: column[:50].tolist() for name, column in {**sizes, "cut": self.cut}.items()}


@dataclass(frozen=True)
class SubwordReader:
    """All that it takes to read a text as the model did in training."""

    tokenizer: str  # in the `tokenizers` library's JSON
    longest: int
    units: Units
    cleaning: Cleaning | None
    drop_stop_words: bool
    prompt: str = ""  # goes before each text

    def read(self, texts: Sequence[str]) -> Subwords:
        ids, unit_of, units = array("i"), array("q"), array("i")
        offsets, unit_offsets, cut, known = [0], [0], [], []
        numbers: dict[object, int] = defaultdict(count().__next__)
        model = self._backend.model
        unknown = self._backend.token_to_id(getattr(model, "unk_token", None) or "<unk>")
        with Progress("Tokenising", len(texts), "documents") as progress:
            for at in range(0, len(texts), BATCH):
                whole = texts[at : at + BATCH]
                shown = [self._shown(text) for text in whole]
                encodings = self._backend.encode_batch(shown)
                for original, text, encoding in zip(whole, shown, encodings, strict=True):
                    places, names = self._units(text, encoding)
                    unit_of.extend(-1 if place < 0 else len(units) + place for place in places)
                    units.extend(map(numbers.__getitem__, names))
                    ids.extend(tokens := encoding.ids)
                    offsets.append(len(ids))
                    unit_offsets.append(len(units))
                    cut.append(bool(encoding.overflowing) or len(original) > self.reach)
                    own = (end > len(self.prompt) for _, end in encoding.offsets)
                    triples = zip(tokens, places, own, strict=True)
                    known.append(any(p >= 0 and t != unknown and o for t, p, o in triples))
                progress.advance(len(whole))
        columns = (ids, offsets, unit_of, units, unit_offsets, cut, known)
        return Subwords(*(np.array(column) for column in columns))

    @property
    def reach(self) -> int:
        """The most characters of a text that are ever read."""
        return self.longest * CHARACTERS_PER_TOKEN

    def part_read(self, text: str) -> str:
        """Return the start of `text` that the encoder reads, as it reads it."""
        text = self._shown(text)
        return text[len(self.prompt) : max(end for _, end in self._backend.encode(text).offsets)]

    def preview(self) -> dict[str, list[object]]:
        return {"vocabulary": [self._backend.get_vocab_size()], "longest": [self.longest]}

    @cached_property
    def _backend(self) -> Any:
        from tokenizers import Tokenizer

        backend = Tokenizer.from_str(self.tokenizer)
        backend.no_padding()
        backend.enable_truncation(self.longest)
        backend.encode_special_tokens = True  # "[SEP]" in a user's text is text
        return backend

    @cached_property
    def _dropped(self) -> frozenset[str]:
        return stop_words() if self.drop_stop_words else frozenset()

    def _shown(self, text: str) -> str:
        return (self.prompt + self._clean(text[: self.reach])).rstrip()

    def _clean(self, text: str) -> str:
        if self.cleaning is None:
            return text.strip()
        return " ".join(w for w in TOKENIZERS[self.cleaning](text) if w not in self._dropped)

    def _units(self, text: str, encoding: Any) -> tuple[list[int], list[object]]:
        """Return each token's place among the document's units, and what those units are."""
        places: list[int] = []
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
            places.append(-1 if word is None else len(names) - 1)
        return places, names
