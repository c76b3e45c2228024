"""The command line of an exported model. `graphtext serve` shares its options."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import wraps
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
MIN_CONFIDENCE = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Withhold a label whose confidence is below this.",
)
PRECISION = click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Withhold enough labels that this share of the rest is right, such as 0.95.",
)
REJECT_UNKNOWN = click.option(
    "--reject-unknown", is_flag=True, help="Withhold the label of an out-of-scope text."
)
BATCH = 1000  # lines
SERVER_LIBRARIES = ("fastapi", "httptools", "pandas", "pydantic", "starlette", "uvicorn")


@dataclass(frozen=True)
class Routing:
    """When to withhold a label. These are arguments of `Classifier.predict_table`."""

    min_confidence: float = 0.0
    precision: float | None = None
    reject_unknown: bool = False


UNROUTED = Routing()


def routes(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that withhold labels to a command, and pass them to it as `routing`."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        routing = Routing(**{name: options.pop(name) for name in asdict(UNROUTED)})
        command(*arguments, routing=routing, **options)

    return MIN_CONFIDENCE(PRECISION(REJECT_UNKNOWN(run)))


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
    @routes
    def predict(file: BinaryIO, routing: Routing) -> None:
        """Label each line of FILE, or of standard input, and print a line of JSON for it."""
        model = load()
        lines = _lines(file)
        while texts := list(islice(lines, BATCH)):
            click.echo("\n".join(map(json.dumps, _answers(model, texts, routing))))

    @main.command()
    @HOST
    @PORT
    @routes
    def serve(host: str, port: int, routing: Routing) -> None:
        """Answer HTTP requests, and show a page to try the model on."""
        if not all(map(find_spec, SERVER_LIBRARIES)):
            raise GraphtextError(
                "Serving needs more libraries. Install the model's wheel again with [serve] after "
                "its file name."
            )
        from . import server

        server.serve(load(), host, port, routing, click.echo)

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


def _answers(model: "Classifier", texts: list[str], routing: Routing) -> Iterator[dict[str, Any]]:
    """Yield the output for each text. This avoids `predict_table`, which needs pandas."""
    from ..classifier.scored import prediction_notes
    from ..classifier.withholding import judge, note_cuts

    task, rules = model.task, model._withholding(**asdict(routing)).for_rows(False)
    _, scores, known, in_scope, *_ = model._score_batch(texts, with_scope=True)
    probabilities = task.probabilities(scores, model.temperature)
    confidence = task.confidence(probabilities)
    withheld, columns = judge(confidence, prediction_notes(texts, known), in_scope, rules)
    columns["prediction_note"] = note_cuts(columns["prediction_note"], model.cuts(texts))
    for row, decision in enumerate(task.decide(scores, model.labels)):
        label, best_guess = ("", decision) if withheld[row] else (decision, "")
        yield {
            "predicted_label": task.value(label),
            "confidence": float(confidence[row]),
            "probabilities": dict(zip(model.labels, probabilities[row].tolist(), strict=True)),
            **{name: column[row] for name, column in columns.items()},
            **({"best_guess": task.value(best_guess)} if rules.may_withhold else {}),
        }
