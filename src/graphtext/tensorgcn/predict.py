"""A trained TensorGCN, which scores a new text from its words. It needs no torch and no parser."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import eye_array

from ..classifier.card import rare_words_fact
from ..classifier.model import BATCH, Classifier, Contributions, strongest_words
from ..core.files import read_json, write_json
from ..core.records import load_record, save_record
from ..models.word_scorer import Scorer
from ..text.lookup import VocabularyLookup
from ..text.term_weights import weigh_documents
from ..text.tokens import Cleaning
from ..text.vocabulary import Tokens


@dataclass(frozen=True, eq=False, kw_only=True)
class WordClassifier(Classifier):
    kind: ClassVar[str] = "tensorgcn"
    title: ClassVar[str] = "TensorGCN"
    files: ClassVar[tuple[str, ...]] = ("vocabulary.json", "scorer.json", "scorer.safetensors")
    threaded: ClassVar[bool] = True
    caption: ClassVar[tuple[str, str]] = (
        "A word's neighbours in each graph",
        "The model links words in graphs. These are the strongest links, or edges, of a top word "
        "of the commonest labels.",
    )

    words: list[str] = field(repr=False)
    cleaning: Cleaning
    scorer: Scorer = field(repr=False)

    def top_words(self, count: int = 10) -> dict[str, list[str]]:
        alone = eye_array(len(self.words), dtype=np.float32, format="csr")
        blocks = (alone[at : at + BATCH] for at in range(0, len(self.words), BATCH))
        scores = np.concatenate([self.scorer.scores(block) for block in blocks]) - self.scorer.bias
        commonness = self.scorer.idf.max() - self.scorer.idf
        return strongest_words(self.labels, self.words, scores, commonness, count, self.task)

    def facts(self) -> dict[str, str]:
        exact = "scored exactly, by tables of words and classes"
        attached = "attached to the trained words, which approximates the network"
        order = "word order beyond pairs" if self.scorer.pairs else "word order"
        return {
            "Graphs": ", ".join(self.about["graphs"]),
            "New documents": attached if self.scorer.table is None else exact,
            "Ignores": f"{order}, and words outside the vocabulary",
        }

    def holds(self) -> list[str]:
        pairs = f" and {len(self.scorer.pairs.keys):,} word pairs" if self.scorer.pairs else ""
        return [f"{len(self.words):,} words{pairs}, with their weights. {rare_words_fact(self)}"]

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

    def features(self, texts: list[str]) -> Any:
        return self._tokens(texts)

    def scores(self, features: Any) -> np.ndarray:
        return self.scorer.scores_of(features)

    def message_inputs(self, features: Any) -> Any:
        return weigh_documents(features.counts(), self.scorer.idf, "words", self.scorer.pivot)

    def known(self, features: Any) -> np.ndarray:
        return np.diff(features.offsets) > 0

    def _contributions(self, text: str, label: int) -> Contributions:
        numbers, shares = self.scorer.contributions_of(self._tokens([text]))
        words = [self.words[word] for word in numbers]
        margins = self.task.margin(shares)[:, label].tolist()
        bias = float(self.task.margin(self.scorer.bias)[label])
        return [dict(zip(words, margins, strict=True))], bias

    @cached_property
    def _lookup(self) -> VocabularyLookup:
        return VocabularyLookup(self.cleaning, self.words)

    def _tokens(self, texts: list[str]) -> Tokens:
        ids, offsets = self._lookup.numbers(texts)
        return Tokens(self.words, ids, offsets, np.arange(len(texts)), self.cleaning)
