"""Tables of labelled rows: from a model's scores, from the baseline, and for the user."""

from typing import Any

import numpy as np
import pandas as pd

from ..classifier.model import Classifier, notes_on
from ..corpus.output.own_columns import join_other_columns
from ..corpus.splits.folds import folds_of, rows_to_test
from ..corpus.table import TEST, UNLABELLED
from ..models.scores import Scores
from ..models.targets import targets_of
from ..models.tasks import task_from

SHOWN = ["predicted_label", "confidence", "label_confidences", "prediction_note"]


def predict_test_rows(
    scores: Scores, validation: dict[str, Any], texts: pd.DataFrame, labels: pd.DataFrame
) -> pd.DataFrame:
    """Return a line per seed and test row. `label_by_PART` is what each part of a mix says."""
    targets = targets_of(labels)
    held = scores.at(np.intersect1d(targets.monitored, scores.rows))
    scores = scores.at(rows_to_test(labels))
    notes, tables = notes_on(texts["text"].iloc[scores.rows].tolist(), scores.known), []
    for place, seed in enumerate(validation["seeds"]):
        task = task_from(seed.get("task"), scores.classes)
        probabilities = task.probabilities(scores.values[place], seed["temperature"])
        columns = dict(task.columns(probabilities, scores.classes))
        for name, part in scores.parts.items():
            alone = targets.task.fitted(held.parts[name][place], targets.y[held.rows])
            columns[f"label_by_{name}"] = alone.decide(part[place], scores.classes)
        lines = {"seed": seed["seed"], "row": scores.rows, **columns, "prediction_note": notes}
        tables.append(pd.DataFrame(lines))
    return pd.concat(tables, ignore_index=True)


def run_baseline(
    texts: pd.DataFrame, labels: pd.DataFrame, class_weight: str | None
) -> pd.DataFrame:
    """The baseline trains on the validation rows too, once they have chosen any thresholds.

    With no test set, it is cross-validated over the model's own folds.
    """
    test = np.flatnonzero(labels["split"] == TEST)
    parts = [test] if len(test) else folds_of(labels)
    tables = [_baseline_of(rows, texts, labels, class_weight) for rows in parts]
    return pd.concat(tables).sort_values("row", ignore_index=True)


def _baseline_of(
    rows: np.ndarray, texts: pd.DataFrame, labels: pd.DataFrame, class_weight: str | None
) -> pd.DataFrame:
    from ..models.baseline import baseline_labels

    hidden = labels["label"].mask(np.isin(np.arange(len(labels)), rows), "")
    targets, unseen = targets_of(labels.assign(label=hidden)), texts["text"].iloc[rows].tolist()
    predicted = baseline_labels(texts["text"].tolist(), targets, unseen, class_weight)
    return pd.DataFrame({"row": rows, "predicted_label": predicted})


def list_predictions(
    model: Classifier,
    scored: pd.DataFrame,
    texts: pd.DataFrame,
    answers: pd.DataFrame,
    embeddings: np.ndarray | None = None,
) -> pd.DataFrame:
    """Return the test rows as the first seed labelled them, and the rest as `model` does."""
    rows = answers.join(texts)[["origin", "split", "text", "label"]]
    first = scored[scored["seed"] == scored["seed"].min()].set_index("row")
    if "prediction_note" not in first:  # a table that the first release stored
        first["prediction_note"] = model.notes(rows["text"][first.index])
    rows["label"] = rows["label"].map(model.task.shown)
    predicted = [first.filter(SHOWN)]
    if len(waiting := rows["text"][rows["split"] == UNLABELLED]):
        model = model.recalling(texts["text"], embeddings)
        predicted.append(model.predict_table(waiting).set_axis(waiting.index))
    rows = rows.join(pd.concat(predicted), how="inner").sort_index()
    return join_other_columns(rows, answers).reset_index(drop=True)
