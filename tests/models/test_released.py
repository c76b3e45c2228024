"""A training loop written for the release's one class gives what today's two classes give."""

from dataclasses import asdict

import numpy as np
import pytest
import torch
from graphtext.models.folding import fold
from graphtext.models.wiring import Wiring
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
