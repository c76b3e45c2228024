"""Choosing rows so that each of several labels keeps its share."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array, hstack

from ..labels.sets import memberships, names_by_row


def hold_out_sets(
    cells: pd.Series, bundles: np.ndarray, wanted: int, random: np.random.Generator
) -> np.ndarray:
    """Hold out about `wanted` rows, in whole bundles, leaving each label a row.

    As in iterative stratification, the rarest labels go first. A bundle goes to the side that
    leaves its labels, and the rows in all, nearest their shares of what has been placed so far.
    """
    rows, sizes, share = np.arange(len(cells)), np.bincount(bundles), wanted / len(cells)
    members = coo_array((np.ones_like(rows), (bundles, rows))).tocsr() @ _members(cells)
    members = hstack([members, csr_array(sizes[:, None])], format="csr")
    left, chosen = members.sum(axis=0), np.zeros(len(sizes), bool)
    weights = left**-0.5
    excess = random.random(len(left)) - 0.5  # so that a share of 0.4 rows is not always none

    def labels_of(bundle: int) -> tuple[np.ndarray, np.ndarray]:
        span = slice(members.indptr[bundle], members.indptr[bundle + 1])
        return members.indices[span], members.data[span]

    for bundle in _rarest_first(members, random):
        labels, has = labels_of(bundle)
        kept = excess[labels] - share * has
        is_nearer = ((kept + has) ** 2 - kept**2) @ weights[labels] < 0
        chosen[bundle] = is_nearer and (has < left[labels]).all()
        excess[labels] = kept + chosen[bundle] * has
        left[labels] -= chosen[bundle] * has
    for bundle in () if chosen.any() else np.argsort(sizes, kind="stable"):
        labels, has = labels_of(bundle)
        if (has < left[labels]).all():
            return bundles == bundle
    return chosen[bundles]


def few_of_each(cells: pd.Series, each: int, random: np.random.Generator) -> np.ndarray:
    """Keep a row while one of its labels has under `each`. A common label may so get more."""
    members = _members(cells)
    kept, counts = np.zeros(len(cells), bool), np.zeros(members.shape[1], int)
    for row in _rarest_first(members, random):
        labels = members.indices[members.indptr[row] : members.indptr[row + 1]]
        kept[row] = counts[labels].min() < each
        counts[labels] += kept[row]
    return kept


def _members(cells: pd.Series) -> csr_array:
    """Return [rows, labels]. Having no label counts as one more."""
    return memberships([names or [""] for names in names_by_row(cells)])[1]


def _rarest_first(members: csr_array, random: np.random.Generator) -> np.ndarray:
    rarest = np.minimum.reduceat(members.sum(axis=0)[members.indices], members.indptr[:-1])
    return np.lexsort((random.permutation(len(rarest)), rarest))
