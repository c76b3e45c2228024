"""A trained classifier of texts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from graphtext.core.errors import GraphtextError, suggest
from graphtext.corpus.labels import label_key
from graphtext.models.calibration import probabilities

BATCH = 2048

NAMES = {"tensorgcn": "TensorGCN", "contexting": "ConTextING", "blend": "TensorGCN blend"}
EMPTY, UNKNOWN, UNSURE = "empty text", "no known word", "below minimum confidence"


@dataclass(frozen=True)
class Explanation:
    """Why a text scores as it does for `label`, relative to the average class.

    `words` has each known word's share, largest first: positive for the label, negative against.
    Under TensorGCN they and `prior`, the label's lead before any word is read, add up to `score`.
    Under the others a share is what the score loses without that word, and there is no prior.
    """

    label: str
    confidence: float
    score: float
    prior: float | None
    words: dict[str, float]
    note: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(ABC):
    """Labels text that it has never seen. `graphtext.load` returns one.

    `about` holds the facts on the model card. `text_columns` and `label_column` are the headers
    that it was trained from, which later files are first searched for.
    """

    kind: ClassVar[str]
    files: ClassVar[tuple[str, ...]]  # in its folder, beside those that every model has
    libraries: ClassVar[tuple[str, ...]]  # that it needs beyond the numeric ones

    labels: list[str]
    temperature: float
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    language: str = "en"
    about: dict[str, Any] = field(default_factory=dict, repr=False)

    def predict(self, texts: Iterable[str]) -> list[str]:
        return [self.labels[best] for best in self.decision_function(texts).argmax(1).tolist()]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Return calibrated probabilities, with a column for each of `labels`."""
        return probabilities(self.decision_function(texts), self.temperature)

    def decision_function(self, texts: Iterable[str]) -> np.ndarray:
        """Return raw scores, with a column for each of `labels`."""
        return np.concatenate([self._scores(batch)[0] for batch in _batches(texts)])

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

    def notes(self, texts: Iterable[str]) -> list[str]:
        """Mark the texts for which a prediction is only a guess, without predicting."""
        return [note for batch in _batches(texts) for note in _notes(batch, self._known(batch))]

    def explain(self, text: str, label: str | None = None) -> Explanation:
        """Split the score of `label`, or of the predicted one, among the text's words."""
        scores, known = self._scores([text])
        chosen = int(scores.argmax()) if label is None else self._position(label)
        shares, prior = self._shares(text, chosen)
        return Explanation(
            label=self.labels[chosen],
            confidence=float(probabilities(scores, self.temperature)[0, chosen]),
            score=float(lead(scores)[0, chosen]),
            prior=prior,
            words=dict(sorted(shares.items(), key=lambda item: -item[1])),
            note=_notes([text], known)[0],
        )

    def require_trust(self, trusted: str | None) -> None:  # noqa: B027
        """Refuse if predicting would import code, other than the import path `trusted`."""

    @abstractmethod
    def top_words(self, count: int = 10) -> dict[str, list[str]]:
        """Return the words that speak most for each class, favouring those in many documents."""

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """Return this kind of model's own lines of the model card."""

    @abstractmethod
    def write(self, folder: Path) -> dict[str, Any]:
        """Write `files` into `folder`, and return the settings that `read` needs beside them."""

    @classmethod
    @abstractmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self: ...

    @abstractmethod
    def _scores(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores, and `_known`."""

    @abstractmethod
    def _known(self, texts: list[str]) -> np.ndarray:
        """Say for each text whether the model knows anything in it."""

    @abstractmethod
    def _shares(self, text: str, label: int) -> tuple[dict[str, float], float | None]:
        """Return an explanation's `words`, in any order, and its `prior`."""

    def _position(self, label: str) -> int:
        keys = [label_key(known) for known in self.labels]
        if label in self.labels:
            return self.labels.index(label)
        if label_key(label) not in keys:
            raise GraphtextError(f"The model has no label '{label}'. {suggest(label, self.labels)}")
        return keys.index(label_key(label))

    def _table(self, texts: list[str], top_k: int, min_confidence: float) -> pd.DataFrame:
        scores, known = self._scores(texts)
        chances = probabilities(scores, self.temperature)
        ranked = np.argsort(-chances, axis=1, kind="stable")[:, :top_k]
        labels = np.array(self.labels, dtype=object)[ranked]
        confidences = np.take_along_axis(chances, ranked, axis=1)
        notes = _notes(texts, known)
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


def _notes(texts: list[str], known: np.ndarray) -> list[str]:
    pairs = zip(texts, known, strict=True)
    return ["" if is_known else UNKNOWN if text.strip() else EMPTY for text, is_known in pairs]


def lead(scores: np.ndarray) -> np.ndarray:
    """Return each class's lead over the average class."""
    return scores - scores.mean(axis=-1, keepdims=True)


def strongest_words(
    labels: list[str], words: list[str], scores: np.ndarray, commonness: np.ndarray, count: int
) -> dict[str, list[str]]:
    """Rank words by their `scores` alone, times 1 + `commonness`, a log of document counts."""
    ranks = lead(scores) * (1 + commonness)[:, None]
    return {
        label: [words[word] for word in np.argsort(-column)[:count] if column[word] > 0]
        for label, column in zip(labels, ranks.T, strict=True)
    }
