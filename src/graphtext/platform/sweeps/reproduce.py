"""`graphtext reproduce`: run the cells that a page of results lacks, and write the page again."""

from pathlib import Path

from filelock import FileLock

from ...core.errors import GraphtextError
from ...core.nested import merge
from ..config.loader import parse_params
from ..project import find_root
from .page import write_page
from .points import Point, check_points, run_point, run_points
from .records import Records, is_outdated, make_record, read_records, write_records
from .tables import Run, Table


def missing_runs(runs: list[Run], page: Path, more_params: str) -> list[Run]:
    """Return the runs that have no current record with enough seeds and these `--params`."""
    records = read_records(_records_file(page))

    def is_recorded(run: Run) -> bool:
        record = records.get(run.key)
        if record is None or record["more_params"] != more_params:
            return False
        return len(record["accuracy"]) >= run.seeds and not is_outdated(record, run)

    return [run for run in runs if not is_recorded(run)]


def fill_page(
    page: Path, tables: dict[str, Table], runs: list[Run], more_params: str, scores_only: bool
) -> None:
    """Do the `runs`, and update the page and its records after each. `more_params` go to all."""
    file = _records_file(page)

    def save(new: Records) -> None:
        with FileLock(find_root() / "data" / "results.lock"):  # several commands may fill one page
            records = read_records(file) | new
            write_records(file, records)
            write_page(page, tables, records)

    def run_and_save(point: Point) -> None:
        session = run_point(point, until="metrics" if scores_only else None)
        save({point.name: make_record(session, more_params)})

    points = [_point(run, more_params) for run in runs]
    check_points(points)
    save({})
    run_points(points, run_and_save)
    if failed := [point.name for point in points if point.error]:
        raise GraphtextError(
            f"{len(failed)} of {len(points)} runs failed, and are not in {page}: "
            f"{'; '.join(failed)}. Fix the errors above, and run the same command again."
        )


def _point(run: Run, more_params: str) -> Point:
    values = {"corpus": run.corpus, "seeds": run.seeds}
    parameters = merge(parse_params(f"{run.params},{more_params}"), values)
    return Point(run.key, run.model, values, parameters)


def _records_file(page: Path) -> Path:
    if page.suffix.lower() != ".md" or page.is_dir():
        raise GraphtextError(f"--out {page} must be a Markdown file, such as results.md.")
    return page.with_suffix(".json")
