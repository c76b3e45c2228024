"""Gives TensorGCN's stages the linear model's trainer, importing torch only when they train."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .train import LinearTrainer


def linear_trainer() -> type["LinearTrainer"]:
    from .train import LinearTrainer

    return LinearTrainer
