"""Stratified sampling of multi-label rows."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array, hstack

from ..labels.sets import label_matrix, names_by_row


def hold_out_sets(
    cells: pd.Series, groups: np.ndarray, wanted: int, random: np.random.Generator
) -> np.ndarray:
    """Hold out about `wanted` rows, in whole groups, but never all the rows of a label.

    As in iterative stratification, the rarest labels go first. A group is held out if that brings
    the held-out share of its labels, and of all rows placed so far, nearer the target.
    """
    rows, sizes, share = np.arange(len(cells)), np.bincount(groups), wanted / len(cells)
    members = coo_array((np.ones_like(rows), (groups, rows))).tocsr() @ _label_matrix(cells)
    members = hstack([members, csr_array(sizes[:, None])], format="csr")
    remaining, chosen = members.sum(axis=0), np.zeros(len(sizes), bool)
    weights = remaining**-0.5
    excess = random.random(len(remaining)) - 0.5  # so that 0.4 rows does not always round to 0

    def labels_of(group: int) -> tuple[np.ndarray, np.ndarray]:
        span = slice(members.indptr[group], members.indptr[group + 1])
        return members.indices[span], members.data[span]

    for group in _rarest_first(members, random):
        labels, counts = labels_of(group)
        kept = excess[labels] - share * counts
        is_nearer = ((kept + counts) ** 2 - kept**2) @ weights[labels] < 0
        chosen[group] = is_nearer and (counts < remaining[labels]).all()
        excess[labels] = kept + chosen[group] * counts
        remaining[labels] -= chosen[group] * counts
    if chosen.any():
        return chosen[groups]
    for group in np.argsort(sizes, kind="stable"):  # hold out the smallest that can be spared
        labels, counts = labels_of(group)
        if (counts < remaining[labels]).all():
            return groups == group
    return chosen[groups]


def sample_per_label(cells: pd.Series, per_label: int, random: np.random.Generator) -> np.ndarray:
    """Return a mask that keeps `per_label` rows of each label. A common label may get more."""
    members = _label_matrix(cells)
    kept, counts = np.zeros(len(cells), bool), np.zeros(members.shape[1], int)
    for row in _rarest_first(members, random):
        labels = members.indices[members.indptr[row] : members.indptr[row + 1]]
        kept[row] = counts[labels].min() < per_label
        counts[labels] += kept[row]
    return kept


def _label_matrix(cells: pd.Series) -> csr_array:
    """Return a 0/1 matrix of [rows, labels], with an extra label for rows that have none."""
    return label_matrix([names or [""] for names in names_by_row(cells)])[1]


def _rarest_first(members: csr_array, random: np.random.Generator) -> np.ndarray:
    rarest = np.minimum.reduceat(members.sum(axis=0)[members.indices], members.indptr[:-1])
    return np.lexsort((random.permutation(len(rarest)), rarest))
