"""Checking and splitting a corpus, and keeping its test labels away from training."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import GraphtextError
from ..inspection import corpus_warnings, inspect_corpus
from ..labels.lookalikes import check_test_labels
from ..labels.spelling import check_trainable
from ..language import language_warnings
from ..output.own_columns import with_other_columns
from ..table import SEEN, TEST, TRAIN, UNLABELLED, UNUSED, VALIDATION, Corpus
from .copies import copy_ids
from .fair_sample import fair_sample
from .split import SplitSettings, assign_splits, describe_split, with_given_groups

log = logging.getLogger(__name__)

NO_VALIDATION = (
    "No document is held out for validation, so nothing is tuned, there is no validation score, "
    "and the model's confidence will be too high."
)
CLASSES_UNUSED = (
    "The classes file is not used. Only --model auto and blend read it, when they cross-validate: "
    "with up to 4,000 labels, and no --date."
)


def split_corpus(
    corpus: Corpus, settings: SplitSettings, language: str = "en"
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """Return the texts, the labels that training may see, all the labels, and a summary."""
    labels = corpus.rows["label"][corpus.rows["split"] != TEST]
    if corpus.descriptions and not labels.any():
        raise GraphtextError(
            "No row has a label, and this model cannot learn from the classes file alone. Use "
            "--model auto or blend, or label some rows."
        )
    if len(labels):
        check_trainable(labels.tolist())
    check_test_labels(corpus)
    copies = copy_ids(corpus.rows)
    splits = assign_splits(corpus, settings, copies)
    parts = separate_labels(corpus, splits, copies, settings, language)
    _, training, _, summary = parts
    fair_sample(corpus.rows, with_given_groups(copies, corpus.rows)).describe(summary)
    if training["label"][training["label"] != ""].nunique() < 2:
        raise GraphtextError(
            "The split leaves only one class to train on. Split the rows another way, or add "
            "earlier examples of another class."
        )
    warnings = [] if summary["documents"][VALIDATION] else [NO_VALIDATION]
    if corpus.descriptions:
        warnings.append(CLASSES_UNUSED)
    for warning in warnings:
        summary["warnings"].append(warning)
        log.warning("%s", warning)
    return parts


def separate_labels(
    corpus: Corpus, splits: np.ndarray, copies: np.ndarray, settings: SplitSettings, language: str
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """Return what `split_corpus` does, given each row's split and its id from `copy_ids`."""
    rows = corpus.rows.assign(split=splits)
    is_blank = rows["label"] == ""
    rows["label"] = rows["label"].mask(rows["split"] == UNUSED, "")
    held_out = rows["split"] == TEST
    scored = held_out & (rows["label"] != "")
    if held_out.any() and not scored.any():
        raise GraphtextError(
            "The test set has no labels, so it cannot be scored. Train without it, and then "
            "label it with `graphtext predict`."
        )
    training = rows[["split"]].assign(label=rows["label"].mask(held_out, ""))
    if not settings.score_copies:
        seen = scored & np.isin(copies, copies[training["label"] != ""])
        if seen.any() and seen.equals(scored):
            raise GraphtextError(
                "Every test row is a copy or near-copy of a training row, so a score would say "
                "nothing of new texts. Give other test rows, or give none and graphtext will "
                "hold some out."
            )
        rows["split"] = rows["split"].mask(seen, SEEN)
    sizes = rows["split"].mask(is_blank, UNLABELLED).value_counts()
    inspected = inspect_corpus(corpus, copies)
    inspected["cannot_train"] = None  # the caller has checked this already
    never_trained = [c for c in inspected["test_only_classes"] if c not in corpus.descriptions]
    names = (TRAIN, VALIDATION, TEST, UNLABELLED, *([UNUSED] if settings.few_shot else []))
    names += (SEEN,) * (SEEN in sizes)
    summary: dict[str, Any] = {
        "name": corpus.name,
        "split": describe_split(corpus),
        "documents": {s: int(sizes.get(s, 0)) for s in names},
        "text_columns": corpus.text_columns,
        "label_column": corpus.label_column,
        "notes": [
            *corpus.notes,
            *corpus_warnings(inspected | {"test_only_classes": never_trained}),
        ],
        "language": language,
        "warnings": language_warnings(rows["text"].tolist(), language),
    }
    for warning in summary["warnings"]:
        log.warning("%s", warning)
    answers = with_other_columns(rows[["origin", "split", "label"]], corpus)
    return rows[["text"]], training, answers, summary


def release_test_labels(answers: pd.DataFrame) -> pd.DataFrame:
    """Turn the test rows into training rows, for the refit after scoring."""
    return answers[["split", "label"]].replace({"split": {TEST: TRAIN, SEEN: TRAIN}})
