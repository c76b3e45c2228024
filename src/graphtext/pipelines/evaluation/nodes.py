from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from graphtext.classifier.words import WordClassifier
from graphtext.corpus.table import TEST
from graphtext.models.calibration import prediction_lines, probabilities
from graphtext.models.results import Fits
from graphtext.models.tensorgcn.tuning import Tuning
from graphtext.reports.evaluation import unseen_labels
from graphtext.reports.metrics import FORMAT_VERSION, mcnemar, score, score_predictions
from graphtext.reports.summary import no_parser
from graphtext.text.vocabulary import Tokens

SCORES = ("accuracy", "macro_f1")
WITH_INTERVALS = (*SCORES, "accuracy_interval", "macro_f1_interval")


def predict_test_rows(
    fits: Fits, tokens: Tokens, texts: pd.DataFrame, labels: pd.DataFrame, transductive: bool
) -> pd.DataFrame:
    """Return a line per seed and test row."""
    rows = np.flatnonzero(labels["split"] == TEST)
    by_seed = score_test_rows(fits, tokens, texts, rows, transductive)
    tables = []
    for fit, scores in zip(fits.seeds, by_seed, strict=True):
        chances = probabilities(scores, fit.choices.temperature)
        tables.append(prediction_lines(fit.seed, rows, chances, fits.classes))
    return pd.concat(tables, ignore_index=True)


def score_test_rows(
    fits: Fits, tokens: Tokens, texts: pd.DataFrame, rows: np.ndarray, transductive: bool
) -> Iterator[np.ndarray]:
    """Yield each seed's scores: from the graph, or else as for any new text."""
    for fit in fits.seeds:
        assert fit.scorer is not None
        assert fit.scores is not None
        if transductive:
            yield fit.scores[tokens.documents_of(rows)]
        else:
            yield WordClassifier(
                labels=fits.classes,
                temperature=fit.choices.temperature,
                words=tokens.words,
                cleaning=tokens.cleaning,
                scorer=fit.scorer,
            ).decision_function(texts["text"].iloc[rows])


def run_baseline(
    texts: pd.DataFrame, labels: pd.DataFrame, class_weight: str | None
) -> pd.DataFrame:
    """The baseline has nothing to choose, so it trains on the validation rows too."""
    from graphtext.models.baseline import predict_with_baseline

    known, rows = labels["label"] != "", np.flatnonzero(labels["split"] == TEST)
    predicted = predict_with_baseline(
        texts["text"][known].tolist(),
        labels["label"][known].tolist(),
        texts["text"].iloc[rows].tolist(),
        class_weight,
    )
    return pd.DataFrame({"row": rows, "predicted_label": predicted})


def evaluate(
    predictions: pd.DataFrame,
    baseline: pd.DataFrame,
    answers: pd.DataFrame,
    fits: Fits,
    corpus: dict[str, Any],
    graph: dict[str, Any],
    recipe: str,
    transductive: bool = False,
    refit_on_all: bool = False,
    lstm_history: dict[str, list[float]] | None = None,
    parse_summary: dict[str, Any] | None = None,
    vector_summary: dict[str, Any] | None = None,
    unparsed_language: str | None = None,
    tuning: Tuning | None = None,
) -> dict[str, Any]:
    """The two scores are means over the seeds. Intervals and details are the first seed's."""
    by_seed = [with_answers(lines, answers) for _, lines in predictions.groupby("seed")]
    results = [score_predictions(rows) for rows in by_seed]
    ours, theirs = by_seed[0], with_answers(baseline, answers)
    rival = score(theirs["label"].tolist(), theirs["predicted_label"].tolist())
    right = ((rows["label"] == rows["predicted_label"]).to_numpy() for rows in (ours, theirs))
    values = {name: [result[name] for result in results] for name in SCORES}
    return {
        "format_version": FORMAT_VERSION,
        "corpus": corpus["name"],
        "model": fits.model,
        "recipe": recipe,
        "language": corpus.get("language", "en"),
        "setting": "transductive" if transductive else "inductive",
        "transductive": transductive,
        "split": corpus["split"],
        "refit_on_all": refit_on_all and corpus["split"] != "given",
        "device": fits.device,
        "documents": corpus["documents"],
        "baseline": {**{name: rival[name] for name in WITH_INTERVALS}, "p_value": mcnemar(*right)},
        "graph": graph,
        "lstm": lstm_history and {"validation_accuracy": max(lstm_history["validation_accuracy"])},
        "parsing": parse_summary,
        "vectors": vector_summary,
        "tuning": tuning and {"chosen": asdict(tuning.chosen), "trials": tuning.lines()},
        "classifiers": {
            column.removeprefix("label_by_"): {
                "accuracy": float(np.mean([(r[column] == r["label"]).mean() for r in by_seed]))
            }
            for column in predictions.filter(like="label_by_")
        },
        "seeds": [
            {"seed": fit.seed, **{k: result[k] for k in WITH_INTERVALS}, **fit.choices.made()}
            for fit, result in zip(fits.seeds, results, strict=True)
        ],
        "unseen_labels": unseen_labels(ours["label"], fits.classes),
        "notes": corpus["notes"],
        "warnings": corpus.get("warnings", [])
        + ([no_parser(unparsed_language)] if unparsed_language else []),
        **{f"{name}_std": float(np.std(v, ddof=len(v) > 1)) for name, v in values.items()},
        **results[0],
        **{name: float(np.mean(v)) for name, v in values.items()},
    }


def with_answers(predictions: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Join predictions to the true labels, leaving out rows that have none."""
    rows = predictions.join(answers, on="row")
    return rows[rows["label"] != ""]
