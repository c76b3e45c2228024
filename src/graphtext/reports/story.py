"""The report's opening, for a reader who knows no statistics: how good, against what, what next.

`rows` are the scored ones, with `label`, `predicted_label` and `confidence`. No sentence here holds
users' text, so the page may take what is between backticks for code.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from ..corpus.cells import counted
from ..corpus.splits.folds import BY_FOLDS
from ..models.abstention import Abstention
from ..models.routing import Route, choose_route
from ..models.tasks import Task, task_of_metrics

PRECISIONS = (0.95, 0.9, 0.8)  # the first that can be promised is advised
WORTH_LABELLING = 0.02  # what the last doubling of the labels must have gained
FEW_ROWS = 100
HARMLESS = 0.02  # of the scored rows that were trained on, as stock phrases often are


@dataclass(frozen=True)
class Tally:
    """For each label: the rows that have it, that were given it, and both."""

    wanted: Counter[str]
    given: Counter[str]
    found: Counter[str]

    @classmethod
    def of(cls, rows: pd.DataFrame, task: Task) -> Self:
        tally = cls(Counter(), Counter(), Counter())
        pairs = Counter(zip(rows["label"], rows["predicted_label"], strict=True))
        for (label, predicted), count in pairs.items():
            wanted, given = set(task.names(label)), set(task.names(predicted))
            tally.wanted.update(dict.fromkeys(wanted, count))
            tally.given.update(dict.fromkeys(given, count))
            tally.found.update(dict.fromkeys(wanted & given, count))
        return tally


@dataclass(frozen=True)
class Step:
    """Something to do next. `section` is the id of the part of the page that has the evidence."""

    title: str
    text: str
    section: str | None = None


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.1%})" if whole else "")


def cuts(rows: pd.DataFrame, right: np.ndarray) -> list[tuple[float, int, int]]:
    """Return, for some minimum confidences, how many rows are answered and how many rightly."""
    answered = {least: rows["confidence"] >= least for least in (0, 0.5, 0.7, 0.8, 0.9, 0.95)}
    return [(k, kept.sum(), right[kept].sum()) for k, kept in answered.items() if kept.any()]


def rows_called(metrics: dict[str, Any]) -> str:
    is_tested = "split" in metrics and metrics["split"] != BY_FOLDS
    return "test row" if is_tested else "labelled row"


def opening(
    metrics: dict[str, Any], rows: pd.DataFrame, earlier: dict[str, Any] | None = None
) -> list[str]:
    """Return a paragraph on how good the model is, and one on what it is measured against.

    `earlier` are the scores on the model's card, which stand in for a baseline.
    """
    task = task_of_metrics(metrics)
    tally, right = Tally.of(rows, task), int(task.matches(rows).sum())
    scored = f"{right:,} of {counted(len(rows), rows_called(metrics))} ({right / len(rows):.1%})"
    if task.exclusive:
        good = f"The model gave the right label to {scored}."
    else:
        found = tally.found.total()
        good = (
            f"Of the labels that belong, the model found {share(found, tally.wanted.total())}. Of "
            f"those that it gave, {share(found, tally.given.total())} were right. It got every "
            f"label right on {scored}."
        )
    against = _against(metrics, tally, len(rows), earlier)
    return [f"{good} {_how_scored(metrics, len(rows))}", *[against] * bool(against)]


def next_steps(
    metrics: dict[str, Any],
    rows: pd.DataFrame,
    review: dict[str, Any] | None,
    abstention: Abstention | None,
) -> list[Step]:
    if _trained_on(metrics):
        advice = "Run `graphtext evaluate` on labelled rows that the model has never been given."
        return [Step("Score it on new rows.", advice)]
    steps = (
        _teach_unseen(metrics),
        _label_more(review, len(rows)),
        _recheck(review, int((~task_of_metrics(metrics).matches(rows)).sum())),
        _set_threshold(metrics, rows, abstention),
        _try_another(metrics),
    )
    return [step for step in steps if step]


def _saved(metrics: dict[str, Any]) -> dict[str, Any]:
    """Return the scores of the first seed, which is the one that is saved."""
    return dict(metrics.get("seeds", [metrics])[0])


def _trained_on(metrics: dict[str, Any]) -> int:
    """Count the scored rows that were trained on, if they are enough to spoil the score."""
    learned: int = (metrics.get("trained_on") or {}).get("rows", 0)
    return learned if learned > HARMLESS * metrics["documents"]["test"] else 0


def _how_scored(metrics: dict[str, Any], rows: int) -> str:
    if learned := _trained_on(metrics):
        return f"But it had learned from {learned:,} of those rows, so expect less on new text."
    if metrics.get("split") == BY_FOLDS:
        how = "Each was labelled by a copy of the model that had not been shown its label. "
    elif "split" in metrics:
        how = "Those rows were set aside, so it had not been shown their labels. "
    elif metrics.get("trained_on"):
        how = ""
    else:
        how = "This score holds only if it was not trained on those rows, which it cannot tell. "
    low, high = _saved(metrics)["accuracy_interval"]
    wholly = "" if task_of_metrics(metrics).exclusive else "wholly "
    rough = " So few rows give only a rough score." if rows < FEW_ROWS else ""
    return (
        f"{how}On more texts like these, expect {low:.0%} to {high:.0%} to be {wholly}right.{rough}"
    )


def _against(
    metrics: dict[str, Any], tally: Tally, rows: int, earlier: dict[str, Any] | None
) -> str:
    task, said = task_of_metrics(metrics), []
    main, _ = task.headline
    measure = "" if task.exclusive else ", on a measure that counts missed and wrong labels alike"
    if baseline := metrics.get("baseline"):
        ours, theirs = _saved(metrics)[main], baseline[main]
        rival = "A standard word-counting method, the baseline, learned from the same rows and"
        if task.exclusive:
            said.append(f"{rival} got {round(theirs * rows):,} right ({theirs:.1%}).")
        else:
            said.append(f"{rival} scores {theirs:.1%} to the model's {ours:.1%}{measure}.")
        winner = "The model" if ours > theirs else "The baseline"
        if abs(ours - theirs) < 1e-9:
            said.append("The two are level.")
        elif baseline["p_value"] > 0.05:
            said.append(f"{winner} is ahead, but on this many rows that could be chance.")
        else:
            said.append(f"{winner} is ahead, by more than chance would explain.")
    elif earlier and main in earlier:
        said.append(
            f"When it was trained it scored {earlier[main]:.1%} on rows that it had not learned "
            f"from, and here it scores {metrics[main]:.1%}{measure}."
        )
    if task.exclusive:
        most = max(tally.wanted.values())
        said.append(
            f"Always giving the commonest label would get {most:,} right ({most / rows:.1%})."
        )
    return " ".join(said)


def _teach_unseen(metrics: dict[str, Any]) -> Step | None:
    if not (unseen := metrics["unseen_labels"]):
        return None
    advice = (
        f"It cannot give {counted(len(unseen), 'label')} of these rows. Train it with examples."
    )
    return Step("Teach it the missing labels.", advice, "labels")


def _label_more(review: dict[str, Any] | None, scored: int) -> Step | None:
    if not review:
        return None
    how = "`graphtext suggest` picks the rows most worth labelling."
    if len(curve := review.get("curve", ())) < 2:
        few = f"There are only {counted(review['rows'], 'labelled row')}. {how}"
        return Step("Label more rows.", few) if review["rows"] < FEW_ROWS else None
    half, whole = curve[-2:]
    trial = (
        f"In a quick trial, going from {half['labels']:,} labelled rows to {whole['labels']:,} "
        f"took a simpler model from {half['score']:.0%} to {whole['score']:.0%}."
    )
    if whole["score"] - half["score"] >= WORTH_LABELLING:
        return Step("Label more rows.", f"{trial} {how}", "more-labels")
    if scored < FEW_ROWS:
        return Step("Label more rows, for a surer score.", f"{trial} {how}", "more-labels")
    return Step("Expect little from more labels of the same kind.", trial, "more-labels")


def _recheck(review: dict[str, Any] | None, mistakes: int) -> Step | None:
    if review and (doubted := review.get("doubted")):
        return Step(
            f"Re-check {counted(len(review['doubts']), 'row')}.",
            f"A simpler model judged all {review['rows']:,} labelled rows, and strongly doubts the "
            f"labels of {doubted:,}. It can be wrong, so read the texts.",
            "recheck",
        )
    if mistakes:
        advice = "Where the model is sure and disagrees, it may be your label that is wrong."
        return Step("Read its most confident mistakes.", advice, "errors")
    return None


def _set_threshold(
    metrics: dict[str, Any], rows: pd.DataFrame, held: Abstention | None
) -> Step | None:
    """Advise `--precision` if the model can promise one, and else a threshold that worked here."""
    right = task_of_metrics(metrics).matches(rows)
    if not (wanted := [precision for precision in PRECISIONS if precision > right.mean()]):
        return None

    def step(advice: str, answered: int, hits: int, caveat: str) -> Step:
        outcome = (
            f"Of the {len(rows):,} {rows_called(metrics)}s it then answers {answered:,} "
            f"({answered / len(rows):.1%}), and gets {share(hits, answered)} right."
        )
        title = "Let it answer only when it is sure."
        return Step(title, f"{advice} {outcome}{caveat}", "confidence")

    for route in (choose_route(held.confidence, held.right, p) for p in wanted) if held else ():
        kept = (rows["confidence"] >= route.threshold).to_numpy()
        answered, hits = int(kept.sum()), int(right[kept].sum())
        if route.promised and 0 < answered < len(rows):
            advice = (
                f"`graphtext predict --precision {route.precision}` aims at {route.precision:.0%} "
                f"right answers, by leaving rows below {route.threshold:.1%} confidence to a "
                "person."
            )
            caveat = " That falls short of the aim." * (hits < route.precision * answered)
            if _helped_choose(metrics, route):
                caveat += " These rows helped to choose that level, so expect a little less."
            return step(advice, answered, hits, caveat)
    for precision, (least, answered, hits) in product(wanted, cuts(rows, right)):
        if answered >= max(10, len(rows) / 5) and hits >= precision * answered:
            advice = f"`graphtext predict --min-confidence {least}` leaves the rest to a person."
            caveat = " That threshold was picked on these same rows, so expect a little less."
            return step(advice, answered, hits, caveat)
    advice = f"No threshold of confidence yet leaves many answers that are {wanted[-1]:.0%} right."
    return Step("Have a person check its answers.", advice, "confidence")


def _helped_choose(metrics: dict[str, Any], route: Route) -> bool:
    """Say whether the scored rows are among the model's held-out ones."""
    split, sizes = metrics.get("split", "given"), metrics["documents"]
    with_test_rows = route.rows == sizes.get("validation", 0) + sizes["test"]
    return split == BY_FOLDS or (split != "given" and with_test_rows)


def _try_another(metrics: dict[str, Any]) -> Step | None:
    has_encoder = metrics["model"] not in ("tensorgcn", "linear")
    if has_encoder or "baseline" not in metrics or metrics["accuracy"] >= 0.95:
        return None
    advice = "`graphtext train --model blend` adds a language model, and is usually more accurate."
    return Step("Try a stronger model.", advice)
