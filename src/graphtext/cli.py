"""The `graphtext` command. Inside a project, Kedro offers the same commands as its own.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from graphtext.core.printing import printable_lines
from graphtext.core.progress import show_progress
from graphtext.platform.failures import one_message
from graphtext.platform.project import create_project, find_root, import_kedro_quietly

PATH = click.Path(path_type=Path)
Decorator = Callable[[Callable[..., None]], Callable[..., None]]

READ_OPTIONS: dict[str, Decorator] = {
    "text": click.option(
        "--text", multiple=True, metavar="COL", help="Text column. Repeat it to join several."
    ),
    "label": click.option("--label", metavar="COL", help="Label column."),
    "split": click.option("--split", metavar="COL", help="Column of train, validation and test."),
    "date": click.option("--date", metavar="COL", help="Test on the latest dates of this column."),
    "date_format": click.option("--date-format", help="How dates are written, such as %d/%m/%Y."),
    "group": click.option("--group", metavar="COL", help="Keep each group on one side of a split."),
    "sheet": click.option("--sheet", help="Sheet of a workbook."),
    "separator": click.option("--separator", help="Column separator, if it is not found."),
    "encoding": click.option("--encoding", help="Text encoding, if it is not found."),
    "header": click.option("--header/--no-header", default=None, help="Whether there is a header."),
}
TEST = click.option("--test", type=PATH, help="A test set, which is never trained on.")
TRUST = click.option("--trust-layer", metavar="PATH", help="Import this layer, which MODEL names.")
LANGUAGE = click.option("--language", metavar="CODE", help="Such as de or zh. Default: en.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")


def reads(*but: str) -> Decorator:
    """Add the options for reading a user's file, except those named."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for name, option in reversed(READ_OPTIONS.items()):
            command = command if name in but else option(command)
        return command

    return decorate


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        show_progress()
        with one_message():
            return super().invoke(ctx)


@click.group(name="graphtext", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="graphtext")
def cli() -> None:
    """Turn labelled text into a classifier. Columns are named by header, or by number from 1."""


cli.command_class = Command


@cli.command()
@click.argument("corpus")
@click.option("--out", "-o", type=PATH, required=True, help="Folder for the model and its report.")
@click.option(
    "--model",
    type=click.Choice(["tensorgcn", "contexting", "blend"]),
    default="tensorgcn",
    show_default=True,
)
@click.option("--encoder", help="For contexting or blend: a Hugging Face name, or a folder.")
@LANGUAGE
@TEST
@reads()
@click.option("--balanced", is_flag=True, help="Weigh every class equally, whatever its size.")
@click.option("--params", multiple=True, metavar="K=V,...", help="Such as recipe=paper,seeds=3.")
def train(
    corpus: str,
    out: Path,
    model: str,
    encoder: str | None,
    language: str | None,
    test: Path | None,
    balanced: bool,
    params: tuple[str, ...],
    **read: Any,
) -> None:
    """Train and score a model.

    CORPUS is a file, a folder, or one of: pydocs, mr, r8, r52, ohsumed, 20ng.
    """
    import_kedro_quietly()
    from graphtext.platform.config import merge, parse_params
    from graphtext.platform.train import train_into

    flags: dict[str, Any] = {
        "corpus": corpus,
        "read": {name: value for name, value in read.items() if value not in (None, ())},
    }
    if test:
        flags["test"] = str(test)
    if encoder and model == "tensorgcn":
        raise click.UsageError("TensorGCN has no encoder. Add --model contexting or --model blend.")
    if encoder:
        flags["encoder"] = encoder
    if language:
        flags["language"] = language
    if balanced:
        flags["training"] = {"class_weight": "balanced"}
    train_into(out, model, merge(*map(parse_params, params), flags))
    click.echo(f"Saved in {out}: the model, report.html, metrics.json and predictions.csv.")


@cli.command()
@click.argument("model", type=PATH)
@TRUST
@click.argument("file", type=PATH)
@click.option("--out", "-o", type=PATH, help="The CSV file to write. Default: standard output.")
@click.option("--top-k", type=click.IntRange(min=1), default=1, help="How many labels to give.")
@click.option(
    "--min-confidence", type=click.FloatRange(0, 1), default=0.0, help="Give no label below this."
)
@reads("label", "split", "date", "date_format", "group")
def predict(
    model: Path,
    trust_layer: str | None,
    file: Path,
    out: Path | None,
    top_k: int,
    min_confidence: float,
    **read: Any,
) -> None:
    """Label every row of FILE with the saved MODEL."""
    from graphtext.classifier.folder import load
    from graphtext.classifier.label_file import label_file
    from graphtext.corpus.table import ReadOptions

    notes = label_file(
        load(model, trust_layer), file, out, ReadOptions(**read), top_k, min_confidence
    )
    marked = "".join(f"; {count:,} marked '{note}'" for note, count in notes.items() if note)
    place = f" to {out}" if out else ""
    click.echo(f"Wrote {notes.total():,} rows{place}{marked}.", err=True)


