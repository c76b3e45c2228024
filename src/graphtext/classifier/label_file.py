"""Labels for every row of a file, in bounded memory."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from graphtext.classifier.model import Classifier
from graphtext.core.errors import GraphtextError
from graphtext.core.progress import Progress
from graphtext.core.settings import within
from graphtext.corpus.streaming import RowStream, stream_rows
from graphtext.corpus.table import ReadOptions
from graphtext.corpus.writing import csv_writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PredictSettings:
    model: str | None = None
    input: str | None = None
    output: str | None = None
    top_k: int = within(1, ge=1)
    min_confidence: float = within(0.0, ge=0, le=1)


def label_file(
    model: Classifier,
    source: Path,
    target: Path | None,
    options: ReadOptions,
    top_k: int = 1,
    min_confidence: float = 0.0,
) -> Counter[str]:
    """Write the rows with `predict_table`'s columns added. Return how many have each note."""
    if target is not None:
        check_target(source, target)
    notes: Counter[str] = Counter()
    with stream_rows(source, options, model.text_columns) as rows, csv_writer(target) as writer:
        lines = _labelled(model, rows, top_k, min_confidence)
        writer.writerow(next(lines))
        for line in lines:
            notes[line[-1]] += 1
            writer.writerow(line)
    return notes


def label_rows(
    model: Classifier, rows: RowStream, settings: PredictSettings
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return the table that `label_file` would write, and counts of its rows."""
    header, *lines = _labelled(model, rows, settings.top_k, settings.min_confidence)
    table = pd.DataFrame(lines, columns=header)
    for name in header[len(rows.header) :]:
        if name.startswith("confidence"):
            table[name] = table[name].astype(float)
    withheld, noted = table["predicted_label"] == "", table["prediction_note"] != ""
    return table, {"rows": len(table), "withheld": int(withheld.sum()), "noted": int(noted.sum())}


def check_target(source: Path, target: Path) -> None:
    if target.resolve() == source.resolve():
        raise GraphtextError(f"The output would replace the input, {source}. Choose another name.")
    if target.suffix.lower() in (".xlsx", ".xls", ".parquet", ".jsonl"):
        raise GraphtextError(f"Predictions are written as CSV. Name the output {target.stem}.csv.")


def _labelled(
    model: Classifier, rows: RowStream, top_k: int, min_confidence: float
) -> Iterator[list[str]]:
    """Yield the header, and then each row."""
    added = list(model.predict_table([], top_k, min_confidence).columns)
    yield [f"input_{name}" if name in added else name for name in rows.header] + added
    with Progress("Predicting", None, "rows") as progress:
        for batch in rows:
            table = model.predict_table(batch.texts, top_k, min_confidence)
            yield from (a + b for a, b in zip(batch.cells, as_cells(table), strict=True))
            progress.advance(len(table))
    for note in rows.notes:
        log.info("%s", note)


def as_cells(table: pd.DataFrame) -> list[list[str]]:
    """Return a table's rows as text, with confidences to four places."""
    return table.round(4).astype(str).fillna("").to_numpy().tolist()


def write_table(table: pd.DataFrame, target: Path) -> None:
    with csv_writer(target) as writer:
        writer.writerows([list(table.columns), *as_cells(table)])
