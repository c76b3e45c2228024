"""Groups texts into fine themes, and those into a few broad ones.

Each text is its embedding and its spelling, smoothed over the document graph. k-means makes many
small clusters, Ward's method merges them, and k-means then refines the result. On its own, k-means
would often split one theme and join two others.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from ..core.errors import GraphtextError
from ..labelling.spelling import embed_by_spelling
from ..models.neighbours import document_graph, smoothed_points, unit
from ..text.text_cache import key_of

SPELLING_WEIGHT = 0.15  # beside the encoder's, because some themes turn on a single word
SMALL_CLUSTERS = 4  # for each theme
MAX_CHOSEN_THEMES = 200  # when no count is given
MIN_TEXTS_PER_THEME = 10  # on average, when no count is given
BROAD_THEMES = range(3, 13)
MAX_FITTED_TEXTS = 30_000  # the others join the nearest theme
SILHOUETTE_TEXTS = 3000
HANDLE, LINK = re.compile(r"(?<!\w)@\w+"), re.compile(r"https?://\S+")
MIN_HANDLE_USES = 20


@dataclass(frozen=True)
class Themes:
    """Themes are numbered from 0: broad ones by size, and fine ones by size within each."""

    fine: np.ndarray  # [rows]: -1 for an empty text
    broad: np.ndarray  # [fine themes]: the broad theme of each
    typicality: np.ndarray  # [rows]: the cosine between a text and the centre of its theme

    def preview(self) -> dict[str, np.ndarray]:
        return {"theme": self.fine, "typicality": self.typicality}


def theme_points(texts: pd.DataFrame, embeddings: np.ndarray | None = None) -> np.ndarray:
    """Return a unit vector for each text, smoothed over the document graph. An empty text has 0.

    Copies count once, and the order of the rows does not matter.
    """
    first, text_ids = _distinct(texts["text"])
    if not len(first):
        raise GraphtextError("Every text is empty. Name the text column with --text.")
    distinct = texts["text"].iloc[first].tolist()
    points = _centred(embed_by_spelling(list(map(without_addresses, distinct))))
    if embeddings is not None:
        meaning = _centred(_without_addressees(embeddings[first], distinct))
        points = np.hstack([SPELLING_WEIGHT**0.5 * points, (1 - SPELLING_WEIGHT) ** 0.5 * meaning])
    smoothed = smoothed_points(document_graph(points), points) if len(first) > 1 else points
    return np.where(text_ids[:, None] >= 0, smoothed[text_ids], 0).astype(np.float32)


def find_themes(texts: pd.DataFrame, points: np.ndarray, count: int | None, seed: int) -> Themes:
    """Group the rows into `count` fine themes, by default about the square root of their number."""
    first, text_ids = _distinct(texts["text"])
    points = points[first]
    fitted = points[:MAX_FITTED_TEXTS]
    different = len(np.unique(fitted.round(4), axis=0))
    if count and count > different:
        raise GraphtextError(
            f"Cannot find {count:,} themes among {different:,} different texts. Ask for fewer."
        )
    usual = min(round(len(first) ** 0.5), len(first) // MIN_TEXTS_PER_THEME, MAX_CHOSEN_THEMES)
    count = count or min(max(usual, 2), different)
    small = KMeans(min(SMALL_CLUSTERS * count, different), max_iter=10, random_state=seed)
    clusters = pd.factorize(small.fit_predict(fitted))[0]
    merged = _ward(fitted, clusters, [count])[0][clusters]
    start = _centres(fitted, merged)[0]
    fine = pd.factorize(KMeans(len(start), init=start).fit(fitted).predict(points))[0]
    broad = _broad_themes(points, fine)

    sizes = np.bincount(fine[text_ids[text_ids >= 0]])
    broad = np.argsort(np.argsort(-np.bincount(broad, sizes), kind="stable"))[broad]
    order = np.lexsort((-sizes, broad))
    typicality = np.einsum("tw,tw->t", points, unit(_centres(points, fine)[0])[fine])
    numbers = np.where(text_ids >= 0, np.argsort(order)[fine[text_ids]], -1)
    return Themes(numbers, broad[order], typicality[text_ids])


def _distinct(texts: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each distinct text's first row, in the order of their hashes, and each row's text."""
    keys = pd.Series([key_of(text).hex() if text.strip() else None for text in texts], dtype=object)
    text_ids = pd.factorize(keys, sort=True)[0]
    ids, first = np.unique(text_ids, return_index=True)
    return first[ids >= 0], text_ids


def without_addresses(text: str) -> str:
    """Remove @handles and links, which say who a text is for, and not what it is about."""
    return LINK.sub(" ", HANDLE.sub(" ", text))


def _without_addressees(embeddings: np.ndarray, texts: list[str]) -> np.ndarray:
    """Subtract what the commonest @handles explain, by least squares."""
    handles = [set(HANDLE.findall(text.lower())) for text in texts]
    uses = Counter(handle for found in handles for handle in found)
    common = sorted(h for h, n in uses.items() if n >= max(MIN_HANDLE_USES, len(texts) / 100))
    if not common:
        return embeddings
    has = np.array([[True, *(h in found for h in common)] for found in handles], embeddings.dtype)
    return np.asarray(embeddings - has @ np.linalg.lstsq(has, embeddings, rcond=1e-4)[0])


def _centred(points: np.ndarray) -> np.ndarray:
    return unit(points - points.mean(axis=0))


def _centres(points: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cluster's mean and size."""
    sizes = np.bincount(clusters)
    shares = (1 / sizes[clusters]).astype(points.dtype)
    return csr_array((shares, (clusters, np.arange(len(clusters))))) @ points, sizes


def _ward(points: np.ndarray, clusters: np.ndarray, counts: list[int]) -> list[np.ndarray]:
    """Merge clusters, and return each one's group at each of the descending `counts` of groups.

    SciPy's and scikit-learn's versions cannot start from clusters of different sizes.
    """
    centres, sizes = _centres(points, clusters)
    groups, results = np.arange(len(sizes)), []
    norms = np.square(centres).sum(1)
    costs = (norms[:, None] + norms - 2 * centres @ centres.T) / (1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    left = len(sizes)
    for count in counts:
        for _ in range(left - count):
            a, b = np.unravel_index(costs.argmin(), costs.shape)
            # The Lance-Williams update gives each group's cost of joining the merged pair.
            joined = (sizes + sizes[a]) * costs[a] + (sizes + sizes[b]) * costs[b]
            costs[a] = costs[:, a] = (joined - sizes * costs[a, b]) / (sizes + sizes[a] + sizes[b])
            costs[b] = costs[:, b] = np.inf
            sizes[a] += sizes[b]
            groups[groups == b] = a
        left = min(left, count)
        results.append(pd.factorize(groups)[0])
    return results


def _broad_themes(points: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """Return each fine theme's broad one. Among so few, the silhouette is a fair guide."""
    counts = [count for count in reversed(BROAD_THEMES) if 2 * count <= fine.max() + 1]
    if not counts or len(points) <= max(counts):
        return np.arange(fine.max() + 1)
    sample, themes = points[:SILHOUETTE_TEXTS], fine[:SILHOUETTE_TEXTS]
    return max(
        _ward(points, fine, counts), key=lambda broad: silhouette_score(sample, broad[themes])
    )
