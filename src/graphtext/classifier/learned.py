"""Which texts a model was trained on, as checksums, so that a score on them can be called out.

A text cannot be read back from its checksum. Whoever has a text can tell that it was among them.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from ..corpus.table import duplicate_key


def checksums_of(texts: Iterable[str]) -> np.ndarray:
    """Return the distinct checksums, sorted. Empty texts have none."""
    return np.unique(_checksums(filter(None, map(duplicate_key, texts))))


def was_learned(texts: Iterable[str], learned: np.ndarray) -> np.ndarray:
    """Say for each text whether it is in `learned`, but for letter case and spacing."""
    return np.isin(_checksums(map(duplicate_key, texts)), learned)


def _checksums(keys: Iterable[str]) -> np.ndarray:
    digests = (blake2b(key.encode(errors="replace"), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), "<i8")
