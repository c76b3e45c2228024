"""Batches of sequences that differ in length."""

from collections.abc import Iterator

import numpy as np
import torch


def length_batches(lengths: np.ndarray, max_tokens: int) -> Iterator[np.ndarray]:
    """Yield batches of indices, longest sequences first, with about `max_tokens` tokens in each.

    A batch holds sequences of similar length, so little of it is padding.
    """
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(1, max_tokens // max(1, lengths[order[0]]))
        yield order[:size]
        order = order[size:]


def padded(ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> torch.Tensor:
    """Return the slices `ids[start : start + length]` as rows of a tensor, right-padded with 0."""
    positions = np.arange(max(1, lengths.max()))
    rows = ids.take(starts[:, None] + positions, mode="clip")
    return torch.from_numpy(np.where(positions < lengths[:, None], rows, 0)).long()


def shuffled_batches(
    documents: np.ndarray, lengths: np.ndarray, size: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Return batches of documents of similar length, in random order.

    The lengths get random noise. Otherwise a class of long texts would fill whole batches.
    """
    noisy = (lengths[documents] + 1) * random.uniform(0.75, 1.25, len(documents))
    ordered = documents[np.argsort(noisy)]
    starts = random.permutation(range(0, len(ordered), size))
    return [ordered[start : start + size] for start in starts]
