"""The rivals of `links.py`, on the same embeddings and splits, at their usual settings.

The two graph methods are transductive: the test rows' texts and links are in their graph.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GCN, CorrectAndSmooth
from torch_geometric.utils import remove_self_loops, to_torch_csr_tensor, to_undirected

EPOCHS, HIDDEN = 200, 64


def train_rivals(
    x: np.ndarray, rows: pd.DataFrame, links: pd.DataFrame | None, columns: list[str], seed: int
) -> Iterator[tuple[str, float]]:
    is_test = (rows["split"] == "test").to_numpy()
    train = np.flatnonzero(~is_test & (rows["label"] != ""))
    y = pd.Index(sorted(set(rows["label"].iloc[train]))).get_indexer(rows["label"])
    if links is None:
        predicted = {"gradient boosting": boost(x, rows[columns], y, train, seed)}
    else:
        ids = pd.Index(rows["id"])
        ends = np.stack([ids.get_indexer(links[end]) for end in ("source", "target")])
        edges = remove_self_loops(torch.tensor(ends[:, (ends >= 0).all(0)]))[0]
        edges = to_undirected(edges, num_nodes=len(x))
        predicted = {"GCN": gcn(x, edges, y, train, seed)}
        predicted["Correct and Smooth"] = correct_and_smooth(x, edges, y, train)
    for method, labels in predicted.items():
        yield method, float((labels == y)[is_test].mean())


def gcn(
    x: np.ndarray, edges: torch.Tensor, y: np.ndarray, train: np.ndarray, seed: int
) -> np.ndarray:
    """Two layers, as in Kipf and Welling. A fifth of the labels chooses the epoch."""
    torch.manual_seed(seed)
    shuffled = np.random.default_rng(seed).permutation(train)
    validation, train = np.split(shuffled, [len(train) // 5])
    features, labels = torch.tensor((x - x.mean(0)) / x.std()), torch.tensor(y)
    adjacency = to_torch_csr_tensor(edges, size=(len(x), len(x)))
    network = GCN(x.shape[1], HIDDEN, 2, int(y.max()) + 1, dropout=0.5, cached=True)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4)
    best, chosen = -1.0, None
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        cross_entropy(network.train()(features, adjacency)[train], labels[train]).backward()
        optimizer.step()
        with torch.no_grad():
            predicted = network.eval()(features, adjacency).argmax(1).numpy()
        if (accuracy := (predicted == y)[validation].mean()) >= best:
            best, chosen = accuracy, predicted
    return chosen


def correct_and_smooth(
    x: np.ndarray, edges: torch.Tensor, y: np.ndarray, train: np.ndarray
) -> np.ndarray:
    """Logistic regression, and then 50 steps of each kind with α = 0.8."""
    soft = LogisticRegression(C=10, max_iter=1000).fit(x[train], y[train]).predict_proba(x)
    method, known = CorrectAndSmooth(50, 0.8, 50, 0.8), torch.tensor(train)
    truth = torch.tensor(y[train])
    corrected = method.correct(torch.tensor(soft).float(), truth, known, edges)
    return method.smooth(corrected, truth, known, edges).argmax(1).numpy()


def boost(
    x: np.ndarray, columns: pd.DataFrame, y: np.ndarray, train: np.ndarray, seed: int
) -> np.ndarray:
    """Numbers go in as they are, and other columns as categories. Few labels get small leaves."""
    table = pd.DataFrame(x).add_prefix("x")
    for name, cells in columns.items():
        numbers = pd.to_numeric(cells, errors="coerce")
        table[name] = numbers if numbers.notna().any() else cells.astype("category")
    leaf = min(20, len(train) // 10)
    model = HistGradientBoostingClassifier(min_samples_leaf=leaf, random_state=seed)
    return model.fit(table.iloc[train], y[train]).predict(table)
