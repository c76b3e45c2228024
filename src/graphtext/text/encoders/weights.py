"""An encoder's weights as arrays. Importing this does not import torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Weights:
    """The encoder's configuration as JSON, its weights, and those of the layers above it."""

    config: str
    encoder: dict[str, np.ndarray]
    rest: dict[str, np.ndarray]

    @property
    def state(self) -> dict[str, np.ndarray]:
        """All of them, by their names in ConTextING's network."""
        return {f"encoder.{name}": value for name, value in self.encoder.items()} | self.rest

    def preview(self) -> dict[str, list[object]]:
        sizes = {"encoder": sum(weight.size for weight in self.encoder.values())}
        sizes |= {name: weight.size for name, weight in self.rest.items()}
        return {"part": list(sizes), "weights": list(sizes.values())}
