"""Message passing over a batch of document graphs.

A layer is made as `Layer(width)`, and maps `h [nodes, width], edge_index, edge_weight` to a new
`h`. The weights are PMI, not normalised. Each step has its own layer, unless `recurrent` is set.
`finetuning.identity_start` calls a layer's `start_as_identity()`, if it has one.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import elu
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.utils import add_self_loops

HEADS = 8
NEARLY_SHUT = -3.0  # a gate with this bias lets 5% through


def _with_loops(h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> tuple[Tensor, Tensor]:
    """The convolutions' own way first looks for loops, which stalls a GPU. Our graphs have none."""
    looped: tuple[Tensor, Tensor] = add_self_loops(edge_index, edge_weight, 1.0, h.size(0))
    return looped


class Gated(nn.Module):
    """TextING's gated update, where Â is the symmetrically normalised graph with no self-loops:

    a = Â H W,  z = σ(W_z a + U_z H),  r = σ(W_r a + U_r H),
    H' = z ⊙ tanh(W_h a + U_h (r ⊙ H)) + (1 - z) ⊙ H
    """

    recurrent = True

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gather = GCNConv(width, width, add_self_loops=False, normalize=True, bias=False)
        self.from_neighbours = nn.Linear(width, 3 * width)  # W_z, W_r, W_h and their biases
        self.gates_from_self = nn.Linear(width, 2 * width, bias=False)  # U_z, U_r
        self.candidate_from_self = nn.Linear(width, width, bias=False)  # U_h

    def start_as_identity(self) -> None:
        nn.init.constant_(self.from_neighbours.bias.data.chunk(3)[0], NEARLY_SHUT)

    def forward(self, h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        a_z, a_r, a_h = self.from_neighbours(self.gather(h, edge_index, edge_weight)).chunk(3, 1)
        h_z, h_r = self.gates_from_self(h).chunk(2, 1)
        update, reset = torch.sigmoid(a_z + h_z), torch.sigmoid(a_r + h_r)
        return update * torch.tanh(a_h + self.candidate_from_self(reset * h)) + (1 - update) * h


class Attention(nn.Module):
    """GAT, which learns its own weights for the edges."""

    def __init__(self, width: int) -> None:
        super().__init__()
        heads = math.gcd(width, HEADS)
        self.conv = GATConv(width, width // heads, heads, add_self_loops=False)

    def forward(self, h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        return elu(self.conv(h, _with_loops(h, edge_index, edge_weight)[0]))


class Convolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = GCNConv(width, width, add_self_loops=False)

    def forward(self, h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        return elu(self.conv(h, *_with_loops(h, edge_index, edge_weight)))


class Sage(nn.Module):
    """GraphSAGE, with the plain mean of the neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = SAGEConv(width, width)

    def forward(self, h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        return elu(self.conv(h, edge_index))
