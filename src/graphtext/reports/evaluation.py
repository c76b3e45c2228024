"""`graphtext evaluate`: scores a saved model on a labelled file."""

import logging
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..classifier.label_file import links_for, with_id_column, write_table
from ..classifier.manifest import has_checksum
from ..classifier.model import Classifier
from ..classifier.rows import as_links, rows_in
from ..core.errors import GraphtextError
from ..core.files import read_json, sha256, write_json
from ..core.locking import locked
from ..core.outputs import other_names, output_file
from ..corpus.labels.spelling import label_key
from ..corpus.output.own_columns import join_other_columns, with_other_columns
from ..corpus.reading import ModelColumns, read_corpus
from ..corpus.splits.copies import has_copy_in
from ..corpus.splits.fair_sample import TOO_FEW_RANDOM, was_chosen
from ..corpus.table import Corpus, ReadOptions
from .commands import Invocation
from .drawing import write_report
from .metrics import FORMAT_VERSION, training_overlap, unseen_labels
from .stamp import stamped

log = logging.getLogger(__name__)

KIND = "evaluation"
OUTPUT_FILES = ("metrics.json", "report.html", "predictions.csv")


def evaluate_file(
    model: Classifier,
    file: Path,
    options: ReadOptions,
    out: Path,
    names: tuple[str, str] | None = None,
) -> dict[str, Any]:
    """Score a model on the labelled rows of a file, as `graphtext evaluate` does.

    Rows that the model was trained on, and their near-copies, are left out of the score, with a
    warning. If there is no other row, the score is theirs.

    Args:
        model: A model from `graphtext.load`.
        file: A labelled file, in any format that `graphtext train` reads.
        options: How to read the file. With `ReadOptions()`, the columns are those that the model
            was trained on, or else they are detected. Its `links` are read too.
        out: The folder for metrics.json, report.html and predictions.csv. An earlier evaluation
            there is replaced. A file that you edited is kept, and the new one gets another name.
        names: The model's folder and the file's path or address, for the report's commands.

    Returns:
        The contents of metrics.json, such as `accuracy`, `macro_f1`, `per_class` and `warnings`.

    Raises:
        GraphtextError: If the file cannot be read or has no label, or if `out` holds other results.

    Examples:
        ```python
        from pathlib import Path

        import graphtext
        from graphtext.corpus.table import ReadOptions
        from graphtext.reports.evaluation import evaluate_file

        model = graphtext.load("first")
        metrics = evaluate_file(model, Path("checked.csv"), ReadOptions(), Path("evaluation"))
        print(metrics["accuracy"], metrics["warnings"])
        ```
    """
    with locked(out):
        is_taken = any((out / n).exists() for n in OUTPUT_FILES) and not _holds_evaluation(out)
    if is_taken:
        raise GraphtextError(f"{out} holds other results, which are kept. Choose another --out.")
    links = links_for(model, options.links, options.encoding)
    model = with_id_column(model, options.id)
    metrics, rows = evaluate_model(model, _read_for_model(model, file, options), links=links)
    is_left_out = "other_rows" in (metrics["trained_on"] or {})
    page = write_report(metrics, rows[~rows["trained_on"]] if is_left_out else rows, model)
    invocation = Invocation(*(names or ("MODEL", str(file))), options)
    with suppress(OSError):  # writing the files explains a failure
        out.parent.mkdir(parents=True, exist_ok=True)
    with locked(out):
        report_path = _output_path(out, "report.html", file)
        table_path = _output_path(out, "predictions.csv", file)
        with output_file(report_path) as partial:
            partial.write_bytes(stamped(page, None, invocation=invocation))
        write_table(rows, table_path)
        metrics["files"] = {path.name: sha256(path) for path in (report_path, table_path)}
        with output_file(out / "metrics.json") as partial:
            write_json(partial, metrics)
    return metrics


