"""`sweep`: a grid search whose points are nested runs in MLflow.

A sweep keeps no record of its own. To resume, it runs every point again, and those that had
finished reuse all their stages. So a score is never older than the data, settings or code.
"""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.errors import GraphtextError
from ...core.nested import merge, nest
from ...core.progress import show_progress
from ..project import find_root, import_kedro_quietly
from .grid import display_value, grid_points
from .points import Point, check_points, run_point, run_points
from .results import Sweep

log = logging.getLogger(__name__)

FORMAT_VERSION = 1  # of sweep.json
DATA_PARAMETERS = ("corpus", "test", "read", "split")  # these decide which rows are validated on


def sweep(
    corpus: str | os.PathLike[str],
    grid: Mapping[str, Sequence[Any]],
    model: str = "tensorgcn",
    parameters: Mapping[str, Any] | None = None,
) -> Sweep:
    """Train a model for every combination of a grid's values, and rank them on validation rows.

    No test row is scored. The points share every stage that their values do not change, so calling
    it again after an interruption resumes it. A point that fails in training is ranked last.

    Args:
        corpus: A file, folder, address or built-in corpus, as for `graphtext train`.
        grid: The values to try, by dotted parameter name. It may have up to 500 combinations.
        model: The model to train, as for `--model`.
        parameters: Parameters for every point, by dotted name. The grid overrides them.

    Returns:
        The points with their validation scores, the best first.

    Raises:
        GraphtextError: If a point has a wrong value, has no validation rows, or is the same run as
            another point. Nothing is trained in that case.

    Examples:
        ```python
        from graphtext import sweep

        result = sweep("tickets.csv", {"sequential.window": [5, 10, 20]}, parameters={"seeds": 3})
        print(result.best.values, result.best.accuracy)
        ```
    """
    common = merge(nest(parameters or {}), {"corpus": os.fspath(corpus)})
    points = grid_points(grid, model, common)
    import_kedro_quietly()
    from ..cache.storage import Storage
    from ..cache.versions import digest
    from ..tracking.privacy import WITHHELD, files_may_quote
    from ..tracking.run_identity import corpus_name
    from ..tracking.tracker import nested_under, parent_run

    show_progress()
    key = digest([model, list(grid), _check_comparable(points)])
    title = f"sweep {' '.join(grid)} {model} {corpus_name(common['corpus'])}"
    with parent_run(Storage(find_root() / "data"), title, key) as parent:
        tried = {name: ",".join(map(display_value, values)) for name, values in grid.items()}
        parent.log(parameters={"pipeline": model, "grid": tried})
        nestings = []

        def score_in_child_run(point: Point) -> None:
            settings = {name: display_value(value) for name, value in point.values.items()}
            with nested_under(parent, settings) as nesting:
                nestings.append(nesting)
                _score(point)

        run_points(points, score_in_child_run)
        result = Sweep(model, points.copy())

        def read_run_ids() -> None:  # after MLflow has been unreachable, runs get their ids late
            for point, nesting in zip(points, nestings, strict=True):
                point.run_id = nesting.run.id if nesting.run else None
            result.run_id = parent.id

        def log_table(client: Any, run_id: str) -> None:
            read_run_ids()
            rows = result.rows()
            if not files_may_quote(client, run_id):
                rows = [row | {"error": row["error"] and WITHHELD} for row in rows]
            table = {"format_version": FORMAT_VERSION, "points": rows}
            client.log_dict(run_id, table, "sweep.json")

        parent.send(log_table)
        best = result.points[0]
        if not best.error:
            scores = {"accuracy": best.accuracy, "log_loss": best.log_loss}
            parent.log({"validation": scores}, tags={"best": best.name})
    read_run_ids()
    return result


def _check_comparable(points: list[Point]) -> list[str]:
    """Check that the points can run and be ranked. Return the parameters that each one reads."""

    def distance_from_first(point: Point) -> int:
        return sum(value != points[0].values[name] for name, value in point.values.items())

    # The first few points in this order hold every value of the grid, so a wrong one shows early.
    ordered = sorted(points, key=distance_from_first)
    by_parameters: dict[str, Point] = {}
    data_settings = set()
    for point, parameters in zip(ordered, check_points(ordered), strict=True):
        if not parameters.split.validation_fraction:
            raise GraphtextError(
                f"The point {point} holds out no validation rows to rank it by. Set "
                "split.validation_fraction above 0, even if the corpus marks its own."
            )
        used = parameters.used_by(point.model)
        if duplicate := by_parameters.get(repr(used)):
            raise GraphtextError(
                f"The points {duplicate} and {point} are the same run. Drop the value that is "
                f"repeated, or the parameter that {point.model} does not read."
            )
        by_parameters[repr(used)] = point
        data_settings.add(repr([used.get(name) for name in DATA_PARAMETERS]))
    if len(data_settings) > 1:
        log.warning(
            "The grid changes the corpus or its split, so the points are scored on different "
            "validation rows, and their ranks may say more about the rows than about the models."
        )
    return list(by_parameters)


def _score(point: Point) -> None:
    scores = run_point(point, until="validation").outputs["validation"].load()
    if not scores["held_out"]:
        raise GraphtextError("No row could be held out for validation. Add labelled rows.")
    if not math.isfinite(scores["accuracy"] + scores["log_loss"]):
        raise GraphtextError("Its validation scores are not finite. Lower the learning rate.")
    point.accuracy, point.log_loss = scores["accuracy"], scores["log_loss"]
    log.info("  Validation accuracy %.2f%%", 100 * scores["accuracy"])
