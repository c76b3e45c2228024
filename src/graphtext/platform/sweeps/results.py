"""What a sweep found, as a table and as the command that trains its best point."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import GraphtextError
from ...core.printing import printable
from ...core.remote import is_address, redacted
from .grid import written

REPEATED = {"read.text": "--text", "read.label": "--label", "read.label_files": "--labels"}
FLAGS = ("test", "encoder", "language")


@dataclass
class Point:
    """`values` are the grid's, by dotted name, and `parameters` all that the run was given.

    A point that failed has an `error` and no scores. `run_id` is None if MLflow could not be used.
    """

    values: dict[str, Any]
    parameters: dict[str, Any]
    accuracy: float | None = None
    log_loss: float | None = None
    error: str | None = None
    run_id: str | None = None

    def __str__(self) -> str:
        return " ".join(f"{name}={_shown(value)}" for name, value in self.values.items())


@dataclass
class Sweep:
    """`points` are ranked by validation accuracy, then log loss. Those that failed come last."""

    model: str
    points: list[Point]
    run_id: str | None = None

    def __post_init__(self) -> None:
        self.points.sort(key=lambda p: (p.error is not None, -(p.accuracy or 0), p.log_loss or 0))

    @property
    def best(self) -> Point:
        if error := self.points[0].error:
            raise GraphtextError(f"Every point of the sweep failed. The first: {error}")
        return self.points[0]

    def rows(self) -> list[dict[str, Any]]:
        """Return the table, which `pandas.DataFrame` takes."""
        return [
            {
                "rank": None if point.error else rank,
                **{name: _shown(value) for name, value in point.values.items()},
                "validation_accuracy": point.accuracy,
                "validation_log_loss": point.log_loss,
                "run_id": point.run_id,
                "error": point.error,
            }
            for rank, point in enumerate(self.points, 1)
        ]

    def write_csv(self, path: Path) -> None:
        """Write the table in the format of `path`'s extension."""
        import pandas as pd

        from ...corpus.output.writing import write_rows

        write_rows(pd.DataFrame(self.rows(), dtype=object), path)

    def __str__(self) -> str:
        table = [["Rank", *self.points[0].values, "Validation accuracy", "Log loss"]]
        for rank, point in enumerate(self.points, 1):
            values = [printable(_shown(value)) for value in point.values.values()]
            if point.error:
                table.append(["-", *values, "failed", ""])
            else:
                table.append([str(rank), *values, f"{point.accuracy:.2%}", f"{point.log_loss:.4f}"])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join(lines + [f"{p} failed: {p.error}" for p in self.points if p.error])

    def train_command(self) -> str:
        """Return the command that trains the best point and scores it on the test rows."""
        from ...core.nested import flatten

        given = dict(flatten(self.best.parameters))
        words = ["graphtext", "train", _shown(given.pop("corpus")), "--out", "model"]
        words += ["--model", self.model]
        params = []
        for name, value in given.items():
            # A flag carries any text, where --params would split a column's name at a comma.
            flag = REPEATED.get(name, "--" + name.removeprefix("read.").replace("_", "-"))
            reads = name.startswith("read.") and name not in ("read.text", "read.header")
            if name in REPEATED and isinstance(value, list | tuple) and value:
                words += [word for item in value for word in (flag, _shown(str(item)))]
            elif (reads or name in FLAGS) and isinstance(value, str):
                words += [flag, _shown(value)]
            else:
                params.append(f"{name}={_as_param(value)}")
        words += ["--params", ",".join(params)] if params else []
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _as_param(value: Any) -> str:
    """Quote text that would be read back as something else, such as 007 or no."""
    from ..config.loader import parse_params

    text = _shown(value)
    try:
        is_plain = not isinstance(value, str) or parse_params(f"k={text}") == {"k": text}
    except GraphtextError:
        is_plain = False
    return text if is_plain else json.dumps(text, ensure_ascii=False).replace(",", r"\x2c")


def _shown(value: Any) -> str:
    return redacted(value) if is_address(value) else written(value)
