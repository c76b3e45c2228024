"""The report's section "What to do next".

`rows` are always the scored rows, with `label`, `predicted_label` and `confidence`. The page shows
text between backticks as code, so no sentence here may quote a user's text.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..corpus.cells import counted
from ..corpus.splits.folds import BY_FOLDS
from ..models.abstention import Abstention
from ..models.routing import Route
from ..models.tasks import task_of_metrics
from .overview import FEW_ROWS, fraction, leaked_rows, row_noun

PRECISIONS = (0.95, 0.9, 0.8)  # the highest that the model can reach is advised
THRESHOLDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95)
MIN_GAIN = 0.02  # more labels are advised if the last doubling of them gained this much


@dataclass(frozen=True)
class Step:
    """One piece of advice. `section` is the id of the page's section that has the evidence."""

    title: str
    text: str
    section: str | None = None


def next_steps(
    metrics: dict[str, Any],
    rows: pd.DataFrame,
    review: dict[str, Any] | None,
    abstention: Abstention | None,
) -> list[Step]:
    if leaked_rows(metrics):
        text = "Label rows that the model was not trained on, and evaluate it on those."
        return [Step("Score it on new rows.", text)]
    correct = task_of_metrics(metrics).matches(rows)
    steps = (
        _add_unseen_labels(metrics),
        _label_more(metrics, review, len(rows)),
        _recheck_labels(review, has_mistakes=not correct.all()),
        _set_threshold(metrics, rows, correct, abstention),
        _try_an_encoder(metrics),
    )
    return [step for step in steps if step]


def advised_route(
    rows: pd.DataFrame, correct: np.ndarray, abstention: Abstention | None
) -> Route | None:
    """Return the route of the highest precision that can be promised, if it beats answering all."""
    for precision in PRECISIONS:
        if abstention and precision > correct.mean():
            route = abstention.route(precision)
            if route.promised and 0 < (rows["confidence"] >= route.threshold).sum() < len(rows):
                return route
    return None


def threshold_table(
    rows: pd.DataFrame, correct: np.ndarray, route: Route | None = None
) -> list[tuple[float, int, int]]:
    """Return (threshold, rows answered, right answers) for each threshold that answers any row.

    The threshold of `route` is among them.
    """
    table = []
    for threshold in sorted({*THRESHOLDS, route.threshold} if route else THRESHOLDS):
        answered = (rows["confidence"] >= threshold).to_numpy()
        if answered.any():
            table.append((threshold, int(answered.sum()), int(correct[answered].sum())))
    return table


def _add_unseen_labels(metrics: dict[str, Any]) -> Step | None:
    if not (unseen := metrics["unseen_labels"]):
        return None
    text = (
        f"These rows have {counted(len(unseen), 'label')} that the model has never seen, and so "
        "cannot give. Add examples, and train again."
    )
    return Step("Train it on the missing labels.", text, "labels")


def _how_to_label_more(metrics: dict[str, Any]) -> str:
    """`suggest` chooses among unlabelled rows, so it is advised only if there are some."""
    if metrics["documents"].get("unlabelled"):
        return "`graphtext suggest` picks the rows most worth labelling."
    return "Every row has a label, so add new rows to your data."


def _label_more(
    metrics: dict[str, Any], review: dict[str, Any] | None, scored_rows: int
) -> Step | None:
    if not review:
        return None
    how = _how_to_label_more(metrics)
    curve = review.get("curve", ())
    if len(curve) < 2:
        text = f"The data has only {counted(review['rows'], 'labelled row')}. {how}"
        return Step("Label more rows.", text) if review["rows"] < FEW_ROWS else None
    half, whole = curve[-2:]
    trial = (
        f"In a quick trial, going from {half['labels']:,} labelled rows to {whole['labels']:,} "
        f"took a simpler model from {half['score']:.0%} to {whole['score']:.0%}."
    )
    if whole["score"] - half["score"] >= MIN_GAIN:
        return Step("Label more rows.", f"{trial} {how}", "more-labels")
    if scored_rows < FEW_ROWS:
        return Step("Label more rows, for a more reliable score.", f"{trial} {how}", "more-labels")
    return Step("Expect little from more labels of the same kind.", trial, "more-labels")


