"""A trained TensorGCN or linear model, each of which weighs the words of a text."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import eye_array

from graphtext.classifier.model import BATCH, Classifier, strongest_words
from graphtext.core.files import read_json, write_json
from graphtext.core.lazy import pd
from graphtext.core.records import load_record, save_record
from graphtext.models.results import Fits
from graphtext.models.scores import Scores, rows_to_score
from graphtext.models.tensorgcn.scorer import Scorer
from graphtext.text.lookup import VocabularyLookup
from graphtext.text.tokens import Cleaning
from graphtext.text.vocabulary import Tokens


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

    @property
    def format_version(self) -> int:
        return 3 if self.scorer.pivot else super().format_version

    def top_words(self, count: int = 10) -> dict[str, list[str]]:
        alone = eye_array(len(self.words), dtype=np.float32, format="csr")
        blocks = (alone[at : at + BATCH] for at in range(0, len(self.words), BATCH))
        scores = np.concatenate([self.scorer.scores(block) for block in blocks]) - self.scorer.bias
        commonness = self.scorer.idf.max() - self.scorer.idf
        return strongest_words(self.labels, self.words, scores, commonness, count, self.task)

    def facts(self) -> dict[str, str]:
        exact = "scored exactly, by tables of words and classes"
        attached = "attached to the trained words, which approximates the network"
        pairs = f" and {len(self.scorer.pairs.keys):,} word pairs" if self.scorer.pairs else ""
        order = "word order beyond pairs" if pairs else "word order"
        return {
            "Graphs": ", ".join(self.about["graphs"]),
            "Vocabulary": f"{len(self.words):,} words{pairs} of the training data, names included",
            "New documents": attached if self.scorer.table is None else exact,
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

    def features(self, texts: list[str]) -> Any:
        return self._tokens(texts)

    def scores(self, features: Any) -> np.ndarray:
        return self.scorer.scores_of(features)

    def known(self, features: Any) -> np.ndarray:
        return np.diff(features.offsets) > 0

    def _shares(self, text: str, label: int) -> tuple[dict[str, float], float | None]:
        numbers, shares = self.scorer.shares_of(self._tokens([text]))
        lead = self.task.lead
        words, leads = [self.words[word] for word in numbers], lead(shares)[:, label].tolist()
        return dict(zip(words, leads, strict=True)), float(lead(self.scorer.bias)[label])

    @cached_property
    def _lookup(self) -> VocabularyLookup:
        return VocabularyLookup(self.cleaning, self.words)

    def _tokens(self, texts: list[str]) -> Tokens:
        ids, offsets = self._lookup.numbers(texts)
        return Tokens(self.words, ids, offsets, np.arange(len(texts)), self.cleaning)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearClassifier(WordClassifier):
    kind: ClassVar[str] = "linear"
    title: ClassVar[str] = "Linear model"


def score_rows(
    fits: Fits, tokens: Tokens, texts: pd.DataFrame, labels: pd.DataFrame, transductive: bool
) -> Scores:
    """Score the test rows from the graph if they are in it, and otherwise as any new text."""
    (validation, test), by_seed = rows_to_score(labels), {}
    for fit in fits.seeds:
        assert fit.scorer is not None
        assert fit.scores is not None
        model = WordClassifier(
            labels=fits.classes, words=tokens.words, cleaning=tokens.cleaning, scorer=fit.scorer
        )
        if transductive:
            tested = fit.scores[tokens.documents_of(test)]
        else:
            tested = model.decision_function(texts["text"].iloc[test])
        by_seed[fit.seed] = np.concatenate([fit.held_out, tested])
    notes = model.notes(texts["text"].iloc[[*validation, *test]])
    return Scores.of(labels, by_seed, np.array(notes) == "")
