"""Results as a few sentences for the console. The report repeats some of them."""

from collections.abc import Mapping
from typing import Any

from ..classifier.explanation import Explanation, RelatedExplanation
from ..corpus.cells import counted
from ..corpus.splits.folds import BY_FOLDS
from ..models.scores import TEXT_ALONE
from ..models.tasks import task_of_metrics
from .relations import gain_lines

# What people call the parts in `metrics["classifiers"]`, by model and stored key.
PART_NAMES = {
    "blend": {"encoder": "encoder", "graph": "linear model"},
    "contexting": {"encoder": "encoder", "graph": "graph network"},
}
BAR_WIDTH = 20  # characters, for the most important word of an explanation


def recipe_line(metrics: Mapping[str, Any]) -> str | None:
    """Name a TensorGCN's recipe and how it differs from the paper. Other models give None."""
    if (departures := metrics.get("departures")) is None:
        return None
    name = f"TensorGCN with the recipe {metrics['recipe']}"
    if not departures:
        return f"{name}, which has the paper's stated settings."
    return f"{name}. Its departures from the paper: {'; '.join(departures)}."


def headline(metrics: dict[str, Any]) -> str:
    """Give the two main scores, and the rows that they were measured on."""
    if metrics["accuracy"] is None:
        return "No row has a label, so the model's accuracy is unknown."
    if metrics.get("split") == BY_FOLDS:
        return _cross_validation_line(metrics)
    seeds = len(metrics.get("seeds", ()))
    scores = []
    for metric, title in task_of_metrics(metrics).headline.items():
        spread = f" ± {100 * metrics[f'{metric}_std']:.2f}" if seeds > 1 else ""
        scores.append(f"{title} {metrics[metric]:.2%}{spread}")

    size, overlap = metrics["documents"]["test"], metrics.get("trained_on", {"rows": 0})
    if overlap is None:  # an old model, which cannot tell whether it was trained on them
        rows = counted(size, "document")
    elif overlap["rows"] and "other_rows" not in overlap:
        rows = f"{counted(size, 'document')} that it was trained on: expect less on new ones"
    else:
        mean = f", mean of {seeds} seeds" if seeds > 1 else ""
        rows = f"{counted(size, 'test document')} ({metrics['setting']}{mean})"
    return _capitalised(f"{' and '.join(scores)} on {rows}.")


def findings(metrics: dict[str, Any]) -> list[str]:
    """Return the sentences that follow the headline."""
    lines = [baseline_verdict(metrics)] if "baseline" in metrics else []
    return lines + gain_lines(metrics) + cautions(metrics) + score_notes(metrics)


def baseline_verdict(metrics: dict[str, Any]) -> str:
    """Say who won, the model or the baseline, and whether chance could explain it."""
    baseline = metrics["baseline"]
    metric, _ = task_of_metrics(metrics).headline
    margin = 100 * (metrics[metric] - baseline[metric])
    baseline_score = f"TF-IDF with a linear SVM scores {baseline[metric]:.2%}."
    if abs(margin) < 0.005:
        return f"The model and the baseline tie: {baseline_score}"
    winner = "The model beats the baseline" if margin > 0 else "The baseline wins"
    chance = " A gap this small could be chance." if baseline["p_value"] > 0.05 else ""
    return f"{winner} by {abs(margin):.2f} points: {baseline_score}{chance}"


def cautions(metrics: dict[str, Any]) -> list[str]:
    """Return the warnings about the run and its data."""
    lines = list(metrics.get("warnings", ()))
    if failed := (metrics.get("parsing") or {}).get("failed"):
        lines.append(f"The parser failed on {counted(failed, 'document')}, in whole or in part.")
    if truncated := metrics.get("graph", {}).get("cut_documents"):
        lines.append(
            f"{counted(truncated, 'document')} had over {metrics['graph']['longest']:,} tokens "
            "(words, or pieces of words). The model did not read the rest."
        )
    if unseen := metrics["unseen_labels"]:
        names = ", ".join(f"'{label}' ({count:,})" for label, count in unseen.items())
        lines.append(f"The model never saw these labels, so their rows count as mistakes: {names}.")
    return lines


