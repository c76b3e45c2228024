"""Batches of sequences that differ in length."""

from collections.abc import Iterator

import numpy as np
import torch


def length_batches(lengths: np.ndarray, most_tokens: int) -> Iterator[np.ndarray]:
    """Group sequences of like length, longest first, so that little of a batch is padding."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(1, most_tokens // max(1, lengths[order[0]]))
        yield order[:size]
        order = order[size:]


def padded(ids: np.ndarray, begins: np.ndarray, lengths: np.ndarray) -> torch.Tensor:
    """Return the sequences as rows of one tensor, padded at the end with word 0."""
    place = np.arange(max(1, lengths.max()))
    taken = ids.take(begins[:, None] + place, mode="clip")
    return torch.from_numpy(np.where(place < lengths[:, None], taken, 0)).long()


def shuffled_batches(
    documents: np.ndarray, lengths: np.ndarray, size: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Batch documents of roughly one length. The noise stops length from sorting the classes."""
    noisy = (lengths[documents] + 1) * random.uniform(0.75, 1.25, len(documents))
    ordered = documents[np.argsort(noisy)]
    return [ordered[at : at + size] for at in random.permutation(range(0, len(ordered), size))]
