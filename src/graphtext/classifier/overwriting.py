"""Checks that an output table will not overwrite an input, a model's file or labelled data."""

from collections.abc import Iterable
from pathlib import Path

from ..core.errors import GraphtextError
from ..core.outputs import check_output
from ..corpus.columns.names import name_key
from ..corpus.formats.folders import text_files
from ..corpus.output.writing import format_of, is_standard_output
from ..corpus.streaming import stream_rows
from ..corpus.table import ReadOptions
from .manifest import model_owning
from .model import Classifier


def check_table_target(target: Path | None, inputs: Iterable[Path], overwrite: bool = True) -> None:
    """Raise GraphtextError if writing a table to `target` would fail or destroy something.

    Call it before any work. `inputs` are files, or folders of documents. If `overwrite` is false,
    no existing file may be replaced, unless it is empty.
    """
    if target is None or is_standard_output(target):
        return
    format_of(target)  # raises for a format that cannot be written
    files = (f for path in inputs for f in (text_files(path, []) if path.is_dir() else [path]))
    check_output(target, files, overwrite)
    if folder := model_owning(target):
        raise GraphtextError(
            f"{target} belongs to the model in {folder}, so it is kept. Choose another name."
        )


def check_target(source: Path, target: Path, model: Classifier | None = None) -> None:
    """Check the output file of `predict`. It may replace earlier predictions."""
    # If the source is a folder, the output of an earlier run may be inside it.
    is_rerun = source.is_dir() and "predicted_label" in header_of(target)
    check_table_target(target, [] if is_rerun else [source])
    if model is not None and model.label_column and not is_standard_output(target):
        header = header_of(target)
        training_columns = set(map(name_key, [*model.text_columns, model.label_column]))
        if "predicted_label" not in header and training_columns <= set(map(name_key, header)):
            raise GraphtextError(
                f"{target} holds labelled rows, not predictions, so it is kept. Choose another "
                "name, or delete it first."
            )


def header_of(file: Path) -> list[str]:
    """Return a table's column names, or [] if the file is missing or is not a table."""
    try:
        if not file.is_file():
            return []
        with stream_rows(file, ReadOptions(text=("1",))) as rows:
            return rows.header
    except (GraphtextError, OSError):
        return []
