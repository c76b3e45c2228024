"""The stored form of the LSTM. Importing this does not import torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TrainedLstm:
    words: list[str]
    weights: dict[str, np.ndarray]

    def preview(self) -> dict[str, list[object]]:
        shapes: list[object] = [str(weight.shape) for weight in self.weights.values()]
        return {"weight": list(self.weights), "shape": shapes}
