"""Cross-validation, for a corpus with too few labels to hold any out."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...core.errors import GraphtextError
from ..cells import counted
from ..labels.lookalikes import check_test_labels
from ..labels.sets import names_by_row, strata
from ..labels.spelling import check_trainable
from ..table import BY_FOLDS, FOLD, NO_SPLIT, TEST, TRAIN, UNLABELLED, VALIDATION, Corpus
from .copies import copy_ids
from .fair_sample import fair_sample
from .holdout import separate_labels
from .split import SplitSettings, assign_splits, with_given_groups

LabelRegime = Literal["many", "few", "none"]  # how many labels there are

FOLDS = 10
FEW = 4000  # with more labels than this, unlabelled rows add little and the folds are slow


def count_labels(corpus: Corpus, settings: SplitSettings) -> tuple[int, int]:
    """Return how many rows outside a given test set will have a label, and how many will not."""
    rows = corpus.rows[corpus.rows["split"] != TEST]
    given = rows[rows["label"] != ""]
    if settings.few_shot and len(given):
        given = given[given["split"] != VALIDATION]
        given = given[given.groupby(strata(given["label"])).cumcount() < settings.few_shot]
    return len(given), len(rows) - len(given)


def _mostly_unlabelled(labelled: int, unlabelled: int) -> bool:
    return labelled <= min(FEW, unlabelled)


def tests_by_date(corpus: Corpus) -> bool:
    return "date" in corpus.rows and not corpus.has_test_set


def label_regime(corpus: Corpus, settings: SplitSettings) -> LabelRegime:
    """Return "many" to hold rows out, "few" to cross-validate, or "none" for no labels."""
    labelled, unlabelled = count_labels(corpus, settings)
    if not labelled:
        return "none" if corpus.descriptions else "many"
    if tests_by_date(corpus) and settings.cross_validate is True:
        raise GraphtextError(
            "--date tests on the latest rows, which cross-validation would train on. Drop "
            "--date or split.cross_validate=true."
        )
    if tests_by_date(corpus) or settings.cross_validate is False:
        return "many"
    described = bool(corpus.descriptions) and labelled <= FEW
    few = settings.cross_validate is True or described or _mostly_unlabelled(labelled, unlabelled)
    return "few" if few else "many"


def split_into_folds(
    corpus: Corpus, settings: SplitSettings, language: str = "en"
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """Like `split_corpus`, but train on every labelled row outside a test set that was given.

    With `few_shot` the other labels would go unused, so a test set is made of them as usual.
    """
    rows, is_test = corpus.rows, corpus.rows["split"] == TEST
    if is_test.all():
        raise GraphtextError(f"Every row of {corpus.name} is a test row. Add others to learn from.")
    if len(corpus.descriptions) < 2:
        check_trainable(rows["label"][~is_test].tolist())
    check_test_labels(corpus)
    copies = copy_ids(rows)
    splits = np.where(is_test, TEST, np.where(rows["label"] == "", UNLABELLED, TRAIN))
    if settings.few_shot and TRAIN in splits:
        splits = assign_splits(corpus, replace(settings, validation_fraction=0), copies)
    texts, labels, answers, summary = separate_labels(corpus, splits, copies, settings, language)
    labelled, folds = splits == TRAIN, np.full(len(rows), -1)
    groups = with_given_groups(copies, rows)
    fair = fair_sample(rows.assign(label=labels["label"]), groups)
    scored = labelled if fair.rows is None else np.isin(groups, groups[fair.rows]) & labelled
    folds[scored] = _assign_folds(rows["label"][scored], groups[scored], settings.seed)
    fair.describe(summary)
    if folds.max() == 0 and not corpus.descriptions:
        raise GraphtextError(
            "The labelled rows are all of one group, or copies of one text, so none can be "
            "scored by the others. Label other rows, or drop --group."
        )
    if TEST not in splits:
        summary["split"] = BY_FOLDS if labelled.any() else NO_SPLIT
    sizes = pd.Series(names_by_row(rows["label"][labelled])).explode().value_counts()
    # In a random sample, such a row stands for the new texts whose class has no example yet.
    if fair.rows is None and (single_row_classes := int((sizes == 1).sum())):
        summary["warnings"].append(
            "Cross-validation understates the model, as it leaves "
            f"{counted(single_row_classes, 'class')} with no example while their only one is "
            "scored. Label a second row of each."
        )
    return texts, labels.assign(**{FOLD: folds}), answers, summary


def _assign_folds(labels: pd.Series, groups: np.ndarray, seed: int) -> np.ndarray:
    """Spread each class evenly over the folds. The rows of a group share a fold."""
    if labels.empty:
        return np.empty(0, int)
    groups = pd.factorize(groups)[0]
    classes = pd.factorize(strata(labels), sort=True)[0]
    first = np.unique(groups, return_index=True)[1]
    order = np.lexsort((np.random.default_rng(seed).permutation(len(first)), classes[first]))
    return (np.argsort(order) % FOLDS)[groups]


def folds_of(labels: pd.DataFrame) -> list[np.ndarray]:
    """Return the rows in each fold of `training_labels`, or [] if it has no folds."""
    folds = labels[FOLD].to_numpy() if FOLD in labels else np.empty(0, int)
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds[folds >= 0])]


def rows_to_test(labels: pd.DataFrame) -> np.ndarray:
    """Return the rows that the score is taken on: the test set's, or else those of the folds."""
    is_test = labels["split"] == TEST
    return np.flatnonzero(is_test if is_test.any() or FOLD not in labels else labels[FOLD] >= 0)