def score_notes(metrics: dict[str, Any]) -> list[str]:
    """Return the run's other scores, and a note if the saved model is not the scored one."""
    lines = []
    if "cross_validation" in metrics and metrics["split"] != BY_FOLDS:
        lines.append(f"On the training rows: {_cross_validation_line(metrics)}")
    if parts := {k: v for k, v in metrics.get("classifiers", {}).items() if k != TEXT_ALONE}:
        metric, _ = task_of_metrics(metrics).headline
        names = PART_NAMES.get(metrics["model"], {})
        part_scores = [
            f"the {names.get(part, f'{part} classifier')} scores {scores[metric]:.2%}"
            for part, scores in parts.items()
        ]
        lines.append(f"Taken alone, {' and '.join(part_scores)}.")
    if metrics.get("refit_on_all"):
        lines.append(
            "After this score was taken, the saved model was refit on every labelled row: trained "
            "again, test rows included. Set refit_on_all=false to keep the model that was scored."
        )
    return lines


def no_parser_warning(language: str) -> str:
    """Return the warning for a language that spaCy cannot parse."""
    return (
        f"There is no spaCy parser for the language '{language}', so the model has no syntactic "
        "graph. To add it, set parsing.model to a spaCy model, or use parser=stanza."
    )


def explanation_lines(explanation: Explanation, max_words: int, exclusive: bool) -> list[str]:
    """Return what `graphtext explain` prints. `exclusive` is true for a single-label model."""
    lines = [f"{explanation.label} (confidence {explanation.confidence:.1%})"]
    if isinstance(explanation, RelatedExplanation):
        lines += [
            "",
            "Links and columns, by how far the label's log-odds fall if each says nothing:",
        ]
        for reason in explanation.reasons[:max_words]:
            labels = f" ({', '.join(reason.labels)})" if reason.labels else ""
            lines.append(f"  {reason.weight:+.3f}  {reason.graph}: {reason.value}{labels}")
        lines += ["", f"From the text alone, the confidence is {explanation.text_confidence:.1%}."]
        if explanation.note:
            return lines
    if explanation.note:
        return [*lines, f"This is only a guess: {explanation.note}."]
    weights = list(explanation.words.items())
    largest = max((abs(weight) for _, weight in weights), default=0)
    sides = {
        "For": [(word, weight) for word, weight in weights if weight > 0],
        "Against": [(word, weight) for word, weight in reversed(weights) if weight < 0],
    }
    for side, words in sides.items():
        lines += ["", f"{side}:" if words else f"{side}: no word"]
        for word, weight in words[:max_words]:
            bar = "#" * round(BAR_WIDTH * abs(weight) / largest)
            lines.append(f"  {weight:+.3f}  {bar:<{BAR_WIDTH}}  {word}")
    if explanation.prior is None:
        return [*lines, "", "Each figure is how far the label's margin falls without that word."]
    total = f"The words and a prior of {explanation.prior:+.3f} add up to {explanation.score:+.3f}"
    meaning = "margin over the average class" if exclusive else "score"
    return [*lines, "", f"{total}, the label's {meaning}."]


def _cross_validation_line(metrics: dict[str, Any]) -> str:
    scores = metrics["cross_validation"]
    (first, first_title), (second, second_title) = task_of_metrics(metrics).headline.items()
    low, high = scores[f"{first}_interval"]
    return _capitalised(
        f"{first_title} {scores[first]:.2%} (95% interval {low:.1%} to {high:.1%}) and "
        f"{second_title} {scores[second]:.2%}, by {scores['folds']}-fold cross-validation on "
        f"{counted(scores['rows'], 'labelled document')}. The saved model learned from every label."
    )


def _capitalised(sentence: str) -> str:
    """Unlike `str.capitalize`, this leaves the capitals in "F1" alone."""
    return sentence[0].upper() + sentence[1:]
