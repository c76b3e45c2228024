"""Embeddings made from the corpus alone, which need no encoder."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from ..models.neighbours import unit

WIDTH = 256
CHARACTERS = 2000  # of each text
FITTED_TEXTS, TERMS = 10_000, 50_000


def embed_by_spelling(texts: Sequence[str]) -> np.ndarray:
    """Return unit rows: latent semantic analysis of runs of letters, which suits any language."""
    texts = [text[:CHARACTERS] for text in texts]
    worded = [text for text in dict.fromkeys(texts) if text.strip()]
    sample = [worded[at] for at in np.random.default_rng(0).permutation(len(worded))[:FITTED_TEXTS]]
    terms = TfidfVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 4),
        sublinear_tf=True,
        max_features=TERMS,
        dtype=np.float32,
    )
    counts = terms.fit_transform(sample or ["none"])
    axes = randomized_svd(counts, min(WIDTH, *counts.shape), n_iter=2, random_state=0)[2].T.copy()
    parts = (texts[at : at + FITTED_TEXTS] for at in range(0, len(texts), FITTED_TEXTS))
    return unit(np.concatenate([terms.transform(part) @ axes for part in parts]))
