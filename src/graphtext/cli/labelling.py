"""The labelling loop. FILE is whatever `train` takes."""

from pathlib import Path
from typing import Any

import click

from .options import JSON, LANGUAGE, PATH, TEST, TRUST, Command, reads, show
from .saved_model import DEVICE

OUT = click.option(
    "--out",
    "-o",
    type=PATH,
    help="The .csv, .xlsx, .tsv, .jsonl or .parquet file to write. Default: standard output.",
)
ENCODER = click.option(
    "--encoder", help="A Hugging Face name, a folder, or none to compare texts by spelling."
)
PARAMS = click.option("--params", multiple=True, metavar="K=V,...", help="Such as device=cpu.")


@click.command(cls=Command)
@click.argument("file")
@click.option(
    "--count", "-n", type=click.IntRange(min=1), default=100, show_default=True, help="How many."
)
@OUT
@ENCODER
@LANGUAGE
@TEST
@reads()
@PARAMS
def suggest(file: str, count: int, out: Path | None, **options: Any) -> None:
    """Choose the unlabelled rows of FILE that are most worth labelling.

    Fill in their label column, and give the result to any command with --labels.
    """
    from ..corpus.cells import counted

    space = _open(file, options, wants_unlabelled=True)
    space.check_target(out)
    rows = space.suggest(count)
    advice = f" Fill in the labels, then add `--labels {out}` to `train` or to the next `suggest`."
    _write(rows, out, counted(len(rows), "row"), advice)


@click.command(cls=Command)
@click.argument("file")
@OUT
@ENCODER
@LANGUAGE
@TEST
@reads()
@PARAMS
def audit(file: str, out: Path | None, **options: Any) -> None:
    """List the labelled rows of FILE, the most doubtful first.

    Each is judged by a model that did not see its label. Correct the label column, and give the
    result to any command with --labels.
    """
    from ..corpus.cells import counted

    space = _open(file, options)
    space.check_target(out)
    rows = space.audit()
    what = f"{counted(len(rows), 'labelled row')}, {rows['disputed'].sum():,} of them disputed,"
    _write(rows, out, what, f" Correct labels from the top, then add `--labels {out}` to `train`.")


@click.command(cls=Command)
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@click.argument("file")
@click.option("--out", "-o", type=PATH, help="A file for every row on which they differ.")
@TRUST
@DEVICE
@JSON
@reads("task", "date", "date_format", "group")
def compare(
    a: Path,
    b: Path,
    file: str,
    out: Path | None,
    trust_layer: str | None,
    device: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Test whether the saved model B is better than A on the labelled rows of FILE."""
    from ..classifier.folder import load
    from ..classifier.overwriting import check_table_target
    from ..corpus.cells import counted
    from ..corpus.output.writing import is_standard_output
    from ..labelling.comparison import task_option

    rows_alone = out is not None and is_standard_output(out)
    if rows_alone and as_json:
        raise click.UsageError("--json and --out - both use standard output. Drop one.")
    check_table_target(out, [Path(file).expanduser()])
    models = [(str(folder), load(folder, trust_layer, device=device)) for folder in (a, b)]
    space = _open(file, options | task_option(*models))
    found = space.compare(*models)
    if rows_alone:
        click.echo(str(found), err=True)
    else:
        show(found.summary if as_json else [str(found)])
    if out is not None:
        space.check_target(out)
        _write(found.rows, out, f"the {counted(len(found.rows), 'row')} on which they differ", "")


def _open(file: str, options: dict[str, Any], wants_unlabelled: bool = False) -> Any:
    from ..platform.project import import_kedro_quietly

    import_kedro_quietly()
    from ..core.nested import merge
    from ..platform.config.loader import parse_params
    from ..platform.workspace import Workspace

    params = merge(*map(parse_params, options.get("params", ())))
    return Workspace(file, (), options | {"params": params}, wants_unlabelled)


def _write(rows: Any, out: Path | None, what: str, advice: str) -> None:
    from ..corpus.output.writing import is_standard_output, write_rows

    write_rows(rows, out)
    place = " to standard output." if is_standard_output(out) else f" to {out}.{advice}"
    click.echo(f"Wrote {what}{place}", err=True)
