"""A hash table in NumPy, which looks up a whole array of keys in one call."""

import numpy as np

MIN_SLOTS_PER_KEY = 4
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / the golden ratio, for Fibonacci hashing


class KeyIndex:
    """Maps distinct `keys` to their positions. `keys` is a uint64 array of shape [keys, 1 or 2].

    Collisions are resolved by linear probing. Whole keys are compared, so a lookup is exact.
    """

    def __init__(self, keys: np.ndarray) -> None:
        # An empty slot holds -1, which indexes the extra row.
        self._keys = np.concatenate([keys, np.zeros((1, keys.shape[1]), np.uint64)])
        self._bits = (MIN_SLOTS_PER_KEY * len(self._keys)).bit_length()
        self._slots = np.full(1 << self._bits, -1, np.int32)
        pending, slots = np.arange(len(keys)), _hashes(keys, self._bits)
        while len(pending):
            free = self._slots[slots] < 0
            self._slots[slots[free]] = pending[free]
            collided = np.flatnonzero(self._slots[slots] != pending)
            pending, slots = pending[collided], (slots[collided] + 1) % len(self._slots)

    def __len__(self) -> int:
        return len(self._keys) - 1

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return each key's position, or -1 if it is not in the table."""
        slots = _hashes(keys, self._bits)
        found = self._slots.take(slots)
        pending = self._collisions(found, keys)
        while len(pending):
            slots[pending] = next_slots = (slots[pending] + 1) & (len(self._slots) - 1)
            found[pending] = stored = self._slots.take(next_slots)
            pending = pending[self._collisions(stored, keys.take(pending, axis=0))]
        return found

    def _collisions(self, stored: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Return the indices of the keys whose slot holds a different key."""
        return np.flatnonzero(_differ(self._keys.take(stored, axis=0), keys) & (stored >= 0))


def representatives(keys: np.ndarray) -> np.ndarray:
    """Return, for each key, the position of an equal key: a fast, approximate `np.unique`.

    Equal keys get the same position unless their hash collides with another key's. Then each of
    them gets its positions position.
    """
    positions, bits = np.arange(len(keys)), len(keys).bit_length() + 1
    slots, hashes = np.empty(1 << bits, np.int32), _hashes(keys, bits)
    slots[hashes] = positions
    stored = slots.take(hashes)
    return np.where(_differ(keys.take(stored, axis=0), keys), positions, stored)


def _hashes(keys: np.ndarray, bits: int) -> np.ndarray:
    mixed = keys[:, 0] * MULTIPLIER
    for column in keys.T[1:]:
        mixed += column
        mixed *= MULTIPLIER
    mixed >>= np.uint64(64 - bits)
    return mixed.view(np.int64)


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A faster `(first != second).any(axis=1)`, for rows of one or two values."""
    return (first != second).view(f"u{first.shape[1]}")[:, 0] != 0
