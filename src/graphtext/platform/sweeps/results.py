"""A sweep's result: the ranked table, and the command that trains its best point."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import GraphtextError
from ...core.nested import flatten
from ...core.printing import printable
from .grid import display_value
from .points import Point

REPEATABLE_FLAGS = {
    **{f"read.{name}": f"--{name}" for name in ("text", "label", "unlabelled", "rename")},
    "read.label_files": "--labels",
    "read.keep_labels": "--keep-label",
}


@dataclass
class Sweep:
    """The result of `sweep`. Printing it shows the ranked table.

    Args:
        model: The model that was trained.
        points: The points, which are sorted by validation accuracy and then by log loss. Those
            that failed come last. Each has `values`, `parameters`, `accuracy`, `log_loss`, `error`
            and `run_id`.
        run_id: The MLflow run that they are nested under, or None if MLflow could not be used.

    Examples:
        ```python
        import pandas as pd
        from graphtext import sweep

        result = sweep("tickets.csv", {"sequential.window": [5, 10, 20]})
        table = pd.DataFrame(result.rows())
        print(result.train_command())
        ```
    """

    model: str
    points: list[Point]
    run_id: str | None = None

    def __post_init__(self) -> None:
        self.points.sort(key=lambda p: (p.error is not None, -(p.accuracy or 0), p.log_loss or 0))

    @property
    def best(self) -> Point:
        """The point with the best validation score. Raises `GraphtextError` if all failed."""
        if error := self.points[0].error:
            raise GraphtextError(f"Every point of the sweep failed. The first: {error}")
        return self.points[0]

    def rows(self) -> list[dict[str, Any]]:
        """Return the ranked table, in a form that `pandas.DataFrame` takes.

        Returns:
            A dictionary for each point: `rank`, each value of the grid as text,
                `validation_accuracy`, `validation_log_loss`, `run_id` and `error`.
        """
        return [
            {
                "rank": None if point.error else rank,
                **{name: display_value(value) for name, value in point.values.items()},
                "validation_accuracy": point.accuracy,
                "validation_log_loss": point.log_loss,
                "run_id": point.run_id,
                "error": point.error,
            }
            for rank, point in enumerate(self.points, 1)
        ]

    def write_csv(self, path: Path) -> None:
        """Write the table of `rows` to a file.

        Args:
            path: The file. An extension such as .xlsx or .parquet chooses that format over CSV.
        """
        import pandas as pd

        from ...corpus.output.writing import write_rows

        write_rows(pd.DataFrame(self.rows(), dtype=object), Path(path))

    def train_command(self) -> str:
        """Return the command that trains the best point and scores it on the test rows.

        Returns:
            A `graphtext train` command, quoted for this system's shell. It reuses the stages that
                the sweep computed.
        """
        parameters = dict(flatten(self.best.parameters))
        corpus = display_value(parameters.pop("corpus"))
        more = map(display_value, parameters.pop("read.more_files", ()))
        words = ["graphtext", "train", corpus, *more, "--out", "model", "--model", self.model]
        params = []
        for name, value in parameters.items():
            if flags := _as_flags(name, value):
                words += flags
            else:
                params.append(f"{name}={_as_param(value)}")
        if params:
            words += ["--params", ",".join(params)]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def __str__(self) -> str:
        table = [["Rank", *self.points[0].values, "Validation accuracy", "Log loss"]]
        for rank, point in enumerate(self.points, 1):
            values = [printable(display_value(value)) for value in point.values.values()]
            if point.error:
                table.append(["-", *values, "failed", ""])
            else:
                table.append([str(rank), *values, f"{point.accuracy:.2%}", f"{point.log_loss:.4f}"])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        failures = [f"{point} failed: {point.error}" for point in self.points if point.error]
        return "\n".join(lines + failures)


def _as_flags(name: str, value: Any) -> list[str]:
    """Return the options of `train` that set this parameter, or [] if it needs `--params`.

    An option is preferred because it takes any text, where `--params` splits at a comma.
    """
    flag = REPEATABLE_FLAGS.get(name, "--" + name.removeprefix("read.").replace("_", "-"))
    if name in REPEATABLE_FLAGS and isinstance(value, list | tuple):
        return [word for item in value for word in (flag, display_value(str(item)))]
    is_read_option = name.startswith("read.") and name not in ("read.text", "read.header")
    if isinstance(value, str) and (is_read_option or name in ("test", "encoder", "language")):
        return [flag, display_value(value)]
    return []


def _as_param(value: Any) -> str:
    """Return a value for `--params`. Quote text that it would misread, such as 007 or no."""
    from ..config.loader import parse_params

    text = display_value(value)
    try:
        reads_back = not isinstance(value, str) or parse_params(f"k={text}") == {"k": text}
    except GraphtextError:
        reads_back = False
    return text if reads_back else json.dumps(text, ensure_ascii=False).replace(",", r"\x2c")