def _recheck_labels(review: dict[str, Any] | None, has_mistakes: bool) -> Step | None:
    if review and review.get("doubted"):
        encoder = "" if review.get("reads") == "embeddings" else " --encoder none"
        return Step(
            f"Re-check {counted(len(review['doubts']), 'row')}.",
            f"A simpler model checked all {review['rows']:,} labelled rows, and strongly doubts "
            f"{review['doubted']:,} of them. It can be wrong, so read the texts. "
            f"`graphtext audit{encoder}` lists them in a spreadsheet to correct.",
            "recheck",
        )
    if has_mistakes:
        text = "Where the model is sure and disagrees, it may be your label that is wrong."
        return Step("Read its most confident mistakes.", text, "errors")
    return None


def _set_threshold(
    metrics: dict[str, Any], rows: pd.DataFrame, correct: np.ndarray, abstention: Abstention | None
) -> Step | None:
    """Advise `--precision` if the model can promise one, or else a threshold that worked here."""
    precisions = [precision for precision in PRECISIONS if precision > correct.mean()]
    if not precisions:
        return None

    def step(command: str, answered: int, hits: int, caveat: str) -> Step:
        outcome = (
            f"Of the {len(rows):,} {row_noun(metrics)}s it then answers {answered:,} "
            f"({answered / len(rows):.1%}), and gets {fraction(hits, answered)} right."
        )
        title = "Let it answer only when it is sure."
        return Step(title, f"{command} {outcome}{caveat}", "confidence")

    if route := advised_route(rows, correct, abstention):
        kept = (rows["confidence"] >= route.threshold).to_numpy()
        answered, hits = int(kept.sum()), int(correct[kept].sum())
        command = (
            f"`graphtext predict --precision {route.precision}` aims at {route.precision:.0%} "
            f"right answers, by leaving rows below {route.threshold:.1%} confidence to a person. "
            "It gets there at least 9 times in 10."
        )
        caveat = " That falls short of the aim." if hits < route.precision * answered else ""
        if _scored_rows_chose_threshold(metrics, route):
            caveat += " These rows helped to choose that threshold, so expect a little less."
        return step(command, answered, hits, caveat)

    table = threshold_table(rows, correct)
    for precision, (threshold, answered, hits) in product(precisions, table):
        if answered >= max(10, len(rows) / 5) and hits >= precision * answered:
            command = (
                f"`graphtext predict --min-confidence {threshold}` leaves the less confident rows "
                "to a person."
            )
            caveat = " That threshold was picked on these same rows, so expect a little less."
            return step(command, answered, hits, caveat)

    text = f"No confidence threshold makes it {precisions[-1]:.0%} right on a useful share of rows."
    return Step("Have a person check its answers.", text, "confidence")


def _scored_rows_chose_threshold(metrics: dict[str, Any], route: Route) -> bool:
    """Return whether the scored rows are among the held-out rows on which `route` was chosen."""
    split, sizes = metrics.get("split", "given"), metrics["documents"]
    includes_test_rows = metrics.get("refit_on_all") or route.rows > sizes.get("validation", 0)
    return split == BY_FOLDS or (split != "given" and includes_test_rows)


def _try_an_encoder(metrics: dict[str, Any]) -> Step | None:
    reads_words_only = metrics["model"] in ("tensorgcn", "linear")
    if not reads_words_only or "baseline" not in metrics or metrics["accuracy"] >= 0.95:
        return None
    text = "`graphtext train --model blend` adds a language model, and is usually more accurate."
    return Step("Try a stronger model.", text)
