"""Predicting a label for every row of a file, one batch at a time."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import GraphtextError
from ..core.progress import Progress
from ..core.settings import within
from ..corpus.output.own_columns import prefix_clashing_names
from ..corpus.output.writing import write_rows
from ..corpus.streaming import Batch, RowStream, stream_files
from ..corpus.table import ReadOptions
from ..relations.links import Links
from ..relations.reading import read_links
from .model import Classifier
from .overwriting import check_target
from .rows import NO_LINKS, rows_of, takes_links
from .withholding import count_withheld

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PredictSettings:
    """The `predict` parameters: four locations, and the options of `Classifier.predict_table`."""

    model: str | None = None
    input: str | None = None
    output: str | None = None
    links: str | None = None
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
    settings: PredictSettings,
) -> Counter[str]:
    """Write the rows of `source` to `target`, with the columns of `predict_table` added.

    A `target` of None is standard output. Return how many rows have each `prediction_note`.
    """
    if target is not None:
        others = filter(None, (*options.more_files, settings.links))
        for path in (source, *(Path(name).expanduser() for name in others)):
            check_target(path, target, model)
    links = links_for(model, settings.links, options.encoding)
    model = with_id_column(model, options.id)
    notes: Counter[str] = Counter()

    def counted(table: pd.DataFrame) -> pd.DataFrame:
        notes.update(table["prediction_note"].tolist())
        return table

    with stream_files(source, options, model.text_columns) as rows:
        write_rows(map(counted, _labelled_batches(model, rows, settings, links)), target)
    return notes


def label_rows(
    model: Classifier, rows: RowStream, settings: PredictSettings, links: Links | None = None
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return the table that `label_file` would write, and counts of its rows."""
    table = pd.concat(_labelled_batches(model, rows, settings, links), ignore_index=True)
    notes = Counter(table["prediction_note"])
    withheld = count_withheld(notes, settings.precision is not None, settings.reject_unknown)
    return table, {"rows": len(table), "withheld": withheld, "noted": len(table) - notes[""]}


def links_for(model: Classifier, source: Any, encoding: str | None) -> Links | None:
    """Read the links of the rows to label, if there is a `source`. See `read_links`."""
    if source is None:
        return None
    if not takes_links(model.relations):
        raise GraphtextError(NO_LINKS)
    return read_links(source, encoding)


def with_id_column(model: Classifier, name: str | None) -> Classifier:
    """Return a model that reads new rows' ids from the column `name`, if one is given."""
    if not (name and model.relations and model.relations.id_column):
        return model
    return replace(model, relations=replace(model.relations, id_column=name))


def _labelled_batches(
    model: Classifier, rows: RowStream, settings: PredictSettings, links: Links | None
) -> Iterator[pd.DataFrame]:
    """Yield a table for each batch. A file with no rows gives one empty table, for its header.

    Any row may be linked to any other, so with `links` the whole file is one batch.
    """
    if settings.precision is not None and (route := model.route(settings.precision)).promised:
        log.info("%s", route)  # `route` itself warns about a precision that is not promised
    batches, notes = iter(rows), dict[str, None]()
    if links:
        documents = list(rows.documents)
        batches = iter([Batch([cells for cells, _ in documents], [text for _, text in documents])])
    with Progress("Predicting", None, "rows") as progress:
        for batch in chain([next(batches, Batch())], batches):
            related = rows_of(model.relations, batch.texts, rows.header, batch.column, links)
            if model.relations and batch.texts:
                model.relations.require_match(related)
            added = model.predict_table(
                related,
                settings.top_k,
                settings.min_confidence,
                precision=settings.precision,
                reject_unknown=settings.reject_unknown,
                probabilities=settings.probabilities,
            )
            notes |= dict.fromkeys(related.notes)
            header = prefix_clashing_names(rows.header, list(added.columns))
            original = pd.DataFrame(batch.cells, columns=header, dtype="str")
            yield pd.concat([original, _rounded(added)], axis=1)
            progress.advance(len(added))
    for note in rows.notes:
        log.info("%s", note)
    for note in notes:
        log.warning("%s", note)


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Round to four decimals. float32 is widened first, or it would print with extra digits."""
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float)).round(4)


def write_table(table: pd.DataFrame, target: Path) -> None:
    """Write a table of predictions, rounded, in the format of `target`'s extension."""
    write_rows(_rounded(table), target)
