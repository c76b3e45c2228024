"""Builds a run's metrics.json from the test predictions of any model and of the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from ..corpus.cells import counted
from ..corpus.table import BY_FOLDS, SEEN
from ..models.out_of_fold import with_wider_intervals
from ..models.results import Fits
from ..models.scores import WITHOUT
from ..models.targets import targets_of
from ..models.tasks import Task
from .relations import with_gains

FORMAT_VERSION = 1
# Every metrics.json has these keys. A model fills in those that apply to it.
DEFAULT_DETAILS: dict[str, Any] = {
    "graph": {},
    "lstm": None,
    "parsing": None,
    "vectors": None,
    "tuning": None,
}


@dataclass(frozen=True)
class TrainingSummary:
    """Facts about a model's training, for the metrics and the report. All are optional."""

    device: str = "cpu"
    transductive: bool = False
    choices: list[dict[str, float]] = field(default_factory=list)  # hyperparameters, by seed
    history: dict[str, list[float]] = field(default_factory=dict)  # the first seed's curves
    details: dict[str, Any] = field(default_factory=dict)  # extra keys for metrics.json
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, fits: Fits, **fields: Any) -> Self:
        """Summarise a built-in model's `fits`, and set any further `fields`."""
        choices = [fit.choices.as_dict() for fit in fits.seeds]
        return cls(fits.device, choices=choices, history=fits.seeds[0].history, **fields)

    @property
    def chosen_epoch(self) -> float | None:
        return self.choices[0].get("epochs") if self.choices else None

    def preview(self) -> list[dict[str, float]]:
        return self.choices


def score_model(
    predictions: pd.DataFrame,
    baseline: pd.DataFrame,
    answers: pd.DataFrame,
    corpus: dict[str, Any],
    labels: pd.DataFrame,
    validation: dict[str, Any],
    recipe: str,
    training: TrainingSummary | None = None,
    relations: dict[str, Any] | None = None,
    *,
    model: str,
    refit: bool,
) -> dict[str, Any]:
    """Return the contents of metrics.json.

    The main scores are means over the seeds. The intervals, the per-class scores and the test
    against the baseline are the first seed's. `refit` says that the saved model, unlike the
    scored one, was also trained on the test rows.
    """
    training, targets = training or TrainingSummary(), targets_of(labels)
    task = targets.task
    rows_by_seed = [with_answers(rows, answers) for _, rows in predictions.groupby("seed")]
    results = [task.metrics(rows) for rows in rows_by_seed]
    baseline_rows = with_answers(baseline, answers)
    baseline_result = task.metrics(baseline_rows)
    if corpus["split"] == BY_FOLDS:
        baseline_result, *results = map(with_wider_intervals, (baseline_result, *results))

    main_metric, _ = task.headline
    names = list(dict.fromkeys((*task.headline, "accuracy")))
    with_intervals = [*names, *(f"{name}_interval" for name in names)]
    by_seed = {name: [result[name] for result in results] for name in names}

    optional = {}
    warnings: list[str] = []
    if corpus["documents"].get(SEEN):
        first_seed = predictions[predictions["seed"] == predictions["seed"].min()]
        rows = first_seed.join(answers, on="row").query("label != ''")
        optional["trained_on"], warnings = training_overlap(rows, rows["split"] == SEEN, task)
    if relations:
        optional["relations"] = with_gains(relations, rows_by_seed, task, corpus["split"])
        warnings += relations["warnings"]

    def mean_score(column: str) -> float:
        tables = (rows.assign(predicted_label=rows[column]) for rows in rows_by_seed)
        return float(np.mean([task.main_score(table) for table in tables]))

    return {
        "format_version": FORMAT_VERSION,
        "corpus": corpus["name"],
        "model": model,
        "recipe": recipe,
        "language": corpus.get("language", "en"),
        "setting": "transductive" if training.transductive else "inductive",
        "transductive": training.transductive,
        "split": corpus["split"],
        "refit_on_all": refit,
        "device": training.device,
        "documents": corpus["documents"],
        "baseline": {
            **{name: baseline_result[name] for name in with_intervals},
            "p_value": task.p_value(rows_by_seed[0], baseline_rows),
        },
        **DEFAULT_DETAILS | training.details,
        "classifiers": {
            column.removeprefix("label_by_"): {main_metric: mean_score(column)}
            for column in predictions.filter(like="label_by_")
            if not column.startswith(f"label_by_{WITHOUT}")
        },
        "seeds": [
            {
                "seed": seed["seed"],
                **{name: result[name] for name in with_intervals},
                "validation_loss": seed["log_loss"],
                **(training.choices[index] if training.choices else {}),
                **({} if validation["held_out"] else {"validation_loss": None}),
                "validation_accuracy": seed["accuracy"],
                "temperature": seed["temperature"],
            }
            for index, (seed, result) in enumerate(zip(validation["seeds"], results, strict=True))
        ],
        "unseen_labels": unseen_labels(rows_by_seed[0]["label"], targets.classes, task),
        "notes": corpus["notes"],
        "warnings": warnings + corpus.get("warnings", []) + training.warnings,
        **optional,
        **{f"{name}_std": float(np.std(v, ddof=len(v) > 1)) for name, v in by_seed.items()},
        **results[0],
        **{name: float(np.mean(values)) for name, values in by_seed.items()},
    }


def with_answers(predictions: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Join predictions to the true labels, leaving out rows that have none or were trained on."""
    rows = predictions.join(answers, on="row")
    return rows[(rows["label"] != "") & (rows["split"] != SEEN)]


def training_overlap(
    rows: pd.DataFrame, is_seen: pd.Series, task: Task
) -> tuple[dict[str, Any], list[str]]:
    """Return the metrics' `trained_on` and its warning, when some of `rows` are not scored."""
    seen, correct = int(is_seen.sum()), task.matches(rows)
    (metric, title), *_ = task.headline.items()
    with_them = task.main_score(rows)
    overlap = {
        "rows": seen,
        "other_rows": len(rows) - seen,
        "other_accuracy": float(correct[~is_seen.to_numpy()].mean()),
        f"all_rows_{metric}": with_them,
    }
    warning = (
        f"The score leaves out {seen:,} of the {counted(len(rows), 'row')}, as the model was "
        f"trained on their texts or on near-copies. With them, {title} would be {with_them:.2%}."
    )
    return overlap, [warning]


def unseen_labels(true_labels: pd.Series, known: Sequence[str], task: Task) -> dict[str, int]:
    """Count the rows of each label that is not among the `known` ones."""
    names = true_labels.map(task.names).explode().dropna()
    return {label: int(rows) for label, rows in names[~names.isin(known)].value_counts().items()}
