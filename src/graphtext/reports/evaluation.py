"""A saved model scored on another labelled file."""

from pathlib import Path
from typing import Any

import pandas as pd

from graphtext.classifier.label_file import write_table
from graphtext.classifier.model import Classifier
from graphtext.core.errors import GraphtextError
from graphtext.core.files import atomic, read_json, write_json
from graphtext.corpus.labels import label_key
from graphtext.corpus.reading import Known, read_corpus
from graphtext.corpus.table import Corpus, ReadOptions
from graphtext.reports.metrics import FORMAT_VERSION, unseen_labels

KIND = "evaluation"
FILES = ("metrics.json", "report.html", "predictions.csv")


def evaluate_file(model: Classifier, file: Path, options: ReadOptions, out: Path) -> dict[str, Any]:
    """Score `file`, and write the metrics, the report and the predictions into `out`."""
    from graphtext.reports.page import report_page

    if any((out / name).exists() for name in FILES) and not _is_evaluation(out):
        raise GraphtextError(f"{out} holds other results, which are kept. Choose another --out.")
    corpus = read_corpus(file, options, known=Known(model.text_columns, model.label_column))
    metrics, rows = evaluate_model(model, corpus)
    page = report_page(metrics, rows[rows["label"] != ""], model.top_words(), kind=type(model))
    with atomic(out / "metrics.json") as partial:
        write_json(partial, metrics)
    with atomic(out / "report.html") as partial:
        partial.write_text(page, encoding="utf-8")
    write_table(rows, out / "predictions.csv")
    return metrics


def evaluate_model(model: Classifier, corpus: Corpus) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the metrics of the labelled rows, and every row with its prediction."""
    rows = corpus.rows[["origin", "text", "label"]]
    labelled = rows["label"] != ""
    if not labelled.any():
        raise GraphtextError(
            f"{corpus.name} has no labelled row to score. Name the label column with --label, "
            "or use `graphtext predict`."
        )
    spellings = {label_key(label): label for label in model.labels}
    rows["label"] = [spellings.get(label_key(label), label) for label in rows["label"]]
    rows = rows.join(model.predict_table(rows["text"]))
    metrics = {
        "format_version": FORMAT_VERSION,
        "kind": KIND,
        "model": model.kind,
        "corpus": corpus.name,
        "setting": "inductive",
        "transductive": False,
        "documents": {"test": int(labelled.sum()), "unlabelled": int((~labelled).sum())},
        "unseen_labels": unseen_labels(rows["label"][labelled], model.labels),
        "notes": corpus.notes,
        **model.task.metrics(rows[labelled]),
    }
    return metrics, rows


def _is_evaluation(folder: Path) -> bool:
    try:
        return bool(read_json(folder / "metrics.json")["kind"] == KIND)
    except (OSError, ValueError, LookupError, TypeError):
        return False
