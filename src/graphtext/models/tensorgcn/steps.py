"""torch's fused Adam and SGD, through their functional forms.

The classes of `torch.optim` import torch's compiler, which takes longer than a small run trains.
"""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd


@dataclass
class Step:
    """What moves one parameter."""

    parameter: Tensor
    rate: float
    decay: float = 0
    state: list = field(default_factory=list)


@dataclass(frozen=True)
class Optimizer:
    """Adam, or with a `momentum` Nesterov's SGD."""

    steps: list[Step]
    momentum: float | None = None

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and clear them."""
        for step in self.steps:
            if (gradient := step.parameter.grad) is None:
                continue
            if self.momentum is None:
                _adam(step, gradient)
            else:
                _nesterov(step, gradient, self.momentum)
            step.parameter.grad = None


def _adam(step: Step, gradient: Tensor) -> None:
    like = step.parameter
    step.state = step.state or [torch.zeros_like(like), torch.zeros_like(like), like.new_zeros(())]
    mean, square, count = step.state
    adam(
        [step.parameter],
        [gradient],
        [mean],
        [square],
        [],
        [count],
        fused=True,
        amsgrad=False,
        beta1=0.9,
        beta2=0.999,
        lr=step.rate,
        weight_decay=step.decay,
        eps=1e-8,
        maximize=False,
    )


def _nesterov(step: Step, gradient: Tensor, momentum: float) -> None:
    step.state = step.state or [None]  # torch puts the velocity here
    sgd(
        [step.parameter],
        [gradient],
        step.state,
        fused=True,
        weight_decay=step.decay,
        momentum=momentum,
        lr=step.rate,
        dampening=0,
        nesterov=True,
        maximize=False,
    )
