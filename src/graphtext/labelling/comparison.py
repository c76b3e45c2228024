"""Two models on the same labelled rows."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..classifier.model import Classifier
from ..core.errors import GraphtextError
from ..corpus.cells import counted, listed, quoted
from ..corpus.labels.spelling import label_key
from ..corpus.table import TEST, Corpus
from ..models.paired import paired_test
from ..models.tasks import Task, task_of_metrics
from ..reports.evaluation import evaluate_model
from .tables import in_own_columns, places_of

FORMAT_VERSION = 1
SIDES = ("a", "b")
LEVEL = 0.05
SHOWN_CLASSES, SHOWN_ROWS = 20, 10


@dataclass(frozen=True)
class Comparison:
    """How model B differs from model A. Printing it gives a summary.

    Attributes:
        summary: What `graphtext compare --json` prints. Every difference is B's less A's.
        rows: The rows on which their labels differ, in the user's columns.
    """

    summary: dict[str, Any]
    rows: pd.DataFrame = field(repr=False)
    examples: list[str] = field(repr=False)

    @property
    def classes(self) -> pd.DataFrame:
        """Each class's `support`, `f1_a`, `f1_b` and `change`, the largest change first."""
        return pd.DataFrame.from_dict(self.summary["per_class"], orient="index")

    def __str__(self) -> str:
        parts = [_score_lines(self.summary), _class_lines(self.summary["per_class"])]
        if self.examples:
            parts.append([f"They differ on {counted(len(self.rows), 'row')}:", *self.examples])
        return "\n\n".join("\n".join(part) for part in [self.summary["notes"], *parts] if part)


def task_option(a: tuple[str, Classifier], b: tuple[str, Classifier]) -> dict[str, str]:
    """Return how a file must be read for these named models."""
    if a[1].task.name != b[1].task.name:
        raise GraphtextError(
            f"{a[0]} and {b[0]} cannot be compared: one gives a document one label, and the other "
            "any number. Train both with the same --task."
        )
    return {"task": a[1].task.name}


def compare_models(
    models: tuple[Classifier, Classifier], corpora: tuple[Corpus, Corpus], names: tuple[str, str]
) -> Comparison:
    """`corpora` are one file, each with the text columns that its model was trained from."""
    corpus, task = corpora[0], models[0].task
    notes = list(corpus.notes)
    scored = corpus.rows["label"] != ""
    if (tested := scored & (corpus.rows["split"] == TEST)).any():
        scored = tested
        notes.append(f"Only the rows that {corpus.name} marks as test rows are compared.")
    else:
        notes += [
            f"{name} was trained on a corpus called {quoted(corpus.name)}. If these are the same "
            "rows, its score here is too high."
            for name, model in dict(zip(names, models, strict=True)).items()
            if model.text_checksums is None and model.about.get("corpus") == corpus.name
        ]
    places = corpus.rows.index[scored]
    given = {name for cell in set(corpus.rows["label"][scored]) for name in task.names(cell)}
    known = {label_key(label) for model in models for label in model.labels}
    if given and known.isdisjoint(map(label_key, given)):
        raise GraphtextError(
            f"Neither model knows any label of {corpus.name} "
            f"({listed(map(quoted, sorted(given)), 3)}). Name the right column with --label."
        )
    metrics, tables = zip(
        *(
            evaluate_model(model, Corpus(corpus.name, _rows(own, corpus, places)), warn=False)
            for model, own in zip(models, corpora, strict=True)
        ),
        strict=True,
    )
    notes += [
        f"{name} was trained on {learned:,} of these {len(places):,} rows, so its score here is "
        "too high."
        for name, own in dict(zip(names, metrics, strict=True)).items()
        if (learned := (own["trained_on"] or {}).get("rows"))
    ]
    a, b = (_in_keys(task, table) for table in tables)
    right_a, right_b = task.matches(a), task.matches(b)
    paired, (main, _) = paired_test(right_b, right_a), task.headline
    differs = ~task.matches(a.assign(label=b["predicted_label"]))

    found: dict[str, Any] = {}
    for side, table in zip(SIDES, tables, strict=True):
        cells = (task.cell(task.names(cell)) for cell in table["predicted_label"])
        found[f"predicted_label_{side}"] = list(map(task.shown, cells))
        found[f"confidence_{side}"] = table["confidence"].to_numpy().round(4)
    pairs = zip(right_a, right_b, strict=True)
    found["right"] = ["A" if first else "B" if second else "neither" for first, second in pairs]
    differing = pd.DataFrame(found, index=places)[differs]
    summary = {
        "format_version": FORMAT_VERSION,
        "kind": "comparison",
        "task": task.name,
        "corpus": corpus.name,
        "documents": len(places),
        **{
            side: {"name": name, **_chosen_metrics(task, theirs)}
            for side, name, theirs in zip(SIDES, names, metrics, strict=True)
        },
        "difference": metrics[1][main] - metrics[0][main],
        "p_value": float(task.p_value(b, a)),
        "accuracy_difference": paired.difference,
        "accuracy_difference_interval": list(paired.interval),
        "only_a_right": paired.losses,
        "only_b_right": paired.wins,
        "differing_rows": len(differing),
        "per_class": _changes(*(theirs["per_class"] for theirs in metrics)),
        "notes": notes,
    }
    return Comparison(summary, in_own_columns(corpus, differing), _examples(corpus, differing))


