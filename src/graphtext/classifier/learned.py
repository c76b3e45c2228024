"""Checksums of a model's training texts, so that `evaluate` can warn when it scores those texts.

A text cannot be recovered from its checksum. But anyone who has a text can test whether the model
was trained on it.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from ..corpus.table import duplicate_key


def checksums_of(texts: Iterable[str]) -> np.ndarray:
    """Return the distinct checksums, sorted. Empty texts have none."""
    return np.unique(_checksums(filter(None, map(duplicate_key, texts))))


def was_trained_on(texts: Iterable[str], learned: np.ndarray) -> np.ndarray:
    """Return whether each text's checksum is in `learned`. Letter case and spacing are ignored."""
    return np.isin(_checksums(map(duplicate_key, texts)), learned)


def _checksums(keys: Iterable[str]) -> np.ndarray:
    digests = (blake2b(key.encode(errors="replace"), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), "<i8")
