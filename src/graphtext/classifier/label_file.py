"""Labels for every row of a file, in bounded memory."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.progress import Progress
from ..core.settings import within
from ..corpus.output.own_columns import names_beside
from ..corpus.output.writing import write_rows
from ..corpus.streaming import Batch, RowStream, stream_rows
from ..corpus.table import ReadOptions
from .model import Classifier
from .overwriting import check_target
from .withholding import count_withheld

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PredictSettings:
    model: str | None = None
    input: str | None = None
    output: str | None = None
    top_k: int = within(1, ge=1)
    min_confidence: float = within(0.0, ge=0, le=1)
    precision: float | None = within(None, gt=0, lt=1)
    reject_unknown: bool = False
    probabilities: bool = False


def label_file(
    model: Classifier,
    source: Path,
    target: Path | None,
    options: ReadOptions,
    top_k: int = 1,
    min_confidence: float = 0.0,
    **more: Any,
) -> Counter[str]:
    """Write the rows with `predict_table`'s columns added, to which `more` goes too.

    Return how many have each note.
    """
    settings = PredictSettings(top_k=top_k, min_confidence=min_confidence, **more)
    if target is not None:
        check_target(source, target, model)
    notes: Counter[str] = Counter()

    def counted(table: pd.DataFrame) -> pd.DataFrame:
        notes.update(table["prediction_note"].tolist())
        return table

    with stream_rows(source, options, model.text_columns) as rows:
        write_rows(map(counted, _labelled(model, rows, settings)), target)
    return notes


def label_rows(
    model: Classifier, rows: RowStream, settings: PredictSettings
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return the table that `label_file` would write, and counts of its rows."""
    table = pd.concat(_labelled(model, rows, settings), ignore_index=True)
    notes, routed = Counter(table["prediction_note"]), settings.precision is not None
    withheld = count_withheld(notes, routed, settings.reject_unknown)
    return table, {"rows": len(table), "withheld": withheld, "noted": len(table) - notes[""]}


def _labelled(
    model: Classifier, rows: RowStream, settings: PredictSettings
) -> Iterator[pd.DataFrame]:
    """Yield at least one table, so that a file with no rows still has its header."""
    asked = {k: v for k, v in vars(settings).items() if k not in ("model", "input", "output")}
    if settings.precision is not None and (route := model.route(settings.precision)).promised:
        log.info("%s", route)  # and otherwise it has warned
    batches = iter(rows)
    with Progress("Predicting", None, "rows") as progress:
        for batch in chain([next(batches, Batch())], batches):
            added = rounded(model.predict_table(batch.texts, **asked))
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
