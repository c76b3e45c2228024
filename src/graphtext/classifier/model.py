"""A trained classifier of texts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from graphtext.core.errors import GraphtextError, suggest
from graphtext.corpus.labels import label_key
from graphtext.models.calibration import probabilities
from graphtext.models.scorer import Scorer
from graphtext.text.tokens import Cleaning
from graphtext.text.vocabulary import count_known_words, index_words

BATCH = 2048

EMPTY, UNKNOWN, UNSURE = "empty text", "no known word", "below minimum confidence"


@dataclass(frozen=True)
class Explanation:
    """Why a text scores as it does for `label`, relative to the average class.

    `words` has each known word's share, largest first: positive for the label, negative against.
    With `prior`, the label's lead before any word is read, they add up to `score`.
    """

    label: str
    confidence: float
    score: float
    prior: float
    words: dict[str, float]
    note: str


@dataclass(frozen=True, eq=False)
class Classifier:
    """Labels text that it has never seen. `graphtext.load` returns one.

    `about` holds the facts on the model card. `text_columns` and `label_column` are the headers
    that it was trained from, which later files are first searched for.
    """

    labels: list[str]
    words: list[str] = field(repr=False)
    cleaning: Cleaning
    scorer: Scorer = field(repr=False)
    temperature: float
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    about: dict[str, Any] = field(default_factory=dict, repr=False)

    def predict(self, texts: Iterable[str]) -> list[str]:
        return [self.labels[best] for best in self.decision_function(texts).argmax(axis=1)]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Return calibrated probabilities, with a column for each of `labels`."""
        return probabilities(self.decision_function(texts), self.temperature)

    def decision_function(self, texts: Iterable[str]) -> np.ndarray:
        """Return raw scores, with a column for each of `labels`."""
        return np.concatenate([self.scorer.scores(self._count(b)) for b in _batches(texts)])

    def predict_table(
        self, texts: Iterable[str], top_k: int = 1, min_confidence: float = 0.0
    ) -> pd.DataFrame:
        """Return `predicted_label`, `confidence` and `prediction_note` for each text.

        The runners-up follow as `predicted_label_2`, `confidence_2` and so on. Below
        `min_confidence` the model abstains, and `predicted_label` is empty.
        """
        if top_k < 1 or not 0 <= min_confidence <= 1:
            raise GraphtextError(
                f"top_k must be at least 1 and min_confidence between 0 and 1, but they are "
                f"{top_k} and {min_confidence}."
            )
        tables = [self._table(batch, top_k, min_confidence) for batch in _batches(texts)]
        return pd.concat(tables, ignore_index=True)

    def explain(self, text: str, label: str | None = None) -> Explanation:
        """Split the score of `label`, or of the predicted one, among the text's words."""
        counts = self._count([text])
        scores = self.scorer.scores(counts)
        chosen = int(scores.argmax()) if label is None else self._position(label)
        shares = _lead(self.scorer.shares(counts))[:, chosen]
        return Explanation(
            label=self.labels[chosen],
            confidence=float(probabilities(scores, self.temperature)[0, chosen]),
            score=float(_lead(scores)[0, chosen]),
            prior=float(_lead(self.scorer.bias)[chosen]),
            words={self.words[counts.indices[i]]: float(shares[i]) for i in np.argsort(-shares)},
            note=_notes([text], counts)[0],
        )

    def top_words(self, count: int = 10) -> dict[str, list[str]]:
        """Return the words that speak most for each class, favouring those in many documents."""
        alone = eye_array(len(self.words), dtype=np.float32, format="csr")
        blocks = (alone[at : at + BATCH] for at in range(0, len(self.words), BATCH))
        lead = np.concatenate([_lead(self.scorer.scores(b) - self.scorer.bias) for b in blocks])
        lead *= (1 + self.scorer.idf.max() - self.scorer.idf)[:, None]
        return {
            label: [self.words[word] for word in np.argsort(-column)[:count] if column[word] > 0]
            for label, column in zip(self.labels, lead.T, strict=True)
        }

    @cached_property
    def _index(self) -> dict[str, int]:
        return index_words(self.words)

    def _count(self, texts: list[str]) -> csr_array:
        return count_known_words(texts, self.cleaning, self._index)

    def _position(self, label: str) -> int:
        keys = [label_key(known) for known in self.labels]
        if label in self.labels:
            return self.labels.index(label)
        if label_key(label) not in keys:
            raise GraphtextError(f"The model has no label '{label}'. {suggest(label, self.labels)}")
        return keys.index(label_key(label))

    def _table(self, texts: list[str], top_k: int, min_confidence: float) -> pd.DataFrame:
        counts = self._count(texts)
        chances = probabilities(self.scorer.scores(counts), self.temperature)
        ranked = np.argsort(-chances, axis=1, kind="stable")[:, :top_k]
        labels = np.array(self.labels, dtype=object)[ranked]
        confidences = np.take_along_axis(chances, ranked, axis=1)
        notes = _notes(texts, counts)
        for row in np.flatnonzero(confidences[:, 0] < min_confidence):
            labels[row, 0] = ""
            notes[row] = f"{notes[row]}; {UNSURE}" if notes[row] else UNSURE
        columns: dict[str, Any] = {}
        for rank in range(ranked.shape[1]):
            suffix = f"_{rank + 1}" if rank else ""
            columns[f"predicted_label{suffix}"] = labels[:, rank]
            columns[f"confidence{suffix}"] = confidences[:, rank]
        return pd.DataFrame({**columns, "prediction_note": notes})


def as_texts(texts: Iterable[Any]) -> Iterator[str]:
    """Yield a string for each item: nothing for a missing one, and a row's cells joined."""
    if isinstance(texts, str | bytes):
        raise GraphtextError("Expected a list of texts, but got one text. Pass [text] instead.")
    for item in texts.to_numpy() if isinstance(texts, pd.DataFrame) else texts:
        if isinstance(item, str):
            yield item
        elif isinstance(item, np.ndarray | list | tuple):
            yield "\n".join(filter(None, as_texts(item)))
        else:
            yield "" if pd.isna(item) else str(item)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield at least one batch, so that no texts give an empty result of the right shape."""
    remaining = as_texts(texts)
    yield list(islice(remaining, BATCH))
    while batch := list(islice(remaining, BATCH)):
        yield batch


def _notes(texts: list[str], counts: csr_array) -> list[str]:
    pairs = zip(texts, np.diff(counts.indptr), strict=True)
    return ["" if known else UNKNOWN if text.strip() else EMPTY for text, known in pairs]


def _lead(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(axis=-1, keepdims=True)
