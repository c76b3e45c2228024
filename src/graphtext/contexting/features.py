"""Document features for the t-SNE plot (the paper's Figure 3). This does not import torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Features:
    """The features that the two classifiers read, for a sample of the test documents."""

    rows: np.ndarray  # [documents]: their rows of the corpus
    sides: dict[str, np.ndarray]  # "encoder" and "graph", each [documents, width]

    def preview(self) -> dict[str, list[object]]:
        shapes: list[object] = [str(features.shape) for features in self.sides.values()]
        return {"side": list(self.sides), "shape": shapes}
