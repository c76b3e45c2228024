"""One label a document. `y` is the class's position, or -1."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphtext.models.calibration import fit_temperature, probabilities


class SingleLabel:
    calibrate = staticmethod(fit_temperature)
    probabilities = staticmethod(probabilities)

    def encode(self, labels: pd.Series) -> tuple[list[str], np.ndarray]:
        y, classes = pd.factorize(labels.mask(labels == ""), sort=True)
        return list(classes), y

    def is_labelled(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def indicators(self, y: np.ndarray, classes: int) -> np.ndarray:
        return (y[:, None] == np.arange(classes)).astype(np.int8)

    def row_weights(self, y: np.ndarray, balanced: bool) -> np.ndarray:
        return 1 / np.bincount(y)[y] if balanced else np.ones(len(y))

    def losses(self, scores: Any, y: Any, form: str) -> Any:
        if form == "squared_hinge":  # Σ_c max(0, 1 - y_c score_c)², with y_c = ±1
            signs = scores.new_full(scores.shape, -1).scatter_(1, y[:, None], 1)
            return (1 - signs * scores).relu().square().sum(1)
        logarithms = scores if form == "nll" else scores.log_softmax(1)
        return -logarithms.gather(1, y[:, None])[:, 0]

    def correct(self, scores: Any, y: Any) -> Any:
        return scores.argmax(1) == y

    def log_loss(self, probabilities: np.ndarray, y: np.ndarray) -> float:
        return float(-np.log(probabilities[np.arange(len(y)), y].clip(min=1e-12)).mean())

    def decide(self, scores: np.ndarray, classes: Sequence[str]) -> list[str]:
        return [classes[best] for best in scores.argmax(1).tolist()]

    def columns(
        self, probabilities: np.ndarray, classes: Sequence[str], top_k: int = 1
    ) -> pd.DataFrame:
        ranked = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        labels = np.array(classes, dtype=object)[ranked]
        confidences = np.take_along_axis(probabilities, ranked, axis=1)
        columns = {}
        for rank in range(ranked.shape[1]):
            suffix = f"_{rank + 1}" if rank else ""
            columns[f"predicted_label{suffix}"] = labels[:, rank]
            columns[f"confidence{suffix}"] = confidences[:, rank]
        return pd.DataFrame(columns)

    def matches(self, rows: pd.DataFrame) -> np.ndarray:
        return (rows["label"] == rows["predicted_label"]).to_numpy()

    def metrics(self, rows: pd.DataFrame) -> dict[str, Any]:
        from graphtext.models.tasks.metrics import calibration, score

        scores = score(rows["label"].tolist(), rows["predicted_label"].tolist())
        if "confidence" in rows:
            scores |= calibration(self.matches(rows), rows["confidence"].to_numpy())
        return scores
