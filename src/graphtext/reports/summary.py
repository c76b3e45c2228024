"""Results in a few sentences, for the terminal. The report shares the cautions and particulars."""

from collections.abc import Mapping
from typing import Any

from ..classifier.model import Explanation
from ..corpus.cells import counted
from ..corpus.splits.folds import BY_FOLDS
from ..models.tasks import task_of_metrics


def recipe_line(metrics: Mapping[str, Any]) -> str | None:
    """Name a TensorGCN's recipe, and say how it differs from the paper."""
    if (departures := metrics.get("departures")) is None:
        return None
    named = f"TensorGCN with the recipe {metrics['recipe']}"
    if not departures:
        return f"{named}, which has the paper's stated settings."
    return f"{named}. Its departures from the paper: {'; '.join(departures)}."


def headline(metrics: dict[str, Any]) -> str:
    if metrics["accuracy"] is None:
        return "No row has a label, so the model's accuracy is unknown."
    if metrics.get("split") == BY_FOLDS:
        return cross_validated(metrics)
    seeds = len(metrics.get("seeds", ()))
    scores = [
        f"{title} {metrics[name]:.2%}"
        + (f" ± {100 * metrics[f'{name}_std']:.2f}" if seeds > 1 else "")
        for name, title in task_of_metrics(metrics).headline.items()
    ]
    setting = metrics["setting"] + (f", mean of {seeds} seeds" if seeds > 1 else "")
    size, overlap = metrics["documents"]["test"], metrics.get("trained_on", {"rows": 0})
    rows = f"{counted(size, 'test document')} ({setting})"
    if overlap is None or overlap["rows"]:  # they are not, or may not be, a fair test
        learned = f", {overlap['rows']:,} of them trained on" if overlap else ""
        rows = counted(size, "document") + learned
    return f"{scores[0][0].upper()}{scores[0][1:]} and {scores[1]} on {rows}."


def cross_validated(metrics: dict[str, Any]) -> str:
    folds = metrics["cross_validation"]
    (main, title), (other, other_title) = task_of_metrics(metrics).headline.items()
    low, high = folds[f"{main}_interval"]
    scores = (
        f"{title} {folds[main]:.2%} (95% interval {low:.1%} to {high:.1%}) and {other_title} "
        f"{folds[other]:.2%}"
    )
    return (
        f"{scores[0].upper()}{scores[1:]}, by {folds['folds']}-fold cross-validation on "
        f"{counted(folds['rows'], 'labelled document')}. The saved model learned from them all."
    )


def verdict(metrics: dict[str, Any]) -> str:
    """Say who won, the model or the baseline, and whether chance could explain it."""
    baseline, (main, _) = metrics["baseline"], task_of_metrics(metrics).headline
    lead = 100 * (metrics[main] - baseline[main])
    rival = f"TF-IDF with a linear SVM scores {baseline[main]:.2%}."
    if abs(lead) < 0.005:
        return f"The model and the baseline tie: {rival}"
    winner = "The model beats the baseline" if lead > 0 else "The baseline wins"
    doubt = " A gap this small could be chance." if baseline["p_value"] > 0.05 else ""
    return f"{winner} by {abs(lead):.2f} points: {rival}{doubt}"


def no_parser(language: str) -> str:
    return (
        f"There is no spaCy parser for the language '{language}', so the model has no syntactic "
        "graph. To add it, set parsing.model to a spaCy model, or use parser=stanza."
    )


def findings(metrics: dict[str, Any]) -> list[str]:
    """Return what a reader must know beside the headline."""
    lines = [verdict(metrics)] if "baseline" in metrics else []
    return lines + cautions(metrics) + particulars(metrics)


def cautions(metrics: dict[str, Any]) -> list[str]:
    """Return what may have gone wrong."""
    lines = list(metrics.get("warnings", ()))
    if failed := (metrics.get("parsing") or {}).get("failed"):
        lines.append(f"The parser failed on {counted(failed, 'document')}, in whole or in part.")
    if cut := metrics.get("graph", {}).get("cut_documents"):
        longest = metrics["graph"]["longest"]
        lines.append(
            f"{counted(cut, 'document')} had over {longest:,} tokens (words, or pieces of them), "
            "and lost the rest."
        )
    if unseen := metrics["unseen_labels"]:
        names = ", ".join(f"'{label}' ({count:,})" for label, count in unseen.items())
        lines.append(f"The model never saw these labels, so their rows count as mistakes: {names}.")
    return lines


def particulars(metrics: dict[str, Any]) -> list[str]:
    """Return what else there is to know of the score."""
    lines = []
    if "cross_validation" in metrics and metrics["split"] != BY_FOLDS:
        lines.append(f"Apart from the test set: {cross_validated(metrics)}")
    if sides := metrics.get("classifiers"):
        main, _ = task_of_metrics(metrics).headline
        alone = (f"the {side} classifier scores {s[main]:.2%}" for side, s in sides.items())
        lines.append(f"Taken alone, {' and '.join(alone)}.")
    if metrics.get("refit_on_all"):
        lines.append(
            "After this score was taken, the saved model was refit on every labelled row: trained "
            "again, test rows included. Set refit_on_all=false to keep the model that was scored."
        )
    return lines


def explanation_lines(explanation: Explanation, most: int, exclusive: bool = True) -> list[str]:
    lines = [f"{explanation.label} (confidence {explanation.confidence:.1%})"]
    if explanation.note:
        return [*lines, f"This is only a guess: {explanation.note}."]
    shares = list(explanation.words.items())
    largest = max((abs(share) for _, share in shares), default=0)
    sides = {
        "For": [item for item in shares if item[1] > 0],
        "Against": [item for item in reversed(shares) if item[1] < 0],
    }
    for side, words in sides.items():
        lines += ["", f"{side}:" if words else f"{side}: no word"]
        for word, share in words[:most]:
            lines.append(f"  {share:+.3f}  {'#' * round(20 * abs(share) / largest):<20}  {word}")
    if explanation.prior is None:
        return [*lines, "", "Each figure is what the label's lead loses without that word."]
    total = f"The words and a prior of {explanation.prior:+.3f} add up to {explanation.score:+.3f}"
    whole = "lead over the average class" if exclusive else "score"
    return [*lines, "", f"{total}, the label's {whole}."]
