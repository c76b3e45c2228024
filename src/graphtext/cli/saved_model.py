"""The commands that use a saved model: `predict`, `evaluate` and `explain`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..shipping.command import MIN_CONFIDENCE, PRECISION, REJECT_UNKNOWN
from .options import ID, JSON, LINKS, PATH, TRUST, Command, files, reads, show, together

if TYPE_CHECKING:
    from ..classifier.model import Classifier

DEVICE = click.option(
    "--device",
    metavar="NAME",
    default="auto",
    show_default=True,
    help="Where an encoder runs: auto, cpu, cuda or cuda:N.",
)


def loads_model(command: Callable[..., None]) -> Callable[..., None]:
    """Add the argument MODEL, --trust and --device to a command, and pass it the loaded model."""

    @wraps(command)
    def run(model: Path, trust_layer: str | None, device: str, **others: Any) -> None:
        from ..classifier.folder import load

        command(load(model, trust_layer, device=device), **others)

    return together(click.argument("model", type=PATH), TRUST, DEVICE)(run)


@click.command(cls=Command)
@loads_model
@files()
@click.option(
    "--out",
    "-o",
    type=PATH,
    help="A .xlsx, .csv, .tsv, .jsonl or .parquet file. Default: -, for CSV on standard output.",
)
@click.option("--top-k", type=click.IntRange(min=1), default=1, help="How many labels to give.")
@MIN_CONFIDENCE
@PRECISION
@REJECT_UNKNOWN
@click.option("--probabilities", is_flag=True, help="Add each label's probability as a column.")
@LINKS
@ID
@reads("label", "split", "date", "date_format", "group")
def predict(
    model: "Classifier",
    file: str,
    out: Path | None,
    top_k: int,
    min_confidence: float,
    precision: float | None,
    reject_unknown: bool,
    probabilities: bool,
    links: str | None,
    **read: Any,
) -> None:
    """Label every row of FILE with the saved MODEL.

    FILE may be - for standard input, or an address such as s3://bucket/new.csv.
    """
    from ..classifier.label_file import PredictSettings, label_file
    from ..classifier.withholding import count_withheld
    from ..corpus.streaming import input_copy
    from ..corpus.table import ReadOptions

    settings = PredictSettings(
        links=links,
        top_k=top_k,
        min_confidence=min_confidence,
        precision=precision,
        reject_unknown=reject_unknown,
        probabilities=probabilities,
    )
    with input_copy(file) as source:
        notes = label_file(model, source, out, ReadOptions(**read), settings)
    marked = "".join(f"; {count:,} marked '{note}'" for note, count in notes.items() if note)
    place = f" to {out}" if out and str(out) != "-" else ""
    click.echo(f"Wrote {notes.total():,} rows{place}{marked}.", err=True)
    if (min_confidence or precision or reject_unknown) and (rows := notes.total()):
        answered = rows - count_withheld(notes, precision is not None, reject_unknown)
        click.echo(f"Answered {answered:,} of them ({answered / rows:.0%}).", err=True)


@click.command(cls=Command)
@loads_model
@files()
@click.option("--out", "-o", type=PATH, help="Folder for the report. Default: NAME-evaluation.")
@JSON
@LINKS
@ID
@reads("split", "date", "date_format", "group")
def evaluate(model: "Classifier", file: str, out: Path | None, as_json: bool, **read: Any) -> None:
    """Score the saved MODEL on every labelled row of FILE."""
    from ..core.remote import local_copy
    from ..corpus.table import ReadOptions
    from ..reports.evaluation import evaluate_file
    from ..reports.summary import findings, headline

    with local_copy(file) as source:
        out = out or Path(f"{source.resolve().stem}-evaluation")
        names = str(click.get_current_context().params["model"]), file
        metrics = evaluate_file(model, source, ReadOptions(**read), out, names)
    other_findings = findings(metrics | {"warnings": []})  # the warnings were already logged
    lines = [*metrics["notes"], headline(metrics), *other_findings]
    lines.append(f"Saved in {out}: metrics.json, {' and '.join(metrics['files'])}.")
    show(metrics if as_json else lines)


@click.command(cls=Command)
@loads_model
@click.argument("text")
@click.option("--label", help="Explain this label, not the predicted one.")
@click.option("--top", type=click.IntRange(min=1), default=10, help="Words to show on each side.")
@click.option("--id", "row_id", metavar="ID", help="The id of the text's row, in --links.")
@LINKS
@click.option(
    "--column", "columns", multiple=True, metavar="COL=VALUE", help="A cell of its row. Repeatable."
)
@JSON
def explain(
    model: "Classifier",
    text: str,
    label: str | None,
    top: int,
    row_id: str | None,
    links: str | None,
    columns: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show the words of TEXT, and any links and columns, that count for and against its label."""
    from ..classifier.label_file import links_for
    from ..classifier.rows import named_rows
    from ..reports.summary import explanation_lines

    if not all("=" in cell for cell in columns):
        raise click.UsageError("Write --column as COL=VALUE, such as --column rating=5.")
    if links and row_id is None:
        raise click.UsageError("--links needs --id, the id that the links give this text.")
    cells = {name: [value] for name, _, value in (cell.partition("=") for cell in columns)}
    ids = None if row_id is None else [row_id]
    row = named_rows(model.relations, [text], ids, cells, links_for(model, links, None))
    explanation = model.explain(row, label)
    for note in dict.fromkeys(row.notes):
        click.echo(note, err=True)
    as_data = {"format_version": 1, **asdict(explanation)}
    show(as_data if as_json else explanation_lines(explanation, top, model.task.exclusive))
