"""A training loop written for the release's one class gives what today's two classes give."""

from dataclasses import asdict

import numpy as np
import pytest
import torch
from graphtext.models.folding import fold
from graphtext.models.product import PANEL, csr_product
from graphtext.models.wiring import Wiring
from scipy.sparse import random_array
from support import model_settings, random_tensor

from graphtext.models.tensorgcn import IntraGraph
from graphtext.models.tensorgcn.folding import FoldingNetwork
from graphtext.models.tensorgcn.paper import PaperNetwork


@pytest.mark.parametrize(("layout", "kind"), [("joint", PaperNetwork), ("words", FoldingNetwork)])
@pytest.mark.parametrize("merge", [None, "attention"])
def test_the_released_network_is_the_layouts_own(layout, kind, merge):
    _, tensor = random_tensor(np.random.default_rng(0), layout, extras=True)
    wiring = Wiring(tensor, 3, model_settings(merge=merge), torch.device("cpu"))
    results = []
    for make, folded in ((wiring.network, fold), (lambda n: kind(wiring, n), kind.to_scorer)):
        torch.manual_seed(0)
        network = make(4)
        if layout == "words":
            network.start_near_zero(torch.tensor([0.1, 0.2, 0.3, 0.4]))
        scores = network(wiring.spread, wiring.gather(np.arange(9)))
        scores.square().sum().backward()
        torch.optim.SGD(network.parameters(), 0.1).step()
        results.append((scores.detach().numpy(), asdict(folded(network, wiring))))
    np.testing.assert_equal(*results)


def test_the_released_layer_has_no_activation():
    _, tensor = random_tensor(np.random.default_rng(0), "words", graphs=1)
    wiring = Wiring(tensor, 3, model_settings(), torch.device("cpu"))
    layer, h = IntraGraph(1, 1, 5, 2), torch.randn(1, wiring.words, 5)
    expected = wiring.spread.matrix.to_dense() @ h @ layer.weight
    torch.testing.assert_close(layer(h, wiring.spread), expected)


def test_the_released_product_takes_a_csr_matrix_as_it_is():
    matrix = random_array((6, 9), density=0.4, format="csr", dtype=np.float32, rng=0)
    x, product = np.arange(27, dtype=np.float32).reshape(9, 3), np.empty((6, 3), np.float32)
    scratch = torch.empty(9 * PANEL).numpy()
    csr_product(matrix.indptr, matrix.indices, matrix.data, x, product, scratch, 1)
    np.testing.assert_allclose(product, matrix @ x, rtol=1e-5)
