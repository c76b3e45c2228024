"""A trained TensorGCN, which weighs the words of a text."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import eye_array

from graphtext.classifier.model import BATCH, Classifier, lead, strongest_words
from graphtext.core.files import read_json, write_json
from graphtext.core.records import load_record, save_record
from graphtext.models.tensorgcn.scorer import Scorer
from graphtext.text.lookup import WordLookup
from graphtext.text.tokens import Cleaning
from graphtext.text.vocabulary import Tokens, index_words


@dataclass(frozen=True, eq=False, kw_only=True)
class WordClassifier(Classifier):
    kind: ClassVar[str] = "tensorgcn"
    files: ClassVar[tuple[str, ...]] = ("vocabulary.json", "scorer.json", "scorer.safetensors")
    libraries: ClassVar[tuple[str, ...]] = ()

    words: list[str] = field(repr=False)
    cleaning: Cleaning
    scorer: Scorer = field(repr=False)

    def top_words(self, count: int = 10) -> dict[str, list[str]]:
        alone = eye_array(len(self.words), dtype=np.float32, format="csr")
        blocks = (alone[at : at + BATCH] for at in range(0, len(self.words), BATCH))
        scores = np.concatenate([self.scorer.scores(block) for block in blocks]) - self.scorer.bias
        commonness = self.scorer.idf.max() - self.scorer.idf
        return strongest_words(self.labels, self.words, scores, commonness, count)

    def facts(self) -> dict[str, str]:
        exact = "scored exactly, by one table of words and classes"
        attached = "attached to the trained words, which approximates the network"
        pairs = f" and {len(self.scorer.pairs.keys):,} word pairs" if self.scorer.pairs else ""
        order = "word order beyond pairs" if pairs else "word order"
        return {
            "Graphs": ", ".join(self.about["graphs"]),
            "Vocabulary": f"{len(self.words):,} words{pairs} of the training data, names included",
            "New documents": exact if self.scorer.attachment is None else attached,
            "Ignores": f"{order}, and words outside the vocabulary",
        }

    def write(self, folder: Path) -> dict[str, Any]:
        save_record(self.scorer, folder, "scorer")
        write_json(folder / "vocabulary.json", self.words)
        return {"cleaning": self.cleaning}

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        scorer, words = load_record(Scorer, folder, "scorer"), read_json(folder / "vocabulary.json")
        if len({word for word in words if isinstance(word, str)}) != len(scorer.idf):
            raise ValueError("vocabulary.json does not match the weights")
        return cls(words=words, cleaning=settings["cleaning"], scorer=scorer, **common)

    def _scores(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        tokens = self._tokens(texts)
        return self.scorer.scores_of(tokens), np.diff(tokens.offsets) > 0

    def _known(self, texts: list[str]) -> np.ndarray:
        return np.diff(self._tokens(texts).offsets) > 0

    def _shares(self, text: str, label: int) -> tuple[dict[str, float], float | None]:
        numbers, shares = self.scorer.shares_of(self._tokens([text]))
        words, leads = [self.words[word] for word in numbers], lead(shares)[:, label].tolist()
        return dict(zip(words, leads, strict=True)), float(lead(self.scorer.bias)[label])

    @cached_property
    def _lookup(self) -> WordLookup:
        return WordLookup(self.cleaning, index_words(self.words).get)

    def _tokens(self, texts: list[str]) -> Tokens:
        ids, offsets = self._lookup.numbers(texts)
        return Tokens(self.words, ids, offsets, np.arange(len(texts)), self.cleaning)
