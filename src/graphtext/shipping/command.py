"""The command line of an exported model. `graphtext serve` shares its options."""

import json
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from ..core.errors import GraphtextError

if TYPE_CHECKING:
    from ..classifier.model import Classifier

HOST = click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="0.0.0.0 lets other machines in, with no password.",
)
PORT = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 is any free one.",
)
BATCH = 1000


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GraphtextError as error:
            raise click.ClickException(str(error)) from None


def commands_for(load: Callable[[], "Classifier"]) -> click.Group:
    @click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
    def main() -> None:
        """A text classifier that graphtext trained."""

    @main.command()
    @click.argument("file", type=click.File("rb"), default="-")
    def predict(file: BinaryIO) -> None:
        """Label each line of FILE, or of standard input, and print a line of JSON for it."""
        lines, model = _lines(file), load()
        while texts := list(islice(lines, BATCH)):
            click.echo("\n".join(map(json.dumps, _answers(model, texts))))

    @main.command()
    @HOST
    @PORT
    def serve(host: str, port: int) -> None:
        """Answer HTTP requests."""
        if not all(map(find_spec, ("fastapi", "uvicorn", "pandas", "scipy"))):
            raise GraphtextError(
                "Serving needs an extra. Install the wheel again, with [serve] after its name."
            )
        from . import server

        server.serve(load(), host, port, click.echo)

    return main


def _lines(file: BinaryIO) -> Iterator[str]:
    if Path(str(getattr(file, "name", ""))).suffix.lower() not in ("", ".txt"):
        raise GraphtextError(
            f"{file.name} is not a .txt file. This command reads one text from each line. For a "
            "table, use `graphtext predict`, or this package from Python."
        )
    for number, line in enumerate(file, 1):
        try:
            yield from (text.decode("utf-8-sig") for text in line.splitlines())
        except UnicodeDecodeError:
            raise GraphtextError(f"Line {number} is not UTF-8. Save the texts as UTF-8.") from None


def _answers(model: "Classifier", texts: list[str]) -> Iterator[dict[str, Any]]:
    scores, task = model.decision_function(texts), model.task
    chances = task.probabilities(scores, model.temperature).tolist()
    rows = zip(task.decide(scores, model.labels), chances, model.notes(texts), strict=True)
    for cell, row, note in rows:
        probabilities = dict(zip(model.labels, row, strict=True))
        yield {
            "predicted_label": task.value(cell),
            "probabilities": probabilities,
            "prediction_note": note,
        }
