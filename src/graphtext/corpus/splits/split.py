"""Training, validation and test rows.

Rows move in bundles, never alone: copies of one text, and the rows of one group, stay together.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...core.errors import GraphtextError
from ...core.settings import seed_field, within
from ..labels.sets import has_sets
from ..table import TEST, TRAIN, UNLABELLED, UNUSED, VALIDATION, Corpus, duplicate_key
from .stratify import few_of_each, hold_out_sets


@dataclass(frozen=True)
class SplitSettings:
    seed: int = seed_field()
    test_fraction: float = within(ge=0, lt=1)
    validation_fraction: float = within(ge=0, lt=1)
    few_shot: int | None = within(ge=1)
    cross_validate: bool | Literal["auto"] = "auto"


def assign_splits(corpus: Corpus, settings: SplitSettings) -> np.ndarray:
    """Return each row's split, keeping those that the source gives."""
    rows = corpus.rows
    splits = rows["split"].replace("", TRAIN).to_numpy(dtype=object, copy=True)
    splits[(rows["label"] == "").to_numpy() & (splits != TEST)] = UNLABELLED
    if not (splits == TRAIN).any():
        raise GraphtextError(
            f"The training split of {corpus.name} is empty: every labelled row is held out. "
            "Mark some rows as 'train' in the split column."
        )
    random = np.random.default_rng(settings.seed)
    if not corpus.has_test_set and settings.test_fraction:
        splits[_hold_out(rows[splits == TRAIN], settings.test_fraction, random)] = TEST
        if not (splits == TEST).any():
            raise GraphtextError(
                f"No row of {corpus.name} can be held out for testing: each class needs at least "
                "two different texts, groups or dates. Add rows, or give a test set with --test."
            )
    if settings.few_shot:  # validation rows then come out of the budget
        splits[splits == VALIDATION] = UNUSED
        splits[_beyond_budget(rows["label"][splits == TRAIN], settings.few_shot, random)] = UNUSED
    if settings.validation_fraction and not (splits == VALIDATION).any():
        splits[_hold_out(rows[splits == TRAIN], settings.validation_fraction, random)] = VALIDATION
    return splits


def describe_split(corpus: Corpus) -> str:
    """Say how the test rows were chosen."""
    if corpus.has_test_set:
        return "given"
    return " and ".join(f"by {c}" for c in ("date", "group") if c in corpus.rows) or "stratified"


def _beyond_budget(labels: pd.Series, each: int, random: np.random.Generator) -> pd.Index:
    if has_sets(labels):
        return labels.index[~few_of_each(labels, each, random)]
    shuffled = labels.sample(frac=1, random_state=random)
    return shuffled.index[shuffled.groupby(shuffled).cumcount() >= each]


def _hold_out(rows: pd.DataFrame, fraction: float, random: np.random.Generator) -> np.ndarray:
    bundles = group_ids(rows)
    wanted = max(1, round(fraction * len(rows)))
    if "date" in rows:
        held = _latest(rows["date"], bundles, wanted)
    elif has_sets(rows["label"]):
        held = hold_out_sets(rows["label"], bundles, wanted, random)
    else:
        held = _stratified(pd.factorize(rows["label"], sort=True)[0], bundles, wanted, random)
    return rows.index.to_numpy()[held]


def group_ids(rows: pd.DataFrame) -> np.ndarray:
    """Number the sets of rows that a shared text or a shared group ties together."""
    keys = [rows["text"].map(duplicate_key)] + ([rows["group"]] if "group" in rows else [])
    count = len(rows)
    position = np.arange(count)
    links = coo_array((count, count))
    for key in keys:
        codes = pd.factorize(key)[0]
        first = np.unique(codes, return_index=True)[1][codes]
        first = np.where((key == "").to_numpy(), position, first)  # blanks have nothing in common
        links = links + coo_array((np.ones(count), (position, first)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def _latest(dates: pd.Series, bundles: np.ndarray, wanted: int) -> np.ndarray:
    """Hold out the bundles that begin last. Those that begin on one date stay together."""
    begins = dates.groupby(bundles).transform("min").to_numpy()
    cut = np.sort(begins)[-wanted]
    return (begins >= cut) & (begins > begins.min())


def _stratified(
    labels: np.ndarray, bundles: np.ndarray, wanted: int, random: np.random.Generator
) -> np.ndarray:
    """Hold out about `wanted` rows, in proportion to the classes, leaving each class a row."""
    left = np.bincount(labels)
    exact = left * wanted / len(labels)
    quota = np.floor(exact).astype(int)
    spare = np.where(quota < left - 1, exact - quota, -1)
    quota[np.argsort(-spare, kind="stable")[: wanted - quota.sum()]] += 1

    members = coo_array((np.ones_like(labels), (bundles, labels))).tocsr()  # bundle x class
    chosen = np.zeros(members.shape[0], dtype=bool)
    order = random.permutation(len(chosen))
    # Bundles that bring the classes nearer their quotas; failing any, the smallest that can go.
    for strict in (True, False):
        for bundle in order:
            span = slice(members.indptr[bundle], members.indptr[bundle + 1])
            classes, sizes = members.indices[span], members.data[span]
            nearer = np.abs(quota[classes] - sizes).sum() < np.abs(quota[classes]).sum()
            if (sizes < left[classes]).all() and (nearer or not strict):
                chosen[bundle] = True
                quota[classes] -= sizes
                left[classes] -= sizes
                if not strict or quota.max() <= 0:
                    break
        if chosen.any():
            break
        order = np.argsort(members.sum(axis=1), kind="stable")
    return chosen[bundles]
