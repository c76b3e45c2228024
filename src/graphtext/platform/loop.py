"""The labelling loop in Python: `suggest`, `add_labels`, `audit` and `compare`.

`data` is whatever `graphtext train` takes, or a DataFrame or a dict of columns. `labels` are files
or DataFrames of labels, as for `--labels`. `options` are the command's, such as `text="Body"`,
`label="Queue"`, `test=`, `language=`, `encoder=`, and `params={"device": "cpu"}`.
"""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from ..classifier.folder import load
from ..classifier.model import Classifier
from ..core.errors import GraphtextError
from ..corpus.labels.files import LabelSource
from .project import import_kedro_quietly

if TYPE_CHECKING:
    from ..labelling.comparison import Comparison
    from .workspace import Workspace

Labels: TypeAlias = LabelSource | list[LabelSource] | tuple[LabelSource, ...]
Model = Classifier | str | PathLike[str]


def suggest(data: Any, n: int = 100, *, labels: Labels = (), **options: Any) -> pd.DataFrame:
    """Return the `n` unlabelled rows most worth labelling, the most useful first.

    Each has its `row` number, its own columns with the label empty, and a `suggested_label`.
    """
    if not pd.api.types.is_integer(n) or n < 1:
        raise GraphtextError(f"n={n!r} is not valid. Ask for a whole number of rows, from 1.")
    space = open_workspace(data, labels, options, wants_unlabelled=True)
    return space.as_given(space.suggest(n))


def audit(data: Any, *, labels: Labels = (), **options: Any) -> pd.DataFrame:
    """Return every labelled row, judged by a model that did not see it, most doubtful first."""
    space = open_workspace(data, labels, options)
    return space.as_given(space.audit())


def add_labels(data: Any, labels: Labels, **options: Any) -> pd.DataFrame:
    """Return the table with `labels` written in, as `graphtext train --labels` reads it.

    A row that still has no label gets a missing value. Rows that match none are logged.
    """
    return open_workspace(data, labels, options).filled()


def compare(a: Model, b: Model, data: Any, *, labels: Labels = (), **options: Any) -> "Comparison":
    """Score two models on the same labelled rows. Each is a folder, or loaded, or an estimator."""
    from ..labelling.comparison import task_option

    first, second = _named(a, "A"), _named(b, "B")
    space = open_workspace(data, labels, options | task_option(first, second))
    found = space.compare(first, second)
    return replace(found, rows=space.as_given(found.rows))


def open_workspace(
    data: Any, labels: Labels, options: dict[str, Any], wants_unlabelled: bool = False
) -> "Workspace":
    import_kedro_quietly()
    from .workspace import Workspace

    return Workspace(
        data, labels if isinstance(labels, list | tuple) else [labels], options, wants_unlabelled
    )


def _named(model: Any, side: str) -> tuple[str, Classifier]:
    if isinstance(model, str | PathLike):
        return str(model), load(model)
    if isinstance(fitted := getattr(model, "model_", model), Classifier):
        return f"the {'first' if side == 'A' else 'second'} model", fitted
    raise GraphtextError(
        f"Model {side} is a {type(model).__name__}. Give a model's folder, what graphtext.load "
        "returned, or a fitted GraphTextClassifier."
    )
