"""A user's builder, parser and layer, which every release and today's code can run."""

from itertools import pairwise

import numpy as np
import torch
from scipy.sparse import csr_array
from torch_geometric.nn import GraphConv


def shared_prefix(tokens, settings, texts, dependencies, word_vectors, lstm, device):
    assert tokens.counts().shape == (len(tokens.rows), len(tokens.words))
    assert tokens.offsets[-1] == len(tokens.ids)
    assert len(word_vectors) == len(tokens.words)
    assert len(texts["text"]) > tokens.rows.max()
    assert {"row", "head", "dependent", "relation"} <= set(dependencies)
    prefixes = [word[: settings["letters"]] for word in tokens.words]
    group = np.unique(prefixes, return_inverse=True)[1]
    member = csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
    return member @ member.T


class Chain:
    def __init__(self, settings):
        assert settings.most_failures

    def identity(self):
        return "chain"

    def parse(self, texts):
        for text in texts:
            yield [(head, word, "next") for head, word in pairwise(text.split())]


class Residual(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv = GraphConv(width, width, aggr="mean")

    def forward(self, h, edge_index, edge_weight):
        return h + torch.relu(self.conv(h, edge_index, edge_weight))
