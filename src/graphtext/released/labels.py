"""Released functions that knew of one label a row, in one column."""

import re
from collections.abc import Sequence

from graphtext.core.errors import GraphtextError
from graphtext.corpus.cells import quoted
from graphtext.corpus.columns import Columns
from graphtext.corpus.label_cells import read_labels
from graphtext.corpus.label_sets import names_by_row
from graphtext.corpus.reading import Source, matching_columns, text_and_labels
from graphtext.corpus.table import ReadOptions

LIST_SEPARATOR = re.compile(r"[,;|\n，；、]")


def check_single_labels(labels: Sequence[str], origins: Sequence[str]) -> None:
    for row, names in enumerate(names_by_row(read_labels(labels, origins)[0])):
        if len(names) > 1:
            raise GraphtextError(
                f"{origins[row]} has the list of labels {quoted(labels[row])}, so the data is "
                "multi-label. Keep one label in each row."
            )


def text_and_label(
    columns: Columns,
    options: ReadOptions,
    taken: list[int | None],
    notes: list[str],
    training: Source | None,
) -> tuple[list[int], int]:
    text, labels = text_and_labels(columns, options, taken, notes, training)
    return text, labels[0] if len(labels) == 1 else columns.label([*taken, *text])


def columns_like(training: Source, columns: Columns) -> tuple[list[int], int | None]:
    text, labels = matching_columns(training, columns)
    return text, next(iter(labels), None)
