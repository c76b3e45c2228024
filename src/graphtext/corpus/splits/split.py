"""Assigning rows to the training, validation and test splits.

Rows are assigned in groups: near-copies, and rows with one `--group` value, stay together.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from ...core.errors import GraphtextError
from ...core.settings import seed_field, within
from ..labels.sets import has_sets
from ..table import TEST, TRAIN, UNLABELLED, UNUSED, VALIDATION, Corpus, duplicate_key
from .copies import copy_ids, linked
from .fair_sample import fair_sample
from .stratify import hold_out_sets, sample_per_label

MAX_FAIR_SHARE = 2 / 3  # of the rows drawn at random, the most that one split takes


@dataclass(frozen=True)
class SplitSettings:
    seed: int = seed_field()
    test_fraction: float = within(ge=0, lt=1)
    validation_fraction: float = within(ge=0, lt=1)
    few_shot: int | None = within(ge=1)
    cross_validate: bool | Literal["auto"] = "auto"
    score_copies: bool = False


def assign_splits(
    corpus: Corpus, settings: SplitSettings, copies: np.ndarray | None = None
) -> np.ndarray:
    """Return each row's split, keeping those that the source gives.

    A given validation row that copies a training row trains too. `copies` are the rows' `copy_ids`.
    """
    rows = corpus.rows
    copies = copy_ids(rows) if copies is None else copies
    groups = with_given_groups(copies, rows)
    splits = rows["split"].replace("", TRAIN).to_numpy(dtype=object, copy=True)
    splits[(rows["label"] == "").to_numpy() & (splits != TEST)] = UNLABELLED
    if not (splits == TRAIN).any():
        raise GraphtextError(
            f"The training split of {corpus.name} is empty: every labelled row is held out. "
            "Mark some rows as 'train' in the split column."
        )
    splits[(splits == VALIDATION) & np.isin(copies, copies[splits == TRAIN])] = TRAIN
    random = np.random.default_rng(settings.seed)

    fair = fair_sample(rows, groups).rows

    def hold_out(fraction: float) -> np.ndarray:
        is_train = splits == TRAIN
        if fair is None:
            return _hold_out(rows[is_train], groups[is_train], fraction, random)
        # Stratifying would keep every rare class out of so small a sample, and flatter the score.
        order = random.permutation(np.unique(groups[is_train & fair]))
        wanted = min(fraction * len(np.unique(groups[is_train])), MAX_FAIR_SHARE * len(order))
        return np.flatnonzero(is_train & np.isin(groups, order[: max(1, round(wanted))]))

    if not corpus.has_test_set and settings.test_fraction:
        splits[hold_out(settings.test_fraction)] = TEST
        if not (splits == TEST).any():
            raise GraphtextError(
                f"No row of {corpus.name} can be held out for testing: each class needs at least "
                "two different texts, groups or dates. Add rows, or give a test set with --test."
            )
    if settings.few_shot:  # validation rows then come out of the budget
        splits[splits == VALIDATION] = UNUSED
        splits[_unused_in_few_shot(rows["label"][splits == TRAIN], settings.few_shot, random)] = (
            UNUSED
        )
    if settings.validation_fraction and not (splits == VALIDATION).any():
        splits[hold_out(settings.validation_fraction)] = VALIDATION
    return splits


def describe_split(corpus: Corpus) -> str:
    """Return how the test rows were chosen, such as "by date"."""
    if corpus.has_test_set:
        return "given"
    return " and ".join(f"by {c}" for c in ("date", "group") if c in corpus.rows) or "stratified"


def _unused_in_few_shot(labels: pd.Series, per_class: int, random: np.random.Generator) -> pd.Index:
    if has_sets(labels):
        return labels.index[~sample_per_label(labels, per_class, random)]
    shuffled = labels.sample(frac=1, random_state=random)
    return shuffled.index[shuffled.groupby(shuffled).cumcount() >= per_class]


def _hold_out(
    rows: pd.DataFrame, groups: np.ndarray, fraction: float, random: np.random.Generator
) -> np.ndarray:
    groups = pd.factorize(groups)[0]
    wanted = max(1, round(fraction * len(rows)))
    if "date" in rows:
        held = _latest(rows["date"], groups, wanted)
    elif has_sets(rows["label"]):
        held = hold_out_sets(rows["label"], groups, wanted, random)
    else:
        held = _stratified(pd.factorize(rows["label"], sort=True)[0], groups, wanted, random)
    return rows.index.to_numpy()[held]


def group_ids(rows: pd.DataFrame) -> np.ndarray:
    """Return each row's group id. Near-copies, and rows with one `--group` value, share one.

    `rows` has `text`. Give its `label` too if there is one: it tells a template from copies.
    """
    return with_given_groups(copy_ids(rows), rows)


def with_given_groups(copies: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """Return `group_ids(rows)`, given `copy_ids(rows)`."""
    if "group" not in rows:
        return copies
    groups = _joined(copies, rows["group"])
    if 2 * np.bincount(groups).max(initial=0) > len(rows):  # near-copies have chained the groups
        texts = rows["text"].map(duplicate_key)
        groups = _joined(_joined(np.arange(len(rows)), texts), rows["group"])
    return groups


def _joined(ids: np.ndarray, values: pd.Series) -> np.ndarray:
    """Group the rows that have the same id or the same value. Blanks have nothing in common."""
    filled = np.flatnonzero(values != "")
    keys = np.concatenate([ids, -1 - pd.factorize(values.iloc[filled])[0]])
    return linked(len(ids), np.concatenate([np.arange(len(ids)), filled]), keys)


def _latest(dates: pd.Series, groups: np.ndarray, wanted: int) -> np.ndarray:
    """Hold out the groups that begin last. Those that begin on one date stay together."""
    begins = dates.groupby(groups).transform("min").to_numpy()
    cut = np.sort(begins)[-wanted]
    return (begins >= cut) & (begins > begins.min())


def _stratified(
    labels: np.ndarray, groups: np.ndarray, wanted: int, random: np.random.Generator
) -> np.ndarray:
    """Hold out about `wanted` rows, in proportion to the classes, but never a whole class."""
    remaining = np.bincount(labels)
    exact = remaining * wanted / len(labels)
    quota = np.floor(exact).astype(int)
    remainders = np.where(quota < remaining - 1, exact - quota, -1)
    quota[np.argsort(-remainders, kind="stable")[: wanted - quota.sum()]] += 1

    members = coo_array((np.ones_like(labels), (groups, labels))).tocsr()  # group x class
    chosen = np.zeros(members.shape[0], dtype=bool)
    order = random.permutation(len(chosen))
    # Take groups that bring the classes nearer their quotas. If none does, take the smallest.
    for strict in (True, False):
        for group in order:
            span = slice(members.indptr[group], members.indptr[group + 1])
            classes, sizes = members.indices[span], members.data[span]
            nearer = np.abs(quota[classes] - sizes).sum() < np.abs(quota[classes]).sum()
            if (sizes < remaining[classes]).all() and (nearer or not strict):
                chosen[group] = True
                quota[classes] -= sizes
                remaining[classes] -= sizes
                if not strict or quota.max() <= 0:
                    break
        if chosen.any():
            break
        order = np.argsort(members.sum(axis=1), kind="stable")
    return chosen[groups]