def evaluate_model(
    model: Classifier, corpus: Corpus, warn: bool = True, links: Any = None
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Score a model on a corpus that has been read, and write nothing.

    Args:
        model: A model from `graphtext.load`.
        corpus: Rows of which at least one has a label.
        warn: Whether to log a warning if the model was trained on some of the rows. The metrics
            have it under `warnings` either way.
        links: The rows' links, as for `Classifier.predict`. No label of `corpus` travels along one.

    Returns:
        The metrics of the labelled rows that were not trained on, and a table of every row with
            its prediction. If some rows are left out, its column `trained_on` marks them.

    Examples:
        ```python
        from pathlib import Path

        import graphtext
        from graphtext.corpus.reading import read_corpus
        from graphtext.corpus.table import ReadOptions
        from graphtext.reports.evaluation import evaluate_model

        corpus = read_corpus(Path("checked.csv"), ReadOptions())
        metrics, rows = evaluate_model(graphtext.load("first"), corpus)
        ```
    """
    rows = corpus.rows[["origin", "text", "label"]]
    labelled = rows["label"] != ""
    if not labelled.any():
        raise GraphtextError(
            f"{corpus.name} has no labelled row to score. Name the label column with --label, "
            "or use `graphtext predict`."
        )
    rows["label"] = _respell_labels(rows["label"], model).where(labelled, "")
    given = None if links is None else as_links(links)
    related = rows_in(model.relations, rows["text"], corpus.cells, given)
    if model.relations:
        model.relations.require_match(related)
    rows = rows.join(model.predict_table(related).set_axis(rows.index))
    is_seen = labelled & was_trained_on(model, rows["text"])
    scored = labelled & ~is_seen
    trained_on: dict[str, Any] | None
    if is_seen.any() and scored.any():
        trained_on, warnings = training_overlap(rows[labelled], is_seen[labelled], model.task)
        rows["trained_on"] = is_seen
    else:
        trained_on, warnings = _all_or_none_seen(model, int(is_seen.sum()), corpus.name)
        scored = labelled
    warnings += related.notes
    if (chosen := scored & was_chosen(corpus.rows)).any():
        warnings.append(TOO_FEW_RANDOM.format(chosen=chosen.sum()))
    if warn:
        for warning in warnings:
            log.warning("%s", warning)
    metrics = {
        "format_version": FORMAT_VERSION,
        "kind": KIND,
        "model": model.kind,
        "corpus": corpus.name,
        "setting": "inductive",
        "transductive": False,
        "documents": {"test": int(scored.sum()), "unlabelled": int((~labelled).sum())},
        "unseen_labels": unseen_labels(rows["label"][scored], model.labels, model.task),
        "notes": corpus.notes,
        "trained_on": trained_on,
        "warnings": warnings,
        **model.task.metrics(rows[scored]),
    }
    return metrics, join_other_columns(rows, with_other_columns(corpus.rows[[]], corpus))


def _read_for_model(model: Classifier, file: Path, options: ReadOptions) -> Corpus:
    """Read a labelled file with the model's task, and with its columns if the file has them."""
    if options.task not in (None, model.task.name):
        raise GraphtextError(
            f"The model is {model.task.name}-label, and --task {options.task} cannot change that. "
            "Leave out --task, or train a new model with it."
        )
    task: Any = model.task.name
    known = ModelColumns(model.text_columns, model.label_column, model.labels)
    return read_corpus(file, replace(options, task=task), known=known)


def _respell_labels(labels: pd.Series, model: Classifier) -> pd.Series:
    """Spell each label as the model does, so that "Billing" matches "billing"."""
    task, spellings = model.task, {label_key(label): label for label in model.labels}

    def respell(cell: str) -> str:
        names = [spellings.get(label_key(name), name) for name in task.names(cell)]
        return task.shown(task.cell(names))

    return labels.map(respell)


def was_trained_on(model: Classifier, texts: pd.Series) -> np.ndarray:
    """Return whether each text, or a near-copy, trained the model. An old model cannot tell."""
    if model.text_checksums is None:
        return np.zeros(len(texts), bool)
    return has_copy_in(texts, model.text_checksums)


def _all_or_none_seen(
    model: Classifier, seen: int, corpus_name: str
) -> tuple[dict[str, Any] | None, list[str]]:
    """Return the metrics' `trained_on` and `warnings` when no row is left out of the score.

    The first is None for an old model, which has no checksums of its training texts.
    """
    if model.text_checksums is None:
        warning = (
            f"The model was trained on a corpus that was also called {corpus_name}. If these are "
            "the same rows, the score is too high. A newly trained model would detect that."
        )
        return None, [warning] if model.about.get("corpus") == corpus_name else []
    warning = (
        "The model was trained on every one of these texts, or on a near-copy, so the score says "
        "nothing of new texts. Evaluate it on rows that it has not seen."
    )
    return {"rows": seen}, [warning] if seen else []


def _holds_evaluation(folder: Path) -> bool:
    try:
        return bool(read_json(folder / "metrics.json")["kind"] == KIND)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _output_path(out: Path, name: str, source: Path) -> Path:
    """Return `out / name`, or another name if that is the input or a file of the user's."""
    checksums = read_json(out / "metrics.json").get("files") if _holds_evaluation(out) else {}

    def may_write(path: Path) -> bool:
        if not path.exists():
            return True
        if path.samefile(source) or not path.is_file():
            return False
        if checksums is None:  # version 0.1.0 recorded none
            return path.name == name
        return has_checksum(path, checksums.get(path.name, ""))

    candidates = (out / candidate for candidate in chain([name], other_names(name)))
    path = next(filter(may_write, candidates))
    if path.name != name:
        log.warning("Kept your %s. The new one is %s.", out / name, path.name)
    return path
