"""A run's metrics.json: any model's test predictions, scored beside the baseline's."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from graphtext.models.results import Fits
from graphtext.models.targets import Targets
from graphtext.models.tensorgcn.tuning import Tuning
from graphtext.reports.summary import no_parser

FORMAT_VERSION = 1
SCORES = ("accuracy", "macro_f1")
WITH_INTERVALS = (*SCORES, "accuracy_interval", "macro_f1_interval")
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


def summarise_training(
    fits: Fits,
    graph: dict[str, Any],
    transductive: bool = False,
    lstm_history: dict[str, Any] | None = None,
    parse_summary: dict[str, Any] | None = None,
    vector_summary: dict[str, Any] | None = None,
    unparsed_language: str | None = None,
    tuning: Tuning | None = None,
) -> TrainingSummary:
    details = {
        "graph": graph,
        "lstm": lstm_history and {"validation_accuracy": max(lstm_history["validation_accuracy"])},
        "parsing": parse_summary,
        "vectors": vector_summary,
        "tuning": tuning and {"chosen": asdict(tuning.chosen), "trials": tuning.lines()},
    }
    choices, history = [fit.choices.made() for fit in fits.seeds], fits.seeds[0].history
    warnings = [no_parser(unparsed_language)] if unparsed_language else []
    return TrainingSummary(fits.device, transductive, choices, history, details, warnings)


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
    rival, p_value = task.metrics(theirs), mcnemar(task.matches(ours), task.matches(theirs))
    values = {name: [result[name] for result in results] for name in SCORES}

    def accuracy_of(part: str) -> float:
        shares = [task.matches(r.assign(predicted_label=r[part])).mean() for r in by_seed]
        return float(np.mean(shares))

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
        "baseline": {**{name: rival[name] for name in WITH_INTERVALS}, "p_value": p_value},
        **NO_DETAILS | training.details,
        "classifiers": {
            part.removeprefix("label_by_"): {"accuracy": accuracy_of(part)}
            for part in predictions.filter(like="label_by_")
        },
        "seeds": [
            {
                "seed": seed["seed"],
                **{name: result[name] for name in WITH_INTERVALS},
                "validation_loss": seed["log_loss"],
                "validation_accuracy": seed["accuracy"],
                **(training.choices[place] if training.choices else {}),
                "temperature": seed["temperature"],
            }
            for place, (seed, result) in enumerate(
                zip(trained.validation["seeds"], results, strict=True)
            )
        ],
        "unseen_labels": unseen_labels(ours["label"], trained.targets.classes),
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


def unseen_labels(truth: pd.Series, known: Sequence[str]) -> dict[str, int]:
    return {label: int(rows) for label, rows in truth[~truth.isin(known)].value_counts().items()}


def mcnemar(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the exact two-sided p-value that two lists of right answers are equally good."""
    wins, losses = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    return float(min(1, 2 * bdtr(min(wins, losses), wins + losses, 0.5)))