def _rows(own: Corpus, corpus: Corpus, places: pd.Index) -> pd.DataFrame:
    return corpus.rows.assign(text=own.rows["text"]).loc[places].reset_index(drop=True)


def _in_keys(task: Task, table: pd.DataFrame) -> pd.DataFrame:
    """The two models may spell one class in two ways."""
    cells = table[["label", "predicted_label"]]
    return cells.map(lambda cell: task.cell(list(map(label_key, task.names(cell)))))


def _chosen_metrics(task: Task, metrics: dict[str, Any]) -> dict[str, Any]:
    return {name: metrics[name] for name in ("model", *task.headline, "accuracy", "unseen_labels")}


def _changes(*per_class: dict[str, Any]) -> dict[str, dict[str, float]]:
    classes: dict[str, tuple[str, dict[str, float]]] = {}
    for side, scores in zip(SIDES, per_class, strict=True):
        for label, own in scores.items():
            blank = {"support": own["support"], "f1_a": 0.0, "f1_b": 0.0}
            classes.setdefault(label_key(label), (label, blank))[1][f"f1_{side}"] = own["f1"]
    changes = {label: s | {"change": s["f1_b"] - s["f1_a"]} for label, s in classes.values()}
    return dict(
        sorted(changes.items(), key=lambda item: (-abs(item[1]["change"]), -item[1]["support"]))
    )


def _examples(corpus: Corpus, differing: pd.DataFrame) -> list[str]:
    shown = differing[:SHOWN_ROWS]
    return [
        f"  {place}: {quoted(corpus.rows['text'][row.Index], 60)}  A: {row.predicted_label_a}  "
        f"B: {row.predicted_label_b}  right: {row.right}"
        for place, row in zip(places_of(corpus, shown.index), shown.itertuples(), strict=True)
    ]


def _score_lines(summary: dict[str, Any]) -> list[str]:
    headline, lines = task_of_metrics(summary).headline, []
    for side in SIDES:
        own = summary[side]
        scores = ", ".join(f"{title} {own[name]:.2%}" for name, title in headline.items())
        lines.append(f"{side.upper()} is {own['name']}: {scores}.")
        if unseen := sum(own["unseen_labels"].values()):
            lines[-1] += f" It never saw {counted(unseen, 'label')} given here."
    lead, (title, _) = 100 * summary["difference"], headline.values()
    documents = counted(summary["documents"], "document")
    if abs(lead) < 0.005:
        lines.append(f"They tie in {title} on {documents}.")
    else:
        verdict = "is unlikely to be" if summary["p_value"] < LEVEL else "could be"
        lines.append(
            f"{'B' if lead > 0 else 'A'} leads by {abs(lead):.2f} points of {title} on {documents}."
            f" That {verdict} chance (paired test, p = {summary['p_value']:.2g})."
        )
    low, high = (100 * end for end in summary["accuracy_difference_interval"])
    lines.append(
        f"Only A is right on {counted(summary['only_a_right'], 'row')}, and only B on "
        f"{summary['only_b_right']:,}. B's accuracy less A's is {low:+.2f} to {high:+.2f} points "
        "(95% interval)."
    )
    return lines


def _class_lines(per_class: dict[str, dict[str, float]]) -> list[str]:
    shown = list(per_class.items())[:SHOWN_CLASSES]
    width = max((len(label[:40]) for label, _ in shown), default=0) + 2
    lines = [f"{'Class':<{max(width, 7)}}{'Rows':>7}{'F1 of A':>9}{'F1 of B':>9}{'Change':>8}"]
    lines += [
        f"{label[:40]:<{max(width, 7)}}{s['support']:>7,}{100 * s['f1_a']:>9.1f}"
        f"{100 * s['f1_b']:>9.1f}{100 * s['change']:>+8.1f}"
        for label, s in shown
    ]
    if rest := len(per_class) - len(shown):
        lines.append(f"The other {rest:,} changed no more than these. --json lists them all.")
    return lines
