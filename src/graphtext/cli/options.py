"""What the commands share: their options, and how they print and fail."""

import atexit
import gc
import io
import json
import os
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from ..core.printing import printable_lines
from ..core.progress import VERBOSE_VARIABLE, show_progress
from ..core.temporary import clear_abandoned_folders
from ..platform.failures import one_message

PATH = click.Path(path_type=Path)
Decorator = Callable[[Callable[..., None]], Callable[..., None]]

READ_OPTIONS: dict[str, Decorator] = {
    "text": click.option(
        "--text", multiple=True, metavar="COL", help="Text column. Repeat it to join several."
    ),
    "label": click.option(
        "--label",
        multiple=True,
        metavar="COL",
        callback=lambda _context, _option, names: names[0] if len(names) == 1 else names,
        help="Label column. For 0/1 columns, repeat it or give a range such as 4-8.",
    ),
    "label_files": click.option(
        "--labels",
        "label_files",
        multiple=True,
        metavar="FILE",
        help="Labels to add, such as a filled-in file from `suggest` or `audit`. Repeatable.",
    ),
    "task": click.option(
        "--task", type=click.Choice(["single", "multi"]), help="One label a row, or any number."
    ),
    "label_separator": click.option(
        "--label-separator", metavar="TEXT", help="What separates several labels in one cell."
    ),
    "unlabelled": click.option(
        "--unlabelled",
        multiple=True,
        metavar="LABEL",
        help="A label, such as ?, that means the row has none yet. Repeatable.",
    ),
    "keep_labels": click.option(
        "--keep-label",
        "keep_labels",
        multiple=True,
        metavar="LABEL",
        help="A label that is a class of its own, though it looks like a slip. Repeatable.",
    ),
    "rename": click.option(
        "--rename",
        multiple=True,
        metavar="OLD=NEW",
        help="Rename a class, or merge it into another. Repeatable, and applied in order.",
    ),
    "split": click.option("--split", metavar="COL", help="Column of train, validation and test."),
    "date": click.option("--date", metavar="COL", help="Test on the latest dates of this column."),
    "date_format": click.option("--date-format", help="How dates are written, such as %d/%m/%Y."),
    "group": click.option("--group", metavar="COL", help="Keep each group on one side of a split."),
    "sheet": click.option("--sheet", help="Sheet of a workbook."),
    "separator": click.option("--separator", help="Column separator, if it is not found."),
    "encoding": click.option("--encoding", help="Text encoding, if it is not found."),
    "header": click.option("--header/--no-header", default=None, help="Whether there is a header."),
}
TEST = click.option("--test", metavar="PATH", help="A test set, which is never trained on.")
LINKS = click.option(
    "--links",
    metavar="FILE",
    help="Links between rows: a table of source and target, and perhaps weight and type.",
)
ID = click.option(
    "--id", metavar="COL", help="Column of the ids that --links names. Default: id, or as trained."
)
TRUST = click.option(
    "--trust",
    "--trust-layer",
    "trust_layer",
    metavar="PATH",
    help="Allow MODEL to import this class or layer of your own.",
)
LANGUAGE = click.option("--language", metavar="CODE", help="Such as de or zh. Default: en.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")


def _set_verbose(context: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given:
        os.environ[VERBOSE_VARIABLE] = "1"
        context.call_on_close(lambda: os.environ.pop(VERBOSE_VARIABLE))


VERBOSE = click.option(
    "--verbose",
    "-v",
    is_flag=True,
    expose_value=False,
    callback=_set_verbose,
    help="List every stage, and what it found.",
)


def together(*options: Decorator) -> Decorator:
    """Add several options or arguments, in the order given."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(options), command)


def files(name: str = "file") -> Decorator:
    """Add an argument of one or more files. The command gets the first, and `more_files`."""

    def first(context: click.Context, _: click.Parameter, given: tuple[str, ...]) -> str | None:
        context.params["more_files"] = given[1:]
        return next(iter(given), None)

    return click.argument(name, nargs=-1, required=True, callback=first)


def reads(*but: str) -> Decorator:
    """Add the options for reading a user's file, except those named."""
    if "label" in but:
        but += ("label_files", "task", "label_separator", "unlabelled", "keep_labels", "rename")
    return together(*(option for name, option in READ_OPTIONS.items() if name not in but))


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        # The libraries make millions of lasting objects, which the collector would keep visiting.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        show_progress()
        clear_abandoned_folders()
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot take every script
            sys.stdout.reconfigure(errors="backslashreplace")
        with one_message():
            return super().invoke(ctx)


def show(result: dict[str, Any] | list[str]) -> None:
    is_data = isinstance(result, dict)
    click.echo(json.dumps(result, indent=2) if is_data else printable_lines("\n".join(result)))
