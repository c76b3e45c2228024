"""Choosing η after training, on the validation documents."""

import torch
from torch import Tensor

from ..models.tasks import Task
from .model import Outputs, mix

ETAS = tuple(step / 10 for step in range(11))
EVEN = 0.5
FEWEST_TO_CHOOSE = 20  # validation documents


def best_eta(outputs: Outputs, y: Tensor, task: Task) -> float:
    return min(ETAS, key=lambda eta: float(task.losses(mix(outputs, eta, task), y, "nll").mean()))


def safe_eta(outputs: Outputs, y: Tensor, task: Task) -> float:
    """Return the best η, or 0 unless its loss beats the encoder's by over a standard error.

    An η that gets fewer documents right than the encoder does is never chosen. Each is calibrated
    first, since a mix would otherwise gain just by tempering an over-confident encoder.
    Too few documents to judge by give an even mix.
    """
    if len(y) < FEWEST_TO_CHOOSE:
        return EVEN

    def losses(eta: float) -> Tensor:
        scores = mix(outputs, eta, task)
        return task.losses(scores / task.calibrate(scores.numpy(), y.numpy()), y, "cross_entropy")

    right = {eta: float(task.credit(mix(outputs, eta, task), y).sum()) for eta in ETAS}
    candidates = {eta: losses(eta) for eta in ETAS if right[eta] >= right[0]}
    best = min(candidates, key=lambda eta: float(candidates[eta].mean()))
    gains = candidates[0] - candidates[best]
    return best if gains.mean() > torch.sqrt(gains.var() / len(y)) else 0.0
