"""Checking and running the points.

A sweep keeps no record of its own. Run again, it asks for every point again, and reuse answers at
once for those that had finished. So a score is never older than the data, settings or code.
"""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.errors import GraphtextError
from ...core.progress import Progress, show_progress
from ..project import find_root, import_kedro_quietly
from .grid import points_of, written
from .results import Point, Sweep

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
CHOOSE_THE_ROWS = ("corpus", "test", "read", "split")


def sweep(
    corpus: str | os.PathLike[str],
    grid: Mapping[str, Sequence[Any]],
    model: str = "tensorgcn",
    parameters: Mapping[str, Any] | None = None,
) -> Sweep:
    """Run `model` at each point of `grid`, as far as its validation score, and rank the points.

    `grid` maps dotted names to the values to try, which override `parameters`. A point that cannot
    start raises `GraphtextError` before any has run. One that fails later is ranked last.
    """
    combinations = points_of(grid)
    import_kedro_quietly()
    from ...core.nested import merge, nest
    from ..cache.storage import Storage
    from ..cache.versions import digest
    from ..tracking.run_identity import corpus_name
    from ..tracking.tracker import nested_under, parent_run

    show_progress()
    common = merge(nest(parameters or {}), {"corpus": os.fspath(corpus)})
    points = [Point(values, merge(common, nest(values))) for values in combinations]
    key = digest([model, list(grid), _check(model, points)])
    name = f"sweep {' '.join(grid)} {model} {corpus_name(common['corpus'])}"
    with parent_run(Storage(find_root() / "data"), name, key) as parent:
        tried = {name: ",".join(map(written, values)) for name, values in grid.items()}
        parent.log(parameters={"pipeline": model, "grid": tried})
        runs = []
        for number, point in enumerate(points, 1):
            log.info("\nPoint %d of %d: %s", number, len(points), point)
            settings = {name: written(value) for name, value in point.values.items()}
            with nested_under(parent, settings) as nesting:
                _score(model, point)
            runs.append(nesting.run)
        result = Sweep(model, points.copy())

        def with_ids() -> Sweep:  # after an outage, runs get their ids late
            for point, run in zip(points, runs, strict=True):
                point.run_id = run.id if run else None
            result.run_id = parent.id
            return result

        def log_table(client: Any, run_id: str) -> None:
            record = {"format_version": FORMAT_VERSION, "points": with_ids().rows()}
            client.log_dict(run_id, record, "sweep.json")

        parent.send(log_table)
        if not (best := result.points[0]).error:
            scores = {"accuracy": best.accuracy, "log_loss": best.log_loss}
            parent.log({"validation": scores}, tags={"best": best})
    return with_ids()


def _check(model: str, points: list[Point]) -> list[str]:
    """Put every point through a run's own checks. Return the parameters that each one reads."""
    from ..session.train import run_pipeline
    from ..tracking.tracker import checked

    def distance(point: Point) -> int:
        return sum(value != points[0].values[name] for name, value in point.values.items())

    seen: dict[str, Point] = {}
    rows = set()
    with Progress("Checking", len(points), "points") as progress:
        for point in sorted(points, key=distance):  # so that any wrong value shows early
            try:
                parameters = checked(run_pipeline, model, point.parameters)
            except GraphtextError as error:
                raise GraphtextError(f"The point {point} cannot run. {error}") from None
            if not parameters.split.validation_fraction:
                raise GraphtextError(
                    f"The point {point} holds out no validation rows to rank it by. Raise "
                    "split.validation_fraction: rows that the corpus marks still override it."
                )
            used = parameters.used_by(model)
            if (twin := seen.setdefault(repr(used), point)) is not point:
                raise GraphtextError(
                    f"The points {twin} and {point} are the same run. Drop the value that is "
                    f"repeated, or the parameter that {model} does not read."
                )
            rows.add(repr([used.get(name) for name in CHOOSE_THE_ROWS]))
            progress.advance()
    if len(rows) > 1:
        log.warning(
            "The grid changes the corpus or its split, so the points are scored on different "
            "validation rows, and their ranks may say more about the rows than about the models."
        )
    return list(seen)


def _score(model: str, point: Point) -> None:
    from ..session.train import run_pipeline

    try:
        session = run_pipeline(model, point.parameters, to_outputs=["validation"])
        scores = session.outputs["validation"].load()
        if not scores["held_out"]:
            raise GraphtextError("No row could be held out for validation. Add labelled rows.")
        if not math.isfinite(scores["accuracy"] + scores["log_loss"]):
            raise GraphtextError("Its validation scores are not finite. Lower the learning rate.")
    except Exception as error:  # a user's own stage may raise anything
        point.error = str(error) if isinstance(error, GraphtextError) else repr(error)
        log.warning("%s failed: %s", point, point.error)
    else:
        point.accuracy, point.log_loss = scores["accuracy"], scores["log_loss"]
        log.info("  Validation accuracy %.2f%%", 100 * scores["accuracy"])
