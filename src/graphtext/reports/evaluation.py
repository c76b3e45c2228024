"""A saved model scored on another labelled file."""

import logging
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ..classifier.label_file import write_table
from ..classifier.learned import was_learned
from ..classifier.manifest import has_checksum
from ..classifier.model import Classifier
from ..core.errors import GraphtextError
from ..core.files import read_json, sha256, write_json
from ..core.outputs import other_names, output_file
from ..corpus.cells import counted
from ..corpus.labels.spelling import label_key
from ..corpus.output.own_columns import join_other_columns, with_other_columns
from ..corpus.reading import Known, read_corpus
from ..corpus.table import Corpus, ReadOptions
from .metrics import FORMAT_VERSION, unseen_labels
from .stamp import stamped

log = logging.getLogger(__name__)

KIND = "evaluation"
FILES = ("metrics.json", "report.html", "predictions.csv")


def evaluate_file(model: Classifier, file: Path, options: ReadOptions, out: Path) -> dict[str, Any]:
    """Score `file`, and write the metrics, the report and the predictions into `out`."""
    from .page import report_page

    if any((out / name).exists() for name in FILES) and not _is_evaluation(out):
        raise GraphtextError(f"{out} holds other results, which are kept. Choose another --out.")
    metrics, rows = evaluate_model(model, read_for(model, file, options))
    page = report_page(metrics, rows[rows["label"] != ""], model.top_words(), model=model)
    report, table = (_place(out, name, file) for name in FILES[1:])
    with output_file(report) as partial:
        partial.write_bytes(stamped(page.encode(), None))
    write_table(rows, table)
    metrics["files"] = {path.name: sha256(path) for path in (report, table)}
    with output_file(out / "metrics.json") as partial:
        write_json(partial, metrics)
    return metrics


def read_for(model: Classifier, file: Path, options: ReadOptions) -> Corpus:
    """Read a labelled file with the model's task, and with its columns if the file has them."""
    if options.task not in (None, model.task.name):
        raise GraphtextError(
            f"The model is {model.task.name}-label, and --task {options.task} cannot change that. "
            "Drop it, or train a model with it."
        )
    task: Any = model.task.name
    known = Known(model.text_columns, model.label_column, model.labels)
    return read_corpus(file, replace(options, task=task), known=known)


def evaluate_model(
    model: Classifier, corpus: Corpus, warn: bool = True
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the metrics of the labelled rows, and every row with its prediction.

    If the model was trained on some of them, the metrics hold a warning, which `warn` also logs.
    """
    rows = corpus.rows[["origin", "text", "label"]]
    labelled = rows["label"] != ""
    if not labelled.any():
        raise GraphtextError(
            f"{corpus.name} has no labelled row to score. Name the label column with --label, "
            "or use `graphtext predict`."
        )
    spellings = {label_key(label): label for label in model.labels}
    task = model.task
    spelt = ([spellings.get(label_key(n), n) for n in task.names(cell)] for cell in rows["label"])
    rows["label"] = pd.Series(map(task.cell, spelt), rows.index).map(task.shown).where(labelled, "")
    rows = rows.join(model.predict_table(rows["text"]))
    trained_on, warnings = _overlap(model, rows[labelled], corpus.name)
    for warning in warnings if warn else ():
        log.warning("%s", warning)
    metrics = {
        "format_version": FORMAT_VERSION,
        "kind": KIND,
        "model": model.kind,
        "corpus": corpus.name,
        "setting": "inductive",
        "transductive": False,
        "documents": {"test": int(labelled.sum()), "unlabelled": int((~labelled).sum())},
        "unseen_labels": unseen_labels(rows["label"][labelled], model.labels, task),
        "notes": corpus.notes,
        "trained_on": trained_on,
        "warnings": warnings,
        **task.metrics(rows[labelled]),
    }
    return metrics, join_other_columns(rows, with_other_columns(corpus.rows[[]], corpus))


def _overlap(
    model: Classifier, rows: pd.DataFrame, corpus: str
) -> tuple[dict[str, Any] | None, list[str]]:
    """Count the rows that were trained on, and score the rest. An older model cannot tell."""
    if model.text_checksums is None:
        guess = (
            f"The model was trained on a corpus that was also called {corpus}. If these are the "
            "same rows, the score is too high. Train it again, and it will know its own rows."
        )
        return None, [guess] if model.about.get("corpus") == corpus else []
    learned = was_learned(rows["text"], model.text_checksums)
    if not learned.any():
        return {"rows": 0}, []
    found: dict[str, Any] = {"rows": int(learned.sum())}
    warning = (
        f"The model was trained on {found['rows']:,} of the {counted(len(rows), 'scored text')}, "
        "so the score overstates how it does on new text."
    )
    if len(others := rows[~learned]):
        right = int(model.task.matches(others).sum())
        found |= {"other_rows": len(others), "other_accuracy": right / len(others)}
        wholly = "" if model.task.exclusive else "wholly "
        warning += f" Of the other {len(others):,}, it gets {right:,} {wholly}right"
        return found, [f"{warning} ({right / len(others):.1%})."]
    return found, [f"{warning} Evaluate it on rows that it has not seen."]


def _is_evaluation(folder: Path) -> bool:
    try:
        return bool(read_json(folder / "metrics.json")["kind"] == KIND)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _place(out: Path, name: str, source: Path) -> Path:
    """Choose another name than `name` if the user's input, or own file, or edits are there."""
    recorded = read_json(out / "metrics.json").get("files") if _is_evaluation(out) else {}

    def is_free(path: Path) -> bool:
        if not path.exists():
            return True
        if path.samefile(source) or not path.is_file():
            return False
        if recorded is None:  # the first release recorded no checksums
            return path.name == name
        return has_checksum(path, recorded.get(path.name, ""))

    free = next(filter(is_free, (out / other for other in chain([name], other_names(name)))))
    if free.name != name:
        log.warning("Kept your %s. The new one is %s.", out / name, free.name)
    return free
