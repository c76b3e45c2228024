"""The labelling commands in Python: `discover`, `suggest`, `add_labels`, `audit` and `compare`."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from ..classifier.folder import load
from ..classifier.model import Classifier
from ..core.errors import GraphtextError
from ..corpus.labels.files import LabelSource
from ..themes.settings import MAX_THEMES
from .project import import_kedro_quietly

if TYPE_CHECKING:
    from ..labelling.comparison import Comparison
    from ..themes.table import Discovery
    from .workspace import Workspace

Labels: TypeAlias = LabelSource | list[LabelSource] | tuple[LabelSource, ...]
Model = Classifier | str | PathLike[str]


def discover(
    data: Any, n: int | None = None, *, against: Any = None, **options: Any
) -> "Discovery":
    """Give every text a theme. No label is needed or read.

    Args:
        data: A path to anything that `graphtext train` reads, a list of `Path` objects, a
            DataFrame, a dict of columns or a list of texts.
        n: How many fine themes to find. By default it follows the number of texts.
        against: Earlier texts, in any of those forms. The summary then has the `changes`.
        **options: The command's flags, such as `text="Body"`, `language="de"` or `encoder="none"`.

    Returns:
        A `Discovery`, with the `rows` and a `summary` of the themes.

    Raises:
        GraphtextError: If `data` cannot be read, or has fewer different texts than `n`.

    Examples:
        ```python
        found = graphtext.discover("new.csv", against="tickets.csv")
        print(found.summary["changes"])
        ```
    """
    if n is not None and not (pd.api.types.is_integer(n) and 1 <= n <= MAX_THEMES):
        raise GraphtextError(f"n={n!r} is not valid. Ask for 1 to {MAX_THEMES:,} themes.")
    old = None if against is None else open_workspace(against, (), options | {"more_files": ()})
    return open_workspace(data, (), options).discover(n, old)


def suggest(data: Any, n: int = 100, *, labels: Labels = (), **options: Any) -> pd.DataFrame:
    """Choose the unlabelled rows that are most worth labelling.

    Args:
        data: A path to anything that `graphtext train` reads, a DataFrame, a dict of columns or a
            list of texts. It needs no labels.
        n: How many rows to return. There may be fewer, because near-copies are left out.
        labels: The labels from earlier rounds, as for `--labels`: a file or a DataFrame, or a list
            of them. A later one overrides an earlier one.
        **options: The command's flags, such as `text="Body"`, `label="Queue"`, `language="de"` or
            `encoder="none"`. Other parameters go in a dict, as in `params={"seed": 1}`.

    Returns:
        The rows, most useful first, with a DataFrame's index kept. The columns are `row`, your own
        columns with the label missing, `suggested_label` and `suggested_confidence`, which are
        empty until two classes have labels, and `chosen_by`. Keep that last column: it marks the
        rows drawn at `random`, on which the model will be scored.

    Raises:
        GraphtextError: If `data` cannot be read, or has no unlabelled row.

    Examples:
        ```python
        batch = graphtext.suggest("tickets.csv", 50)
        batch.to_csv("round1.csv", index=False, encoding="utf-8-sig")
        # Fill in the label column of round1.csv. Then ask for more:
        batch = graphtext.suggest("tickets.csv", 50, labels="round1.csv")
        ```
    """
    if not pd.api.types.is_integer(n) or n < 1:
        raise GraphtextError(f"n={n!r} is not valid. Ask for a whole number of rows, 1 or more.")
    workspace = open_workspace(data, labels, options, wants_unlabelled=True)
    return workspace.for_python(workspace.suggest(n))


def audit(data: Any, *, labels: Labels = (), **options: Any) -> pd.DataFrame:
    """Find labels that may be wrong, by predicting each row with a model that did not see it.

    Args:
        data: A path to anything that `graphtext train` reads, a DataFrame or a dict of columns.
        labels: Labels to add or correct first, as for `--labels`: a file or a DataFrame, or a list
            of them. A later one overrides an earlier one.
        **options: The command's flags, such as `text="Body"`, `label="Queue"` or `encoder="none"`.
            Other parameters go in a dict, as in `params={"device": "cpu"}`.

    Returns:
        Every labelled row, most doubtful first, with a DataFrame's index kept. After `row` and your
        own columns come that model's `suggested_label` and `suggested_confidence`, whether your
        label is `disputed`, the `doubt` from about 0 to 1, `similar_rows` that are labelled
        otherwise, the `similar_text` of the nearest, and an `audit_note` on any row that would
        be doubted even with the right label.

    Raises:
        GraphtextError: If `data` cannot be read, or has too few labels to check.

    Examples:
        ```python
        doubts = graphtext.audit("tickets.csv", labels=["round1.csv", "round2.csv"])
        print(doubts[doubts["disputed"]].head(10))
        ```
    """
    workspace = open_workspace(data, labels, options)
    return workspace.for_python(workspace.audit())


def add_labels(data: Any, labels: Labels, **options: Any) -> pd.DataFrame:
    """Merge files of labels into a table, as `graphtext train --labels` does.

    Args:
        data: A path to anything that `graphtext train` reads, a DataFrame, a dict of columns or a
            list of texts. It is not changed.
        labels: A file or a DataFrame of labels, or a list of them. Their rows are matched by `row`,
            by text or by an id column. A later one overrides an earlier one, and all override
            `data`. Rows that match nothing are left out, with a warning.
        **options: The flags for reading `data`, such as `text="Body"` or `label="Queue"`.

    Returns:
        The table with the labels filled in, and a missing value where a row still has none. A
        DataFrame keeps its index, columns and types. A file's table starts with a `row` column.

    Examples:
        ```python
        labelled = graphtext.add_labels("tickets.csv", ["round1.csv", "round2.csv"])
        print(labelled["label"].value_counts(dropna=False))
        ```
    """
    return open_workspace(data, labels, options).labelled_table()


def compare(a: Model, b: Model, data: Any, *, labels: Labels = (), **options: Any) -> "Comparison":
    """Score two models on the same labelled rows, and test whether they differ.

    The test is McNemar's exact test of accuracy or, for multi-label models, a permutation test of
    micro F1. If `data` marks some rows as test rows, only those are compared.

    Args:
        a: A model's folder, a model from `graphtext.load`, or a fitted `GraphTextClassifier`.
        b: The model to compare with it, in any of those forms.
        data: Labelled rows that neither model was trained on: a path to anything that
            `graphtext train` reads, a DataFrame or a dict of columns.
        labels: Labels to add or correct first, as for `--labels`.
        **options: The flags for reading `data`, such as `text="Body"` or `label="Queue"`.

    Returns:
        A `Comparison`, in which every difference is B's score minus A's.

    Raises:
        GraphtextError: If only one model is multi-label, or neither knows any label of `data`.

    Examples:
        ```python
        comparison = graphtext.compare("first", "second", "checked.csv")
        print(comparison)
        print(comparison.summary["p_value"])
        ```
    """
    from ..labelling.comparison import NamedModel, shared_task

    first = NamedModel(*_name_and_model(a, "the first model"))
    second = NamedModel(*_name_and_model(b, "the second model"))
    workspace = open_workspace(data, labels, options | {"task": shared_task(first, second)})
    comparison = workspace.compare(first, second)
    return replace(comparison, rows=workspace.for_python(comparison.rows))


def open_workspace(
    data: Any, labels: Labels, options: dict[str, Any], wants_unlabelled: bool = False
) -> "Workspace":
    """Create a `Workspace`, importing Kedro only now and without its start-up messages."""
    import_kedro_quietly()
    from .workspace import Workspace

    sources = labels if isinstance(labels, list | tuple) else [labels]
    return Workspace(data, sources, options, wants_unlabelled)


def _name_and_model(model: Any, default_name: str) -> tuple[str, Classifier]:
    if isinstance(model, str | PathLike):
        return str(model), load(model)
    if isinstance(fitted := getattr(model, "model_", model), Classifier):
        return default_name, fitted
    raise GraphtextError(
        f"{default_name.capitalize()} is a {type(model).__name__}, which cannot be compared. Give "
        "a model's folder, a model from graphtext.load, or a fitted GraphTextClassifier."
    )
