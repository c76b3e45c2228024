"""The document features that the paper's Figure 3 shows. Importing this does not import torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Features:
    """Each side's document features, for a sample of the test `rows`."""

    rows: np.ndarray
    sides: dict[str, np.ndarray]

    def preview(self) -> dict[str, list[object]]:
        shapes: list[object] = [str(features.shape) for features in self.sides.values()]
        return {"side": list(self.sides), "shape": shapes}
