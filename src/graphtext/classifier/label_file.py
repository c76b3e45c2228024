"""Labels for every row of a file, in bounded memory."""

import logging
from collections import Counter
from pathlib import Path

import pandas as pd

from graphtext.classifier.model import Classifier
from graphtext.core.errors import GraphtextError
from graphtext.core.progress import Progress
from graphtext.corpus.streaming import stream_rows
from graphtext.corpus.table import ReadOptions
from graphtext.corpus.writing import csv_writer

log = logging.getLogger(__name__)


def label_file(
    model: Classifier,
    source: Path,
    target: Path | None,
    options: ReadOptions,
    top_k: int = 1,
    min_confidence: float = 0.0,
) -> Counter[str]:
    """Write the rows with `predict_table`'s columns added. Return how many have each note."""
    if target is not None and target.resolve() == source.resolve():
        raise GraphtextError(f"The output would replace the input, {source}. Choose another name.")
    if target is not None and target.suffix.lower() in (".xlsx", ".xls", ".parquet", ".jsonl"):
        raise GraphtextError(f"Predictions are written as CSV. Name the output {target.stem}.csv.")
    added = list(model.predict_table([], top_k, min_confidence).columns)
    notes: Counter[str] = Counter()
    with (
        stream_rows(source, options, model.text_columns) as rows,
        csv_writer(target) as writer,
        Progress("Predicting", None, "rows") as progress,
    ):
        writer.writerow(
            [f"input_{name}" if name in added else name for name in rows.header] + added
        )
        for batch in rows:
            table = model.predict_table(batch.texts, top_k, min_confidence)
            notes.update(table["prediction_note"].tolist())
            writer.writerows(a + b for a, b in zip(batch.cells, as_cells(table), strict=True))
            progress.advance(len(table))
    for note in rows.notes:
        log.info("%s", note)
    return notes


def as_cells(table: pd.DataFrame) -> list[list[str]]:
    """Return a table's rows as text, with confidences to four places."""
    return table.round(4).astype(str).fillna("").to_numpy().tolist()


def write_table(table: pd.DataFrame, target: Path) -> None:
    with csv_writer(target) as writer:
        writer.writerows([list(table.columns), *as_cells(table)])
