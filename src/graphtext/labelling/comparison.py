"""`graphtext compare`: scores two models on the same labelled rows, and tests the difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..classifier.model import Classifier
from ..classifier.rows import takes_links
from ..core.errors import GraphtextError
from ..corpus.cells import counted, listed, quoted
from ..corpus.labels.spelling import label_key
from ..corpus.table import TEST, Corpus
from ..models.paired import paired_test
from ..models.tasks import Task, task_of_metrics
from ..relations.links import Links
from ..reports.evaluation import evaluate_model, was_trained_on
from .tables import row_names, with_user_columns

FORMAT_VERSION = 1
SIDES = ("a", "b")
SIGNIFICANCE_LEVEL = 0.05
MAX_PRINTED_CLASSES, MAX_PRINTED_ROWS, MAX_PRINTED_LABEL_LENGTH = 20, 10, 40


class NamedModel(NamedTuple):
    name: str  # for messages
    model: Classifier


@dataclass(frozen=True)
class Comparison:
    """How model B differs from model A. `graphtext.compare` returns one.

    Printing it gives the text that `graphtext compare` prints.

    Attributes:
        summary: What `graphtext compare --json` prints. `a` and `b` hold each model's scores.
            `difference` is B's accuracy minus A's, or micro F1 for multi-label models, and
            `p_value` is from a paired test of it.
        rows: The rows that the models label differently: your own columns, each model's
            prediction and confidence, and which of them is `right`.
        examples: The first of those rows, as printed.

    Examples:
        ```python
        comparison = graphtext.compare("first", "second", "checked.csv")
        print(comparison.summary["difference"], comparison.summary["p_value"])
        print(comparison.classes.head())  # the classes that changed most
        comparison.rows.to_csv("differences.csv", index=False)
        ```
    """

    summary: dict[str, Any]
    rows: pd.DataFrame = field(repr=False)
    examples: list[str] = field(repr=False)

    @property
    def classes(self) -> pd.DataFrame:
        """Each class's `support`, `f1_a`, `f1_b` and `change`, the largest change first."""
        return pd.DataFrame.from_dict(self.summary["per_class"], orient="index")

    def __str__(self) -> str:
        summary = self.summary
        blocks = [summary["notes"], _score_lines(summary), _class_lines(summary["per_class"])]
        if self.examples:
            blocks.append([f"They differ on {counted(len(self.rows), 'row')}:", *self.examples])
        return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def shared_task(a: NamedModel, b: NamedModel) -> str:
    """Return the name of the models' task. Raises GraphtextError if their tasks differ."""
    if a.model.task.name != b.model.task.name:
        raise GraphtextError(
            f"{a.name} and {b.name} cannot be compared: one is single-label and the other is "
            "multi-label. Train both with the same --task."
        )
    return a.model.task.name


def compare_models(
    models: Sequence[NamedModel], corpora: Sequence[Corpus], links: Links | None = None
) -> Comparison:
    """Compare two models. `corpora` are the same file, read with each model's text columns.

    `links` go to each model that was trained with links.
    """
    corpus, task = corpora[0], models[0].model.task
    notes = list(corpus.notes)
    is_labelled = corpus.rows["label"] != ""
    is_test = is_labelled & (corpus.rows["split"] == TEST)
    rows = corpus.rows[is_test if is_test.any() else is_labelled]
    if is_test.any():
        notes.append(f"Only the rows that {corpus.name} marks as test rows are compared.")
    _check_some_label_is_known(rows["label"], models, corpus.name)
    is_seen = np.zeros(len(rows), bool)
    for (_, model), own_corpus in zip(models, corpora, strict=True):
        is_seen |= was_trained_on(model, own_corpus.rows["text"][rows.index])
    if is_seen.any() and not is_seen.all():
        rows = rows[~is_seen]
        notes.append(f"Left out {counted(int(is_seen.sum()), 'row')} that a model was trained on.")

    summaries, tables, per_class, warnings = {}, [], [], []
    columns: dict[str, Any] = {}
    for side, (name, model), own_corpus in zip(SIDES, models, corpora, strict=True):
        own_rows = rows.assign(text=own_corpus.rows["text"][rows.index]).reset_index(drop=True)
        unchecked = replace(model, text_checksums=None)  # both models must score the same rows
        cells = None if corpus.cells is None else corpus.cells.iloc[rows.index]
        its_links = links if takes_links(model.relations) else None
        scored = Corpus(corpus.name, own_rows, cells=cells)
        metrics, table = evaluate_model(unchecked, scored, warn=False, links=its_links)
        kept = ("model", *task.headline, "accuracy", "unseen_labels")
        summaries[side] = {"name": name, **{key: metrics[key] for key in kept}}
        per_class.append(metrics["per_class"])
        tables.append(_normalised_labels(task, table))
        predicted = (task.cell(task.names(cell)) for cell in table["predicted_label"])
        columns[f"predicted_label_{side}"] = list(map(task.shown, predicted))
        columns[f"confidence_{side}"] = table["confidence"].to_numpy().round(4)
        if is_seen.all() and (overlap := int(was_trained_on(model, own_rows["text"]).sum())):
            warnings.append(
                f"{name} was trained on {overlap:,} of these {len(rows):,} rows, so its score here "
                "is too high."
            )
        elif model.text_checksums is None and metrics["warnings"] and not is_test.any():
            warnings.append(
                f"{name} was trained on a corpus called {quoted(corpus.name)}. If these are the "
                "same rows, its score here is too high."
            )

    a, b = tables
    right_a, right_b = task.matches(a), task.matches(b)
    outcomes = zip(right_a, right_b, strict=True)
    columns["right"] = ["A" if is_a else "B" if is_b else "neither" for is_a, is_b in outcomes]
    models_agree = task.matches(a.assign(label=b["predicted_label"]))
    differing = pd.DataFrame(columns, index=rows.index)[~models_agree]
    paired = paired_test(right_b, right_a)
    metric, _ = task.headline
    summary = {
        "format_version": FORMAT_VERSION,
        "kind": "comparison",
        "task": task.name,
        "corpus": corpus.name,
        "documents": len(rows),
        **summaries,
        "difference": summaries["b"][metric] - summaries["a"][metric],
        "p_value": float(task.p_value(b, a)),
        "accuracy_difference": paired.difference,
        "accuracy_difference_interval": list(paired.interval),
        "only_a_right": paired.losses,
        "only_b_right": paired.wins,
        "differing_rows": len(differing),
        "per_class": _f1_changes(per_class),
        "notes": notes + list(dict.fromkeys(warnings)),  # once, if a model is compared with itself
    }
    examples = _example_lines(corpus, differing[:MAX_PRINTED_ROWS])
    return Comparison(summary, with_user_columns(corpus, differing), examples)


