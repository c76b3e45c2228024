"""Finding near-copies: texts that share one of the checksums in `fingerprints.py`.

Texts that are filled in from a template look alike too, but their differences are their meaning. So
a large group is broken up if its labels vary, or if it holds most of a class.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .fingerprints import BODY, EDIT, EXACT, MOST, SPELT, WORDS, Fingerprints, fingerprints

LARGE_GROUP = 10  # different texts
MIN_AGREEMENT = 2 / 3  # the share of a large group's labels that must be the same
MAX_EDITS = 5  # texts joined by one-word edits; more are a template's, or a chain


def copy_ids(rows: pd.DataFrame) -> np.ndarray:
    """Return an id for each row, which its near-copies share. Ids count up in order of first use.

    `rows` has `text`, and may have `label`. An empty text is a copy of no other.
    """
    return _find_copies(rows)[0]


def training_checksums(rows: pd.DataFrame) -> np.ndarray:
    """Return the sorted checksums by which `has_copy_in` knows these rows' near-copies."""
    return np.unique(_find_copies(rows)[1])


def has_copy_in(texts: Iterable[str], checksums: np.ndarray) -> np.ndarray:
    """Return whether each text is a near-copy of one that gave `training_checksums`."""
    text_ids, distinct = _number(texts)
    prints = fingerprints(distinct)
    return np.isin(text_ids, prints.rows[np.isin(prints.checksums, checksums)])


def linked(count: int, rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Group `count` rows, joining any two of `rows` whose `keys` are equal."""
    order = np.argsort(keys)
    rows, keys = rows[order], keys[order]
    same = np.flatnonzero(keys[1:] == keys[:-1])
    links = coo_array((np.ones(len(same), bool), (rows[same], rows[same + 1])), (count, count))
    return connected_components(links, directed=False)[1]


def _number(texts: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    numbers: dict[str, int] = {}
    ids = [numbers.setdefault(text, len(numbers)) for text in texts]
    return np.array(ids, int), list(numbers)


def _find_copies(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's id, and the checksums that were not set aside as a template's."""
    if rows.empty:
        return np.empty(0, int), np.empty(0, np.int64)
    text_ids, distinct = _number(rows["text"].tolist())
    labels = rows["label"].to_numpy(object) if "label" in rows else np.full(len(rows), "")
    prints = _without_chains(fingerprints(distinct), len(distinct))
    groups = linked(len(distinct), prints.rows, prints.checksums)
    for level in (MOST, SPELT, BODY, WORDS):
        in_template = _is_template(groups, text_ids, labels)[groups]
        if not in_template.any():
            break
        prints = prints.where(~in_template[prints.rows] | (prints.levels < level))
        groups = linked(len(distinct), prints.rows, prints.checksums)
    has_text = np.isin(text_ids, prints.rows[prints.levels == EXACT])
    ids = np.where(has_text, groups[text_ids], -1 - np.arange(len(rows)))
    return pd.factorize(ids)[0], prints.checksums


def _without_chains(prints: Fingerprints, count: int) -> Fingerprints:
    """Drop the EDIT checksums wherever they would join more than a few texts that else differ."""
    closer = prints.where(prints.levels < EDIT)
    firsts = np.unique(linked(count, closer.rows, closer.checksums), return_index=True)[1]
    groups = linked(count, prints.rows, prints.checksums)
    joined = np.bincount(groups[firsts])[groups]
    return prints.where((prints.levels < EDIT) | (joined[prints.rows] <= MAX_EDITS))


def _is_template(groups: np.ndarray, text_ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return whether each group is a template's texts."""
    classes, names = pd.factorize(labels)
    members = coo_array((np.ones_like(classes), (groups[text_ids], classes))).tocsr()
    is_class = names != ""
    class_sizes = np.where(is_class, members.sum(axis=0), len(labels))
    holds_a_class = members.multiply(1 / class_sizes).max(axis=1).toarray() > 0.5
    labelled = members.multiply(is_class)
    varies = labelled.max(axis=1).toarray() < MIN_AGREEMENT * labelled.sum(axis=1)
    # If every class is a single group, nothing could be held out, however small the groups are.
    cannot_split = 1 < is_class.sum() == labelled.count_nonzero()
    is_large = np.bincount(groups) >= LARGE_GROUP
    return np.where(is_large, holds_a_class | varies, cannot_split & holds_a_class)
