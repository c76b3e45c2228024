"""The commands that start many runs: `sweep` and `reproduce`."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..core.errors import GraphtextError
from ..platform.project import import_kedro_quietly
from .options import PATH, VERBOSE, Command, files, show
from .training import check_encoder, model_option, parameters_of, trains

log = logging.getLogger(__name__)

PATHS = ("corpus", "test")  # the parameters that name a sweep's data


@click.command(cls=Command)
@files("corpus")
@click.option(
    "--grid",
    "grid_options",
    multiple=True,
    required=True,
    metavar="K=V,V,...",
    help="A parameter and the values to try. Repeat it for each parameter.",
)
@click.option("--out", "-o", type=PATH, help="A file for the table, such as sweep.xlsx.")
@model_option("tensorgcn")
@trains
def sweep(grid_options: tuple[str, ...], out: Path | None, model: str, **options: Any) -> None:
    """Try a grid of parameters, and rank its points by validation score.

    CORPUS is as for `train`. No test label is read. Run it again to resume.
    """
    from ..platform import sweeps
    from ..platform.sweeps.grid import parse_grid

    texts = parse_grid(grid_options)
    if out:
        inputs = [path for name in PATHS for path in (options[name], *texts.get(name, ()))]
        inputs += options["more_files"]
        _check_writable(out, [Path(name).expanduser() for name in inputs if name])
    import_kedro_quietly()
    check_encoder(model, options["encoder"])
    grid = {name: [_parse_value(name, text) for text in values] for name, values in texts.items()}
    result = sweeps.sweep(options["corpus"], grid, model, parameters_of(**options))
    if str(out) == "-":
        result.write_csv(Path("-"))
        return
    show([str(result)])
    if out:
        result.write_csv(out)
    show(["", "To train the best point, and score it on the test rows:", result.train_command()])


def _parse_value(name: str, text: str) -> Any:
    from ..platform.config.loader import parse_params

    return text if name in PATHS else parse_params(f"value={text}")["value"]


def _check_writable(out: Path, inputs: list[Path]) -> None:
    """Refuse a bad `--out` now, and not after the last point has run."""
    from ..classifier.overwriting import check_table_target

    if str(out) == "-":
        return
    out = out.resolve()
    if any(out.is_relative_to(path.resolve()) for path in inputs):
        raise GraphtextError(
            f"The table would be written over the data, {out}. Choose another name."
        )
    folder = next(place for place in out.parents if place.exists())
    if out.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise GraphtextError(f"{out} cannot be written. Name a file, such as sweep.csv.")
    check_table_target(out, inputs)


@click.command(cls=Command)
@click.argument("tables", nargs=-1)
@click.option("--out", "-o", type=PATH, default="results.md", show_default=True, help="The page.")
@click.option("--list", "listing", is_flag=True, help="List the runs without starting them.")
@click.option("--corpus", "corpora", multiple=True, help="Only this corpus. May be repeated.")
@click.option("--row", "rows", multiple=True, help="Only this row. May be repeated.")
@click.option("--seeds", type=click.IntRange(1, 1000), help="Overrides the table's number.")
@click.option("--params", default="", metavar="K=V,...", help="For every run, such as device=cpu.")
@click.option("--again", is_flag=True, help="Also repeat the runs that are recorded.")
@click.option("--scores-only", is_flag=True, help="Stop at the metrics: no model, plots or report.")
@VERBOSE
def reproduce(
    tables: tuple[str, ...],
    out: Path,
    listing: bool,
    corpora: tuple[str, ...],
    rows: tuple[str, ...],
    seeds: int | None,
    params: str,
    again: bool,
    scores_only: bool,
) -> None:
    """Run TABLES of the papers, and write our figures beside theirs.

    Without TABLES, list the tables. Run the same command again to resume.
    """
    import_kedro_quietly()
    from ..platform.sweeps.page import read_page
    from ..platform.sweeps.reproduce import fill_page, missing_runs
    from ..platform.sweeps.tables import load_tables, select_runs

    known = load_tables()
    if not tables:
        for name, table in known.items():
            runnable = ", ".join(key for key, row in table.rows.items() if row.model)
            show([f"{name}: {table.title}", f"  rows: {runnable}"])
        return
    runs = select_runs(known, tables, corpora, rows)
    if seeds:
        runs = [replace(run, seeds=seeds) for run in runs]
    missing = missing_runs(runs, out, params)
    _, on_page, _ = read_page(out, known)
    if listing:
        for run in runs:
            show([f"{'to do' if run in missing else 'done '}  {run.key}, seeds={run.seeds}"])
        return
    if hidden := ", ".join(name for name in tables if name not in on_page):
        log.warning("%s will not show %s until you list it in its first marker.", out, hidden)
    log.info("%d of %d runs are recorded already.", len(runs) - len(missing), len(runs))
    fill_page(out, known, runs if again else missing, params, scores_only)
    click.echo(f"Wrote {out}, from the runs recorded in {out.with_suffix('.json')}.")