def _check_some_label_is_known(
    labels: pd.Series, models: Sequence[NamedModel], corpus_name: str
) -> None:
    given = {name for cell in set(labels) for name in models[0].model.task.names(cell)}
    known = {label_key(label) for _, model in models for label in model.labels}
    if given and known.isdisjoint(map(label_key, given)):
        raise GraphtextError(
            f"Neither model knows any label of {corpus_name} "
            f"({listed(map(quoted, sorted(given)), 3)}). Name the right column with --label."
        )


def _normalised_labels(task: Task, table: pd.DataFrame) -> pd.DataFrame:
    """Return the true and predicted labels as keys, since the models may spell a class apart."""
    cells = table[["label", "predicted_label"]]
    return cells.map(lambda cell: task.cell(list(map(label_key, task.names(cell)))))


def _f1_changes(per_class: Sequence[dict[str, Any]]) -> dict[str, dict[str, float]]:
    """Merge the two models' scores for each class, the largest change first."""
    spellings: dict[str, str] = {}
    classes: dict[str, dict[str, float]] = {}
    for side, scores in zip(SIDES, per_class, strict=True):
        for label, score in scores.items():
            name = spellings.setdefault(label_key(label), label)
            classes.setdefault(name, {"support": score["support"], "f1_a": 0.0, "f1_b": 0.0})
            classes[name][f"f1_{side}"] = score["f1"]
    for row in classes.values():
        row["change"] = row["f1_b"] - row["f1_a"]
    order = sorted(
        classes, key=lambda name: (-abs(classes[name]["change"]), -classes[name]["support"])
    )
    return {name: classes[name] for name in order}


def _example_lines(corpus: Corpus, rows: pd.DataFrame) -> list[str]:
    return [
        f"  {name}: {quoted(corpus.rows['text'][row.Index], 60)}  A: {row.predicted_label_a}  "
        f"B: {row.predicted_label_b}  right: {row.right}"
        for name, row in zip(row_names(corpus, rows.index), rows.itertuples(), strict=True)
    ]


def _score_lines(summary: dict[str, Any]) -> list[str]:
    titles, lines = task_of_metrics(summary).headline, []
    for side in SIDES:
        model = summary[side]
        scores = ", ".join(f"{title} {model[metric]:.2%}" for metric, title in titles.items())
        line = f"{side.upper()} is {model['name']}: {scores}."
        if unseen := sum(model["unseen_labels"].values()):
            line += f" Labels that it was not trained on occur {counted(unseen, 'time')} here."
        lines.append(line)
    title, _ = titles.values()
    margin, documents = 100 * summary["difference"], counted(summary["documents"], "document")
    if abs(margin) < 0.005:
        lines.append(f"They tie in {title} on {documents}.")
    else:
        winner, p_value = "B" if margin > 0 else "A", summary["p_value"]
        verdict = "is unlikely to be" if p_value < SIGNIFICANCE_LEVEL else "could be"
        lines.append(
            f"{winner} leads by {abs(margin):.2f} points of {title} on {documents}. That {verdict} "
            f"chance (paired test, p = {p_value:.2g})."
        )
    low, high = (100 * end for end in summary["accuracy_difference_interval"])
    lines.append(
        f"Only A is right on {counted(summary['only_a_right'], 'row')}, and only B on "
        f"{summary['only_b_right']:,}. B's accuracy minus A's is between {low:+.2f} and "
        f"{high:+.2f} points (95% interval)."
    )
    return lines


def _class_lines(per_class: dict[str, dict[str, float]]) -> list[str]:
    shown = [
        (label[:MAX_PRINTED_LABEL_LENGTH], scores)
        for label, scores in list(per_class.items())[:MAX_PRINTED_CLASSES]
    ]
    width = 2 + max([len("Class"), *(len(label) for label, _ in shown)])
    lines = [f"{'Class':<{width}}{'Rows':>7}{'F1 of A':>9}{'F1 of B':>9}{'Change':>8}"]
    lines += [
        f"{label:<{width}}{scores['support']:>7,}{100 * scores['f1_a']:>9.1f}"
        f"{100 * scores['f1_b']:>9.1f}{100 * scores['change']:>+8.1f}"
        for label, scores in shown
    ]
    if others := len(per_class) - len(shown):
        lines.append(f"The other {others:,} changed no more than these. --json lists them all.")
    return lines
