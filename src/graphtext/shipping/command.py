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
    help="Address to listen on. 0.0.0.0 lets other machines connect, without a password.",
)
PORT = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="Port to listen on. 0 picks a free one.",
)
BATCH = 1000  # lines
SERVER_LIBRARIES = ("fastapi", "pandas", "pydantic", "starlette", "uvicorn")


class Commands(click.Group):
    """Shows a GraphtextError as a message, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GraphtextError as error:
            raise click.ClickException(str(error)) from None


def commands_for(load: Callable[[], "Classifier"]) -> click.Group:
    """Return the commands `predict` and `serve`, for the model that `load` returns."""

    @click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
    def main() -> None:
        """A text classifier that graphtext trained."""

    @main.command()
    @click.argument("file", type=click.File("rb"), default="-")
    def predict(file: BinaryIO) -> None:
        """Label each line of FILE, or of standard input, and print a line of JSON for it."""
        model = load()
        lines = _lines(file)
        while texts := list(islice(lines, BATCH)):
            click.echo("\n".join(map(json.dumps, _answers(model, texts))))

    @main.command()
    @HOST
    @PORT
    def serve(host: str, port: int) -> None:
        """Answer HTTP requests."""
        if not all(map(find_spec, SERVER_LIBRARIES)):
            raise GraphtextError(
                "Serving needs more libraries. Install the model's wheel again with [serve] after "
                "its file name."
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
    """Yield the output for each text. This avoids `predict_table`, which needs pandas."""
    scores = model.decision_function(texts)
    decisions = model.task.decide(scores, model.labels)
    probabilities = model.task.probabilities(scores, model.temperature).tolist()
    for decision, row, note in zip(decisions, probabilities, model.notes(texts), strict=True):
        yield {
            "predicted_label": model.task.value(decision),
            "probabilities": dict(zip(model.labels, row, strict=True)),
            "prediction_note": note,
        }
