"""Commands that start many runs."""

from dataclasses import replace
from pathlib import Path

import click

from graphtext.cli.options import PATH, Command, show
from graphtext.platform.project import import_kedro_quietly


@click.command(cls=Command)
@click.argument("tables", nargs=-1)
@click.option("--out", "-o", type=PATH, default="results.md", show_default=True, help="The page.")
@click.option("--list", "listing", is_flag=True, help="Show the runs, and start none.")
@click.option("--corpus", "corpora", multiple=True, help="Only this corpus. May be repeated.")
@click.option("--row", "rows", multiple=True, help="Only this row. May be repeated.")
@click.option("--seeds", type=click.IntRange(1, 1000), help="In place of the table's own number.")
@click.option("--params", default="", metavar="K=V,...", help="For every run, such as device=cpu.")
@click.option("--again", is_flag=True, help="Also run what is recorded already.")
def reproduce(
    tables: tuple[str, ...],
    out: Path,
    listing: bool,
    corpora: tuple[str, ...],
    rows: tuple[str, ...],
    seeds: int | None,
    params: str,
    again: bool,
) -> None:
    """Run TABLES of the papers, and write our figures beside theirs. With none, name them all."""
    import_kedro_quietly()
    from graphtext.platform.reproduction.running import Reproduction, known_tables
    from graphtext.platform.reproduction.tables import plan

    known = known_tables()
    if not tables:
        for name, table in known.items():
            own = ", ".join(key for key, row in table.rows.items() if row.model)
            show([f"{name}: {table.title}", f"  rows: {own}"])
        return
    work = Reproduction(out, known, params)
    runs = [replace(run, seeds=seeds or run.seeds) for run in plan(known, tables, corpora, rows)]
    if listing:
        show([f"{'done ' if work.is_done(r) else 'to do'}  {r}, seeds={r.seeds}" for r in runs])
        return
    work.complete(runs, again)
    click.echo(f"Wrote {out}, from the runs recorded in {work.file}.")
