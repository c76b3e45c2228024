"""Commands that start many runs."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..core.errors import GraphtextError
from ..platform.project import import_kedro_quietly
from .options import PATH, Command, show
from .training import check_encoder, model_option, parameters_of, trains


@click.command(cls=Command)
@click.argument("corpus")
@click.option(
    "--grid",
    "axes",
    multiple=True,
    required=True,
    metavar="K=V,V,...",
    help="A parameter and the values to try. Repeat it for each parameter.",
)
@click.option("--out", "-o", type=PATH, help="A file for the table, such as sweep.xlsx.")
@model_option("tensorgcn")
@trains
def sweep(axes: tuple[str, ...], out: Path | None, model: str, **options: Any) -> None:
    """Try a grid of parameters, and rank its points by validation score.

    CORPUS is as for `train`. No test label is read. Run it again to resume.
    """
    from ..platform import sweeps
    from ..platform.sweeps.grid import split_grid

    texts = split_grid(axes)
    if out:
        inputs = [
            options["corpus"],
            options["test"],
            *texts.get("corpus", ()),
            *texts.get("test", ()),
        ]
        _check_table(out, [Path(name).expanduser() for name in inputs if name])
    import_kedro_quietly()
    check_encoder(model, options["encoder"])
    grid = {name: [_value(name, text) for text in values] for name, values in texts.items()}
    result = sweeps.sweep(options["corpus"], grid, model, parameters_of(**options))
    if str(out) == "-":
        result.write_csv(Path("-"))
        return
    show([str(result)])
    if out:
        result.write_csv(out)
    show(["", "To train the best point, and score it on the test rows:", result.train_command()])


def _value(name: str, text: str) -> Any:
    from ..platform.config.loader import parse_params

    return text if name in ("corpus", "test") else parse_params(f"value={text}")["value"]


def _check_table(out: Path, inputs: list[Path]) -> None:
    """A mistake shows now, and not after the last point."""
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
@click.option("--list", "listing", is_flag=True, help="Show the runs, and start none.")
@click.option("--corpus", "corpora", multiple=True, help="Only this corpus. May be repeated.")
@click.option("--row", "rows", multiple=True, help="Only this row. May be repeated.")
@click.option("--seeds", type=click.IntRange(1, 1000), help="In place of the table's own number.")
@click.option("--params", default="", metavar="K=V,...", help="For every run, such as device=cpu.")
@click.option("--again", is_flag=True, help="Also run what is recorded already.")
@click.option("--scores-only", is_flag=True, help="Stop at the metrics: no model, plots or report.")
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
    """Run TABLES of the papers, and write our figures beside theirs. With none, name them all."""
    import_kedro_quietly()
    from ..platform.reproduction.running import Reproduction, known_tables
    from ..platform.reproduction.tables import plan

    known = known_tables()
    if not tables:
        for name, table in known.items():
            own = ", ".join(key for key, row in table.rows.items() if row.model)
            show([f"{name}: {table.title}", f"  rows: {own}"])
        return
    work = Reproduction(out, known, params, scores_only)
    runs = [replace(run, seeds=seeds or run.seeds) for run in plan(known, tables, corpora, rows)]
    if listing:
        show([f"{'done ' if work.is_done(r) else 'to do'}  {r}, seeds={r.seeds}" for r in runs])
        return
    work.complete(runs, again)
    click.echo(f"Wrote {out}, from the runs recorded in {work.file}.")
