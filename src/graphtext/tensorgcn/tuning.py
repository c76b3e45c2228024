"""The search over TensorGCN's sensitive settings. Importing this does not import torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle
from math import inf

from ..core.settings import within
from ..models.results import Fit


@dataclass(frozen=True)
class TuningSettings:
    """The number of trials, and the values to try. A setting with no values is not tuned."""

    trials: int = within(0, ge=0, le=1000)
    graph_weights: tuple[float, ...] = ()
    vector_weights: tuple[float, ...] = ()
    neighbours: tuple[int | None, ...] = ()
    thresholds: tuple[float, ...] = ()


@dataclass(frozen=True)
class Candidate:
    graph_weight: float
    vector_weight: float
    neighbours: int | None
    threshold: float | None  # None where there is no semantic graph

    def __str__(self) -> str:
        named = asdict(self).items()
        return ", ".join(f"{k.replace('_', ' ')} {v:g}" for k, v in named if v is not None)


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    validation_loss: float
    validation_accuracy: float
    epochs: int


@dataclass(frozen=True)
class Tuning:
    """`fit` is the chosen trial's, from before any refit."""

    trials: list[Trial]
    chosen: Candidate
    fit: Fit

    def lines(self) -> list[dict[str, object]]:
        lines = [asdict(trial) for trial in self.trials]
        return [{**line.pop("candidate"), **line} for line in lines]

    def preview(self) -> dict[str, list[object]]:
        lines = self.lines()
        return {column: [line[column] for line in lines] for column in lines[0]}


def search(
    start: Candidate,
    values: Mapping[str, Sequence[float | None]],
    budget: int,
    loss_of: Callable[[Candidate], float],
) -> Candidate:
    """Minimise the loss by coordinate search, moving each setting in turn to its next value.

    A setting keeps the direction that last helped it. The search ends when the budget is
    spent, or when every neighbour of the best candidate has been tried.
    """
    grids = {
        name: sorted({getattr(start, name), *options}, key=lambda v: inf if v is None else v)
        for name, options in values.items()
    }
    best, losses, direction = start, {start: loss_of(start)}, dict.fromkeys(grids, 1)
    stuck = 0
    for name in cycle(grids):
        if len(losses) >= budget or stuck == len(grids):
            break
        stuck += 1
        if name in ("neighbours", "threshold") and not best.graph_weight:
            continue  # they shape graphs that are not used
        grid = grids[name]
        for step in (direction[name], -direction[name]):
            index = grid.index(getattr(best, name)) + step
            if not 0 <= index < len(grid):
                continue
            if (candidate := replace(best, **{name: grid[index]})) not in losses:  # type: ignore[arg-type]
                losses[candidate], stuck = loss_of(candidate), 0
                helped = losses[candidate] < losses[best]
                best, direction[name] = (candidate, step) if helped else (best, -step)
                break
    return best