@cli.command()
@click.argument("model", type=PATH)
@TRUST
@click.argument("file", type=PATH)
@click.option("--out", "-o", type=PATH, help="Folder for the report. Default: NAME-evaluation.")
@JSON
@reads("split", "date", "date_format", "group")
def evaluate(
    model: Path, trust_layer: str | None, file: Path, out: Path | None, as_json: bool, **read: Any
) -> None:
    """Score the saved MODEL on every labelled row of FILE."""
    from graphtext.classifier.folder import load
    from graphtext.corpus.table import ReadOptions
    from graphtext.reports.evaluation import evaluate_file
    from graphtext.reports.summary import findings, headline

    out = out or Path(f"{file.resolve().stem}-evaluation")
    metrics = evaluate_file(load(model, trust_layer), file, ReadOptions(**read), out)
    lines = [*metrics["notes"], headline(metrics), *findings(metrics)]
    lines.append(f"Saved in {out}: report.html, metrics.json and predictions.csv.")
    _show(metrics if as_json else lines)


@cli.command()
@click.argument("model", type=PATH)
@TRUST
@click.argument("text")
@click.option("--label", help="Explain this label, not the predicted one.")
@click.option("--top", type=click.IntRange(min=1), default=10, help="Words to show on each side.")
@JSON
def explain(
    model: Path, trust_layer: str | None, text: str, label: str | None, top: int, as_json: bool
) -> None:
    """Show the words of TEXT that speak for and against its label."""
    from graphtext.classifier.folder import load
    from graphtext.reports.summary import explanation_lines

    explanation = load(model, trust_layer).explain(text, label)
    as_data = {"format_version": 1, **asdict(explanation)}
    _show(as_data if as_json else explanation_lines(explanation, top))


@cli.command()
@click.argument("file", type=PATH)
@LANGUAGE
@TEST
@JSON
@reads()
def inspect(
    file: Path, language: str | None, test: Path | None, as_json: bool, **read: Any
) -> None:
    """Show what is read from FILE, and what looks wrong."""
    from graphtext.corpus.inspection import describe, inspect_corpus
    from graphtext.corpus.language import language_code, language_warnings
    from graphtext.corpus.reading import read_corpus
    from graphtext.corpus.table import ReadOptions

    code = language_code(language or "en")
    corpus = read_corpus(file, ReadOptions(**read), test)
    summary = inspect_corpus(corpus)
    summary["language_warnings"] = language_warnings(corpus.rows["text"].tolist(), code)
    _show(summary if as_json else [describe(summary)])


@cli.command()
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
            _show([f"{name}: {table.title}", f"  rows: {own}"])
        return
    work = Reproduction(out, known, params)
    runs = [replace(run, seeds=seeds or run.seeds) for run in plan(known, tables, corpora, rows)]
    if listing:
        _show([f"{'done ' if work.is_done(r) else 'to do'}  {r}, seeds={r.seeds}" for r in runs])
        return
    work.complete(runs, again)
    click.echo(f"Wrote {out}, from the runs recorded in {work.file}.")


@cli.command()
@click.argument("folder", type=PATH)
def init(folder: Path) -> None:
    """Make FOLDER a Kedro project that uses the installed package."""
    create_project(folder)
    click.echo(f"Made {folder}. Inside it, run: kedro run --pipelines=tensorgcn")


@cli.command()
@click.option("--prune", is_flag=True, help="Delete old versions and the debris of killed runs.")
@click.option(
    "--keep",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="Most recently used versions of each dataset that --prune keeps.",
)
def storage(prune: bool, keep: int) -> None:
    """List the disk use of intermediates, and prune old versions."""
    import_kedro_quietly()
    from graphtext.platform.storage import Storage

    store = Storage(find_root() / "data")
    if prune:
        click.echo(f"Freed {store.prune(keep) / 1e6:,.1f} MB.")
    usage = store.usage()
    click.echo(f"{'Dataset':<44}{'Versions':>9}{'MB':>11}")
    for line in usage:
        versions = "" if line.versions is None else line.versions
        click.echo(f"{line.name:<44}{versions:>9}{line.size / 1e6:>11,.1f}")
    click.echo(f"{sum(line.size for line in usage) / 1e6:,.1f} MB in {store.data}")


@cli.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
def mlflow(port: int) -> None:
    """Serve MLflow's UI over the runs."""
    from graphtext.platform.mlflow_store import open_store

    client, experiment = open_store(find_root() / "data")
    uri = client.tracking_uri
    if uri.startswith("http"):
        click.echo("The runs are on the server at MLFLOW_TRACKING_URI. Open that address.")
        return
    click.echo(f"Open http://127.0.0.1:{port}/#/experiments/{experiment}/runs (Ctrl+C stops it).")
    arguments = ["ui", "--backend-store-uri", uri, "--port", str(port), "--workers", "1"]
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", *arguments])


def _show(result: dict[str, Any] | list[str]) -> None:
    is_data = isinstance(result, dict)
    click.echo(json.dumps(result, indent=2) if is_data else printable_lines("\n".join(result)))
