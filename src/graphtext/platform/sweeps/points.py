"""Checking and running a list of points. A point is one model with one set of parameters."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...core.errors import GraphtextError
from ...core.progress import Progress

if TYPE_CHECKING:  # importing these imports Kedro, which `import_kedro_quietly` must do first
    from ..config.parameters import Parameters
    from ..session.session import Session

log = logging.getLogger(__name__)


@dataclass
class Point:
    """One run of a sweep, and its result.

    Attributes:
        name: How messages refer to it, such as "sequential.window=5".
        model: The model that it trains.
        values: Its values from the grid, by dotted name.
        parameters: All the parameters that its run was given, as nested dictionaries.
        accuracy: Its validation accuracy, or None if it failed.
        log_loss: Its validation log loss, or None if it failed.
        error: Why it failed, or None.
        run_id: Its MLflow run, or None if MLflow could not be used.
    """

    name: str
    model: str
    values: dict[str, Any]
    parameters: dict[str, Any]
    accuracy: float | None = None
    log_loss: float | None = None
    error: str | None = None
    run_id: str | None = None

    def __str__(self) -> str:
        return self.name


def check_points(points: Sequence[Point]) -> "list[Parameters]":
    """Raise GraphtextError if any point cannot start. Return each one's full parameters."""
    from ..session.train import run_pipeline
    from ..tracking.tracker import checked

    parameters = []
    with Progress("Checking", len(points), "points") as progress:
        for point in points:
            try:
                parameters.append(checked(run_pipeline, point.model, point.parameters))
            except GraphtextError as error:
                raise GraphtextError(f"The point {point} cannot run. {error}") from None
            progress.advance()
    return parameters


def run_points(points: Sequence[Point], work: Callable[[Point], None]) -> None:
    """Call `work` on each point in turn. If it fails, set the point's `error` and go on."""
    for number, point in enumerate(points, 1):
        log.info("\nPoint %d of %d: %s", number, len(points), point)
        try:
            work(point)
        except Exception as error:  # a user's own stage may raise anything
            point.error = str(error) if isinstance(error, GraphtextError) else repr(error)
            log.warning("%s failed: %s", point, point.error)


def run_point(point: Point, until: str | None = None) -> "Session":
    """Run the point's pipeline to its end, or only until it has written the dataset `until`."""
    from ..session.train import run_pipeline

    return run_pipeline(point.model, point.parameters, to_outputs=[until] if until else None)
