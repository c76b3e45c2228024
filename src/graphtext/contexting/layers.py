"""Message-passing layers for the documents' graphs.

A layer is constructed as `Layer(width)`, and called as `layer(h, edge_index, edge_weight)`:

    h:           [nodes, width], and the result has the same shape
    edge_index:  [2, edges]
    edge_weight: [edges], the PMI, not normalised

Each step gets its own instance, unless the class sets `recurrent = True`. If a layer has the method
`start_as_identity()`, `finetuning.identity_start` calls it.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import elu
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.utils import add_self_loops

MAX_ATTENTION_HEADS = 8
CLOSED_GATE_BIAS = -3.0  # sigmoid(-3) is about 0.05


def _with_self_loops(h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> tuple[Tensor, Tensor]:
    """Add self-loops of weight 1.

    PyTorch Geometric's layers would first look for existing ones, which makes the host wait for the
    GPU. Our graphs have none.
    """
    looped: tuple[Tensor, Tensor] = add_self_loops(edge_index, edge_weight, 1.0, h.size(0))
    return looped


class Gated(nn.Module):
    """TextING's gated update, a GRU over the neighbours' messages.

        a  = Â H W
        z  = σ(W_z a + U_z H)
        r  = σ(W_r a + U_r H)
        H' = z ⊙ tanh(W_h a + U_h (r ⊙ H)) + (1 - z) ⊙ H

    Â = D^-½ A D^-½ is the normalised adjacency matrix, with no self-loops.
    """

    recurrent = True

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gather = GCNConv(width, width, add_self_loops=False, normalize=True, bias=False)
        self.from_neighbours = nn.Linear(width, 3 * width)  # W_z, W_r, W_h and their biases
        self.gates_from_self = nn.Linear(width, 2 * width, bias=False)  # U_z, U_r
        self.candidate_from_self = nn.Linear(width, width, bias=False)  # U_h

    def start_as_identity(self) -> None:
        """Nearly close the update gate z, so that H' ≈ H."""
        nn.init.constant_(self.from_neighbours.bias.data.chunk(3)[0], CLOSED_GATE_BIAS)

    def forward(self, h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        a_z, a_r, a_h = self.from_neighbours(self.gather(h, edge_index, edge_weight)).chunk(3, 1)
        h_z, h_r = self.gates_from_self(h).chunk(2, 1)
        update, reset = torch.sigmoid(a_z + h_z), torch.sigmoid(a_r + h_r)
        return update * torch.tanh(a_h + self.candidate_from_self(reset * h)) + (1 - update) * h


class Attention(nn.Module):
    """A graph attention layer (GAT). It learns its own edge weights, and ignores the PMI."""

    def __init__(self, width: int) -> None:
        super().__init__()
        heads = math.gcd(width, MAX_ATTENTION_HEADS)
        self.conv = GATConv(width, width // heads, heads, add_self_loops=False)

    def forward(self, h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        return elu(self.conv(h, _with_self_loops(h, edge_index, edge_weight)[0]))


class Convolution(nn.Module):
    """A graph convolution (GCN), weighted by the PMI."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = GCNConv(width, width, add_self_loops=False)

    def forward(self, h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        return elu(self.conv(h, *_with_self_loops(h, edge_index, edge_weight)))


class Sage(nn.Module):
    """GraphSAGE with the mean aggregator. It ignores the PMI."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = SAGEConv(width, width)

    def forward(self, h: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        return elu(self.conv(h, edge_index))
