"""Tables of predictions: the model's and the baseline's on the test rows, and predictions.csv."""

from typing import Any

import numpy as np
import pandas as pd

from ..classifier.model import Classifier
from ..classifier.rows import rows_in
from ..classifier.scored import prediction_notes
from ..classifier.withholding import note_cuts
from ..corpus.output.own_columns import join_other_columns, stored_columns
from ..corpus.splits.folds import folds_of, rows_to_test
from ..corpus.table import FOLD, TEST, UNLABELLED
from ..models.out_of_fold import predict_out_of_fold
from ..models.scores import TEXT_ALONE, WITHOUT, Scores
from ..models.targets import targets_of
from ..models.tasks import Task, task_from
from ..text.tokens import Cleaning

PREDICTION_COLUMNS = ["predicted_label", "confidence", "label_confidences", "prediction_note"]


def predict_test_rows(
    scores: Scores, validation: dict[str, Any], texts: pd.DataFrame, labels: pd.DataFrame
) -> pd.DataFrame:
    """Return a prediction for each seed and test row.

    For a model that mixes several classifiers, `label_by_NAME` has the prediction of each alone.
    """
    targets = targets_of(labels)
    held_out = scores.at(np.intersect1d(targets.monitored, scores.rows))
    scores = scores.at(rows_to_test(labels))
    notes = prediction_notes(texts["text"].iloc[scores.rows].tolist(), scores.known)
    y, tables = targets.y[held_out.rows], []

    def predict(task: Task, values: np.ndarray, temperature: float) -> pd.DataFrame:
        if np.array_equal(scores.rows, held_out.rows):  # no test set: these rows fitted `task`
            folds = labels[FOLD].to_numpy()[scores.rows]
            return predict_out_of_fold(task, temperature, values, y, folds, scores.classes)
        return task.columns(task.probabilities(values, temperature), scores.classes)

    for index, seed in enumerate(validation["seeds"]):
        task = task_from(seed.get("task"), scores.classes)
        columns = dict(predict(task, scores.values[index], seed["temperature"]))
        for name, part in scores.parts.items():
            is_calibrated = name.startswith((TEXT_ALONE, WITHOUT))
            part_task = (
                task if is_calibrated else targets.task.fitted(held_out.parts[name][index], y)
            )
            columns[f"label_by_{name}"] = predict(part_task, part[index], 1)["predicted_label"]
        table = {"seed": seed["seed"], "row": scores.rows, **columns, "prediction_note": notes}
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def run_baseline(
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    class_weight: str | None,
    cleaning: Cleaning = "unicode",
) -> pd.DataFrame:
    """Return the baseline's predictions for the test rows.

    It uses the validation rows to choose any thresholds, and then trains on them too. With no test
    set, it is cross-validated on the same folds as the model.
    """
    test = np.flatnonzero(labels["split"] == TEST)
    parts = [test] if len(test) else folds_of(labels)
    tables = [_predict_held_out(rows, texts, labels, class_weight, cleaning) for rows in parts]
    return pd.concat(tables).sort_values("row", ignore_index=True)


def _predict_held_out(
    rows: np.ndarray,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    class_weight: str | None,
    cleaning: Cleaning,
) -> pd.DataFrame:
    """Train the baseline without the labels of `rows`, and predict those rows."""
    from ..models.baseline import baseline_labels

    other_labels = labels["label"].mask(np.isin(np.arange(len(labels)), rows), "")
    targets = targets_of(labels.assign(label=other_labels))
    unseen = texts["text"].iloc[rows].tolist()
    predicted = baseline_labels(texts["text"].tolist(), targets, unseen, class_weight, cleaning)
    return pd.DataFrame({"row": rows, "predicted_label": predicted})


def list_predictions(
    model: Classifier,
    test_predictions: pd.DataFrame,
    texts: pd.DataFrame,
    answers: pd.DataFrame,
    embeddings: np.ndarray | None = None,
) -> pd.DataFrame:
    """Return the first seed's predictions for the test rows, and `model`'s for unlabelled rows."""
    rows = answers.join(texts)[["origin", "split", "text", "label"]]
    seeds = test_predictions["seed"]
    first_seed = test_predictions[seeds == seeds.min()].set_index("row")
    if "prediction_note" not in first_seed:  # version 0.1.0 stored no such column
        first_seed["prediction_note"] = model.notes(rows["text"][first_seed.index])
    is_cut = model.cuts(rows["text"][first_seed.index].tolist())
    first_seed["prediction_note"] = note_cuts(first_seed["prediction_note"].tolist(), is_cut)
    rows["label"] = rows["label"].map(model.task.shown)
    predicted = [first_seed.filter(PREDICTION_COLUMNS)]
    unlabelled = rows["text"][rows["split"] == UNLABELLED]
    if len(unlabelled):
        model = model.with_cached_embeddings(texts["text"], embeddings)
        related = rows_in(
            model.relations, unlabelled, stored_columns(answers).loc[unlabelled.index]
        )
        predicted.append(model.predict_table(related).set_axis(unlabelled.index))
    rows = rows.join(pd.concat(predicted), how="inner").sort_index()
    return join_other_columns(rows, answers).reset_index(drop=True)
