"""A network's weights as NumPy arrays. Importing this does not import torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Weights:
    """The weights of an encoder, and of any layers on top of it."""

    config: str  # the encoder's transformers configuration, as JSON
    encoder: dict[str, np.ndarray]
    rest: dict[str, np.ndarray]  # ConTextING's graph network and classifiers

    @property
    def state(self) -> dict[str, np.ndarray]:
        """All the weights, named as in the `state_dict` of ConTextING's network."""
        return {f"encoder.{name}": value for name, value in self.encoder.items()} | self.rest

    def preview(self) -> dict[str, list[object]]:
        sizes = {"encoder": sum(weight.size for weight in self.encoder.values())}
        sizes |= {name: weight.size for name, weight in self.rest.items()}
        return {"part": list(sizes), "weights": list(sizes.values())}
