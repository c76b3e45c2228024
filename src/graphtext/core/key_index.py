"""A hash table that finds a whole array of keys at once."""

import numpy as np

SLOTS_A_KEY = 4  # at least
MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


class KeyIndex:
    """The positions of distinct `keys`, which are [keys, 1 or 2] of uint64.

    A key that finds its slot taken has the next free one. Whole keys are compared, so it is exact.
    """

    def __init__(self, keys: np.ndarray) -> None:
        self._keys = np.concatenate([keys, np.zeros((1, keys.shape[1]), np.uint64)])  # for -1
        self._bits = (SLOTS_A_KEY * len(self._keys)).bit_length()
        self._slots = np.full(1 << self._bits, -1, np.int32)
        waiting, slots = np.arange(len(keys)), _hashes(keys, self._bits)
        while len(waiting):
            free = self._slots[slots] < 0
            self._slots[slots[free]] = waiting[free]
            lost = np.flatnonzero(self._slots[slots] != waiting)
            waiting, slots = waiting[lost], (slots[lost] + 1) % len(self._slots)

    def __len__(self) -> int:
        return len(self._keys) - 1

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return each key's position, or -1."""
        slots = _hashes(keys, self._bits)
        found = self._slots.take(slots)
        waiting = self._others(found, keys)
        while len(waiting):
            slots[waiting] = later = (slots[waiting] + 1) & (len(self._slots) - 1)
            found[waiting] = held = self._slots.take(later)
            waiting = waiting[self._others(held, keys.take(waiting, axis=0))]
        return found

    def _others(self, held: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Say which of the keys met another key in their slot."""
        return np.flatnonzero(_differ(self._keys.take(held, axis=0), keys) & (held >= 0))


def representatives(keys: np.ndarray) -> np.ndarray:
    """Return for each key the position of an equal one, which is the same for nearly all such."""
    own, bits = np.arange(len(keys)), len(keys).bit_length() + 1
    slots, hashes = np.empty(1 << bits, np.int32), _hashes(keys, bits)
    slots[hashes] = own
    held = slots.take(hashes)
    return np.where(_differ(keys.take(held, axis=0), keys), own, held)


def _hashes(keys: np.ndarray, bits: int) -> np.ndarray:
    mixed = keys[:, 0] * MIXER
    for column in keys.T[1:]:
        mixed += column
        mixed *= MIXER
    mixed >>= np.uint64(64 - bits)
    return mixed.view(np.int64)


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`(first != second).any(axis=1)`, which is slow for short rows."""
    return (first != second).view(f"u{first.shape[1]}")[:, 0] != 0
