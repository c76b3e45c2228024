"""A run's metrics.json: any model's test predictions, scored beside the baseline's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from ..models.results import Fits
from ..models.targets import Targets
from ..models.tasks import SINGLE_LABEL, Task

FORMAT_VERSION = 1
NO_DETAILS: dict[str, Any] = {
    "graph": {},
    **dict.fromkeys(("lstm", "parsing", "vectors", "tuning")),
}


@dataclass(frozen=True)
class TrainingSummary:
    """What a model may say of its training, for the metrics and the report."""

    device: str = "cpu"
    transductive: bool = False
    choices: list[dict[str, float]] = field(default_factory=list)  # what each seed chose
    history: dict[str, list[float]] = field(default_factory=dict)  # the first seed's curves
    details: dict[str, Any] = field(default_factory=dict)  # keys of its own in metrics.json
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, fits: Fits, **fields: Any) -> Self:
        """Summarise a built-in model's `fits`, and set any further `fields`."""
        choices = [fit.choices.made() for fit in fits.seeds]
        return cls(fits.device, choices=choices, history=fits.seeds[0].history, **fields)

    def preview(self) -> list[dict[str, float]]:
        return self.choices


@dataclass(frozen=True)
class Trained:
    """The model that is scored. With `refit`, the one that is saved has seen the test rows too."""

    model: str
    recipe: str
    refit: bool
    targets: Targets
    validation: dict[str, Any]
    training: TrainingSummary


def evaluate(
    trained: Trained,
    predictions: pd.DataFrame,
    baseline: pd.DataFrame,
    answers: pd.DataFrame,
    corpus: dict[str, Any],
) -> dict[str, Any]:
    """The two scores are means over the seeds. Intervals and details are the first seed's."""
    task, training = trained.targets.task, trained.training
    by_seed = [with_answers(lines, answers) for _, lines in predictions.groupby("seed")]
    results = [task.metrics(rows) for rows in by_seed]
    ours, theirs = by_seed[0], with_answers(baseline, answers)
    rival, p_value = task.metrics(theirs), task.p_value(ours, theirs)
    main, names = next(iter(task.headline)), dict.fromkeys((*task.headline, "accuracy"))
    values = {name: [result[name] for result in results] for name in names}
    with_intervals = [*names, *(f"{name}_interval" for name in names)]

    def score_of(part: str) -> float:
        return float(np.mean([task.main_score(r.assign(predicted_label=r[part])) for r in by_seed]))

    return {
        "format_version": FORMAT_VERSION,
        "corpus": corpus["name"],
        "model": trained.model,
        "recipe": trained.recipe,
        "language": corpus.get("language", "en"),
        "setting": "transductive" if training.transductive else "inductive",
        "transductive": training.transductive,
        "split": corpus["split"],
        "refit_on_all": trained.refit,
        "device": training.device,
        "documents": corpus["documents"],
        "baseline": {**{name: rival[name] for name in with_intervals}, "p_value": p_value},
        **NO_DETAILS | training.details,
        "classifiers": {
            part.removeprefix("label_by_"): {main: score_of(part)}
            for part in predictions.filter(like="label_by_")
        },
        "seeds": [
            {
                "seed": seed["seed"],
                **{name: result[name] for name in with_intervals},
                "validation_loss": seed["log_loss"],
                "validation_accuracy": seed["accuracy"],
                **(training.choices[place] if training.choices else {}),
                "temperature": seed["temperature"],
            }
            for place, (seed, result) in enumerate(
                zip(trained.validation["seeds"], results, strict=True)
            )
        ],
        "unseen_labels": unseen_labels(ours["label"], trained.targets.classes, task),
        "notes": corpus["notes"],
        "warnings": corpus.get("warnings", []) + training.warnings,
        **{f"{name}_std": float(np.std(v, ddof=len(v) > 1)) for name, v in values.items()},
        **results[0],
        **{name: float(np.mean(v)) for name, v in values.items()},
    }


def with_answers(predictions: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Join predictions to the true labels, leaving out rows that have none."""
    rows = predictions.join(answers, on="row")
    return rows[rows["label"] != ""]


def unseen_labels(
    truth: pd.Series, known: Sequence[str], task: Task = SINGLE_LABEL
) -> dict[str, int]:
    truth = truth.map(task.names).explode().dropna()
    return {label: int(rows) for label, rows in truth[~truth.isin(known)].value_counts().items()}
