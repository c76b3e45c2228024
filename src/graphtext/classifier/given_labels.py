"""Reading the estimator's `y`, and returning predictions in the same form."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ..core.errors import GraphtextError
from ..corpus.labels.sets import set_cell
from .inputs import as_pandas, as_text

Shape = Literal["single", "lists", "matrix"]


@dataclass(frozen=True)
class LabelForm:
    """The form in which the caller gave the labels.

    Attributes:
        shape: One label for each text, a list of labels for each text, or an indicator matrix.
        classes: The caller's own values, which may be numbers.
        names: The same classes as strings, which the model uses.
    """

    shape: Shape
    classes: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, shape: Shape, classes: np.ndarray) -> Self:
        return cls(shape, classes, [as_text(value) for value in classes])

    def including(self, others: Iterable[Any]) -> Self:
        """Return the form with the classes `others` added, even if no text has them."""
        new = [value for value in others if value not in set(self.classes)]
        if new and self.shape == "matrix":
            raise GraphtextError(f"The labels have no column {new[0]!r}. Add it, filled with 0.")
        return self.of(self.shape, _classes([*self.classes, *new])[0]) if new else self

    def restore(self, chosen: np.ndarray) -> Any:
        """Turn a boolean array of shape [rows, classes] into labels of this form."""
        if self.shape == "single":
            return self.classes[chosen.argmax(axis=1)]
        if self.shape == "matrix":
            return chosen.astype(int)
        return [self.classes[row].tolist() for row in chosen]


def read_labels(y: Any, count: int) -> tuple[LabelForm, list[str]]:
    """Return the form of `y`, and the `label` column of a corpus of `count` texts."""
    y = _as_table(y)
    columns = y.columns if isinstance(y, pd.DataFrame) else None
    rows = label_rows(y)
    if len(rows) != count:
        raise GraphtextError(
            f"There are {count:,} texts and {len(rows):,} labels. Give one label for each text, or "
            "one list of labels."
        )
    sizes = {len(as_collection(row)) for row in rows if not _is_missing(row)}
    if sizes <= {1}:
        values = [next(iter(as_collection(row)), None) for row in rows]
        classes, names = _classes(values)
        return LabelForm.of("single", classes), ["" if _is_missing(v) else names[v] for v in values]
    if _is_matrix(y, rows, sizes):
        return _read_matrix(rows, columns)
    sets = [None if _is_missing(row) else as_collection(row) for row in rows]
    classes, names = _classes([value for row in sets if row is not None for value in row])
    cells = [
        "" if row is None else set_cell(names[value] for value in row if not _is_missing(value))
        for row in sets
    ]
    return LabelForm.of("lists", classes), cells


def label_rows(y: Any) -> list[Any]:
    """Return each text's label, list of labels, or row of a matrix."""
    y = y.toarray() if issparse(y) else _as_table(y)
    if isinstance(y, str | bytes) or not isinstance(y, Iterable) or getattr(y, "ndim", 1) == 0:
        raise GraphtextError(f"Expected a label for each text as y, but got {y!r:.60}.")
    return list(np.asarray(y) if isinstance(y, pd.DataFrame | np.matrix) else y)


def as_collection(labels: Any) -> Collection[Any]:
    """Return one text's labels as a collection, even if it has a single label."""
    return labels if isinstance(labels, list | tuple | set | frozenset | np.ndarray) else [labels]


def is_unlabelled(labels: Any) -> bool:
    """Return whether one text's label is missing, or every cell of its row. `[]` is a label."""
    values = as_collection(labels)
    return len(values) > 0 and all(map(_is_missing, values))


def _as_table(y: Any) -> Any:
    """Like `as_pandas`, but a list is never a table here."""
    return y if isinstance(y, list) else as_pandas(y)


def _is_missing(value: Any) -> bool:
    return value == "" if isinstance(value, str) else pd.isna(value) is True


def _classes(values: list[Any]) -> tuple[np.ndarray, dict[Any, str]]:
    """Return the sorted classes, and each value's class name.

    Values are compared as Python does: 3 and 3.0 are one class, but 'A' and 'a' are two.
    """
    try:
        distinct = [value for value in dict.fromkeys(values) if not _is_missing(value)]
        classes, indices = np.unique(np.array(distinct), return_inverse=True)
    except (TypeError, ValueError):
        raise GraphtextError(
            "The labels cannot be sorted into classes. Give strings or whole numbers, or a list of "
            "them for each text."
        ) from None
    if classes.dtype.kind == "f" and not all(float(value).is_integer() for value in classes):
        raise GraphtextError(
            "Unknown label type: continuous. A classifier needs classes, such as strings or whole "
            "numbers. If these numbers are classes, pass them as strings."
        )
    names = [as_text(classes[index]) for index in indices]
    return classes, dict(zip(distinct, names, strict=True))


def _is_matrix(y: Any, rows: list[Any], sizes: set[int]) -> bool:
    """As in scikit-learn, equally long lists of only 0 and 1 are a matrix, and not lists of ids."""
    rows = [row for row in rows if not _is_missing(row)]
    if len(sizes) > 1 or sizes == {0} or any(isinstance(row, set | frozenset) for row in rows):
        return False
    values = pd.Series(np.asarray(rows, dtype=object).ravel()).dropna()
    if values.isin([0, 1]).all():
        return True
    if getattr(y, "ndim", 1) > 1:
        raise GraphtextError(
            f"The labels have the shape {y.shape}, and hold other values than 0 and 1. Give one "
            "column of labels, a list of labels for each text, or a 0/1 column for each label."
        )
    return False


def _read_matrix(rows: list[Any], columns: pd.Index | None) -> tuple[LabelForm, list[str]]:
    table = pd.DataFrame([[] if _is_missing(row) else list(row) for row in rows])
    missing = table.isna().to_numpy()
    incomplete = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
    if len(incomplete):
        raise GraphtextError(
            f"Row {incomplete[0]} of the labels is only partly filled. Write 0 where a label does "
            "not apply, or leave the whole row empty."
        )
    form = LabelForm.of("matrix", np.array(list(table.columns if columns is None else columns)))
    names = np.array(form.names, dtype=object)
    if len(set(names) - {""}) < len(names):
        raise GraphtextError("Each column of the labels needs a name of its own. Rename them.")
    ones, is_blank = table.fillna(0).to_numpy(dtype=bool), missing[:, 0]
    if (ones[~is_blank].sum(axis=1) == 1).all():  # one-hot: one class a row
        return form, np.where(is_blank, "", names[ones.argmax(axis=1)]).tolist()
    pairs = zip(ones, is_blank, strict=True)
    return form, ["" if blank else set_cell(names[row]) for row, blank in pairs]
