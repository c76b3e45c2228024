"""The further slices of the tensor, against equations 7 and 8 written out with dense matrices."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from support import model_settings, random_tensor

from graphtext.core.devices import CPU, seeded
from graphtext.tensorgcn.inputs import as_array
from graphtext.tensorgcn.model import SLOPE, TensorGCN
from graphtext.tensorgcn.slices import SlicedInputs, message_tables, with_empty_slices


def means(matrix):
    return matrix / matrix.sum(1, keepdims=True).clip(min=1e-12)


@pytest.mark.parametrize("exchange", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_the_network_with_further_slices(seed, exchange):
    random = np.random.default_rng(seed)
    _, tensor = random_tensor(random, "words", graphs=2)
    count, words = tensor.documents.shape
    links = np.triu(random.random((count, count)) * (random.random((count, count)) < 0.2), 1)
    links, members = links + links.T, np.eye(4)[random.integers(4, size=count)][:, :3]
    tensor = replace(tensor, links={"a": csr_array(links)}, columns={"b": csr_array(members)})
    inputs = SlicedInputs(with_empty_slices(tensor), 2, model_settings(exchange=exchange), CPU)
    with seeded(seed, CPU):
        network = TensorGCN(inputs, classes=3).eval()

    def leaky(h):
        return np.where(h > 0, h, SLOPE * h)

    def between(h, weight):
        return np.stack(
            [sum(h[k] @ as_array(weight[k]) for k in range(4) if k != g) for g in range(4)]
        )

    x, related = tensor.documents.toarray(), [means(links), members @ means(members.T)]
    first = [*(a.toarray() for a in tensor.adjacency(2)), np.eye(words), np.eye(words)]
    h = leaky(np.stack(first) @ as_array(network.intra1))
    h = leaky(between(h, network.inter1)) if exchange else h
    z = np.stack([x, x, *(edges @ x for edges in related)]) @ h @ as_array(network.intra2)
    expected = (between(z, network.inter2) if exchange else z).mean(0)
    with torch.no_grad():
        scores = as_array(network(inputs.edges_to(np.arange(count))))
    np.testing.assert_allclose(scores, expected, atol=1e-5)

    # The scores are the slices' tables, applied to the words that each slice gathers.
    gathered = np.stack([x, x, *(edges @ x for edges in related)])
    folded = (gathered @ message_tables(network, inputs)).sum(0) * (3 if exchange else 1) / 4
    np.testing.assert_allclose(folded, expected, atol=1e-5)
