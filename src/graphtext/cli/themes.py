"""The `discover` command."""

from pathlib import Path
from typing import Any

import click

from ..platform.project import import_kedro_quietly
from .labelling import ENCODER, PARAMS
from .options import JSON, LANGUAGE, PATH, VERBOSE, Command, files, reads, show


@click.command(cls=Command)
@files()
@click.option("--out", "-o", type=PATH, help="A file for the rows, each with its theme.")
@click.option(
    "--count",
    "-n",
    type=click.IntRange(1, 1000),
    help="How many themes to find. Default: it follows the number of texts.",
)
@click.option("--against", metavar="OLD_FILE", help="Say which themes changed since this file.")
@ENCODER
@LANGUAGE
@JSON
@reads("label", "split", "date", "date_format", "group")
@PARAMS
@VERBOSE
def discover(
    file: str,
    out: Path | None,
    count: int | None,
    against: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the themes of FILE, which needs no labels."""
    import_kedro_quietly()
    from ..core.nested import merge
    from ..core.printing import printable_lines
    from ..corpus.output.writing import is_standard_output, write_rows
    from ..platform.session.train import run_pipeline
    from ..themes.description import theme_lines
    from ..themes.table import check_target
    from .training import parameters_of

    rows_to_stdout = out is not None and is_standard_output(out)
    if rows_to_stdout and as_json:
        raise click.UsageError("--json and --out - both write to standard output. Use only one.")
    check_target(out, [name for name in (file, *options["more_files"], against) if name])
    settings = {name: value for name, value in (("themes", count), ("against", against)) if value}
    parameters = parameters_of(file, test=None, balanced=False, **options)
    outputs = run_pipeline("discover", merge(parameters, {"discover": settings})).outputs
    summary = outputs["themes"].load()
    if rows_to_stdout:
        click.echo(printable_lines("\n".join(theme_lines(summary))), err=True)
    else:
        show(summary if as_json else theme_lines(summary))
    if out is not None:
        write_rows(outputs["themed_rows"].load(), out)
        click.echo(f"\nWrote each row's theme to {out}.", err=True)
