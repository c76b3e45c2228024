"""The commands `suggest`, `audit` and `compare`. FILE is anything that `train` reads."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import ID, JSON, LANGUAGE, LINKS, PATH, TEST, TRUST, Command, files, reads, show
from .saved_model import DEVICE

if TYPE_CHECKING:
    from ..platform.workspace import Workspace

OUT = click.option(
    "--out",
    "-o",
    type=PATH,
    help="The .csv, .xlsx, .tsv, .jsonl or .parquet file to write. Default: standard output.",
)
ENCODER = click.option(
    "--encoder",
    help="The sentence encoder: a Hugging Face name, a folder, or none "
    "to compare texts by spelling.",
)
PARAMS = click.option(
    "--params", multiple=True, metavar="K=V,...", help="Other parameters, such as device=cpu."
)


@click.command(cls=Command)
@files()
@click.option(
    "--count",
    "-n",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    help="How many rows to suggest.",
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

    workspace = open_workspace(file, options, wants_unlabelled=True)
    workspace.check_target(out)
    rows = workspace.suggest(count)
    advice = f" Fill in the labels, then add `--labels {out}` to `train` or to the next `suggest`."
    _write(rows, out, counted(len(rows), "row"), advice)


@click.command(cls=Command)
@files()
@OUT
@ENCODER
@LANGUAGE
@TEST
@reads()
@PARAMS
def audit(file: str, out: Path | None, **options: Any) -> None:
    """List the labelled rows of FILE, the most doubtful first.

    Each is predicted by a model that did not see its label. Correct the label column, and give the
    result to any command with --labels.
    """
    from ..corpus.cells import counted

    workspace = open_workspace(file, options)
    workspace.check_target(out)
    rows = workspace.audit()
    what = f"{counted(len(rows), 'labelled row')}, {rows['disputed'].sum():,} of them disputed,"
    advice = f" Correct the labels from the top down, then add `--labels {out}` to `train`."
    _write(rows, out, what, advice)


@click.command(cls=Command)
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@files()
@click.option("--out", "-o", type=PATH, help="A file for the rows that they label differently.")
@TRUST
@DEVICE
@JSON
@LINKS
@ID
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
    from ..labelling.comparison import NamedModel, shared_task

    rows_to_stdout = out is not None and is_standard_output(out)
    if rows_to_stdout and as_json:
        raise click.UsageError("--json and --out - both write to standard output. Use only one.")
    check_table_target(out, [Path(name).expanduser() for name in (file, *options["more_files"])])
    models = [NamedModel(str(path), load(path, trust_layer, device=device)) for path in (a, b)]
    workspace = open_workspace(file, options | {"task": shared_task(*models)})
    comparison = workspace.compare(*models)
    if rows_to_stdout:
        click.echo(str(comparison), err=True)
    else:
        show(comparison.summary if as_json else [str(comparison)])
    if out is not None:
        workspace.check_target(out)
        what = f"the {counted(len(comparison.rows), 'row')} on which they differ"
        _write(comparison.rows, out, what, advice="")


def open_workspace(
    file: str, options: dict[str, Any], wants_unlabelled: bool = False
) -> "Workspace":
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
    destination = " to standard output." if is_standard_output(out) else f" to {out}.{advice}"
    click.echo(f"Wrote {what}{destination}", err=True)
