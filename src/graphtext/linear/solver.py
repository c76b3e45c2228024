"""Conjugate gradients for the linear model, with a direction and a step for each class.

A class's objective is  ½ Σ_i w_i max(0, 1 - y_i score_i)² + ½ penalty αᵀ K α,  where α are its
coefficients and K α their scores. Lengths and angles are K's, which are those between the
weights. A step passes through the graphs once, as the search along a line needs only scores.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from .model import LinearModel

GAP = 0.05  # stop within this share of the best objective; closer validates no better
MIN_TOTAL_WEIGHT = 2000  # the loss's least total weight, or the penalty would swamp a small corpus
NEWTON_STEPS = 3
TINY = 1e-20


class Solver:
    def __init__(self, model: LinearModel) -> None:
        self.model, self.count = model, len(model.signs)
        self.weights = max(self.count, MIN_TOTAL_WEIGHT) * model.shares[:, None]
        self.coefficients = torch.zeros_like(model.signs)
        self.scores = model.constant.repeat(model.documents.matrix.shape[0], 1)

    def descend(self, penalty: float, gap: float = GAP) -> Iterator[Tensor]:
        """Go on from the present coefficients, and yield the training loss after each step.

        It takes one step at least, and ends when the objective is within `gap` of its least.
        """
        model, count, scores = self.model, self.count, self.scores[: self.count]
        shortfalls, last = (1 - model.signs * scores).relu_(), None
        direction, moves = torch.zeros_like(scores), torch.zeros_like(self.scores)
        while True:
            weighed = self.weights * shortfalls
            gradient = penalty * self.coefficients - model.signs * weighed
            pushes = model(gradient).scores
            squares = _dot(gradient, pushes[:count]).clamp_(min=TINY)
            if last is not None:
                size = _dot(self.coefficients, scores - model.constant)
                objective = (_dot(weighed, shortfalls) + penalty * size).sum()
                # By strong convexity, no more than |gradient|² / penalty of it is left to gain.
                if not squares.sum() > gap * penalty * objective:
                    return
                kept = (
                    (squares - _dot(last[0], pushes[:count])) / last[1]
                ).relu_()  # Polak-Ribière
                direction *= kept
                moves *= kept
            direction -= gradient
            moves -= pushes
            last = gradient, squares
            step = self._best_step(direction, moves[:count], penalty)
            self.coefficients.addcmul_(step, direction)
            self.scores.addcmul_(step, moves)
            shortfalls = (1 - model.signs * scores).relu_()
            yield (model.shares @ shortfalls.square()).sum()

    def _best_step(self, direction: Tensor, moves: Tensor, penalty: float) -> Tensor:
        """Minimise along each class's line, where the objective is piecewise quadratic."""
        signs = self.model.signs
        slope, bend = (penalty * _dot(part, moves) for part in (self.coefficients, direction))
        margins, gains = 1 - signs * self.scores[: self.count], signs * moves
        pulls = self.weights * gains
        curvatures, step = pulls * gains, torch.zeros_like(slope)
        for _ in range(NEWTON_STEPS):
            shortfalls = torch.addcmul(margins, step, gains, value=-1).relu_()
            first = slope + step * bend - _dot(shortfalls, pulls)
            second = bend + _dot(shortfalls.sign_(), curvatures)
            step = step - torch.where(second > TINY, first / second, 0)
        return step


def _dot(left: Tensor, right: Tensor) -> Tensor:
    """Return each class's inner product."""
    return (left * right).sum(0)
