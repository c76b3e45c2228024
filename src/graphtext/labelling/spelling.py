"""Text embeddings that need no encoder, because they are learned from the corpus's spelling."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from ..models.neighbours import unit

NO_ENCODER = "none"  # the value of --encoder that asks for these
DIMENSIONS = 256
MAX_TEXT_LENGTH = 2000  # characters
MAX_FEATURES = 50_000
BATCH_SIZE = 10_000  # texts; the projection is fitted on one random batch


def embed_by_spelling(texts: Sequence[str]) -> np.ndarray:
    """Return unit vectors by latent semantic analysis of character n-grams, in any language."""
    texts = [text[:MAX_TEXT_LENGTH] for text in texts]
    distinct = [text for text in dict.fromkeys(texts) if text.strip()]
    order = np.random.default_rng(0).permutation(len(distinct))
    sample = [distinct[index] for index in order[:BATCH_SIZE]]
    vectorizer = TfidfVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 4),
        sublinear_tf=True,
        max_features=MAX_FEATURES,
        dtype=np.float32,
    )
    tfidf = vectorizer.fit_transform(sample or ["none"])  # it refuses an empty vocabulary
    _, _, components = randomized_svd(
        tfidf, min(DIMENSIONS, *tfidf.shape), n_iter=2, random_state=0
    )
    projection = components.T.copy()
    batches = (texts[start : start + BATCH_SIZE] for start in range(0, len(texts), BATCH_SIZE))
    return unit(np.concatenate([vectorizer.transform(batch) @ projection for batch in batches]))
