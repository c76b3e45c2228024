"""Labels for every row of a file, in bounded memory."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from graphtext.classifier.model import Classifier
from graphtext.classifier.overwriting import check_target
from graphtext.core.progress import Progress
from graphtext.core.settings import within
from graphtext.corpus.own_columns import names_beside
from graphtext.corpus.streaming import Batch, RowStream, stream_rows
from graphtext.corpus.table import ReadOptions
from graphtext.corpus.writing import write_rows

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
        check_target(source, target, model)
    notes: Counter[str] = Counter()

    def counted(table: pd.DataFrame) -> pd.DataFrame:
        notes.update(table["prediction_note"].tolist())
        return table

    with stream_rows(source, options, model.text_columns) as rows:
        write_rows(map(counted, _labelled(model, rows, top_k, min_confidence)), target)
    return notes


def label_rows(
    model: Classifier, rows: RowStream, settings: PredictSettings
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return the table that `label_file` would write, and counts of its rows."""
    tables = _labelled(model, rows, settings.top_k, settings.min_confidence)
    table = pd.concat(tables, ignore_index=True)
    withheld, noted = table["predicted_label"] == "", table["prediction_note"] != ""
    return table, {"rows": len(table), "withheld": int(withheld.sum()), "noted": int(noted.sum())}


def _labelled(
    model: Classifier, rows: RowStream, top_k: int, min_confidence: float
) -> Iterator[pd.DataFrame]:
    """Yield at least one table, so that a file with no rows still has its header."""
    batches = iter(rows)
    with Progress("Predicting", None, "rows") as progress:
        for batch in chain([next(batches, Batch())], batches):
            added = rounded(model.predict_table(batch.texts, top_k, min_confidence))
            header = names_beside(rows.header, list(added.columns))
            yield pd.concat([pd.DataFrame(batch.cells, columns=header, dtype="str"), added], axis=1)
            progress.advance(len(added))
    for note in rows.notes:
        log.info("%s", note)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table with its confidences to four places."""
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float)).round(4)


def as_cells(table: pd.DataFrame) -> list[list[str]]:
    """Return a table's rows as text, with confidences to four places."""
    return rounded(table).astype(str).fillna("").to_numpy().tolist()


def write_table(table: pd.DataFrame, target: Path) -> None:
    write_rows(rounded(table), target)
