"""Word pairs and word vectors, against plain versions."""

from collections import Counter
from itertools import pairwise
from math import log

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import documents_of, random_tensor, random_tokens

from graphtext.tensorgcn.graphs.tensor import word_features
from graphtext.text import pairs


@pytest.mark.parametrize("seed", range(5))
def test_pairs_match_plain_counting(seed):
    random = np.random.default_rng(seed)
    tokens, unseen = random_tokens(random), random_tokens(random)
    holding = Counter(pair for ids in documents_of(tokens) for pair in set(pairwise(ids)))
    kept = sorted(pair for pair, documents in holding.items() if documents > 1)
    found = pairs.find_pairs(tokens, 0.5)
    assert list(zip(*found.words(np.arange(len(found.keys))), strict=True)) == kept

    rows = found.rows(unseen.ids, unseen.offsets).toarray()
    for ids, row in zip(documents_of(unseen), rows, strict=True):
        counts = Counter(pairwise(ids))
        plain = np.array(
            [counts[p] and (1 + log(counts[p])) * (1 + log(len(tokens) / holding[p])) for p in kept]
        )
        assert_allclose(row, 0.5 * plain / (np.linalg.norm(plain) or 1), rtol=1e-5)


def test_only_the_commonest_pairs_are_kept(monkeypatch):
    tokens = random_tokens(np.random.default_rng(0))
    every = pairs.find_pairs(tokens, 1)
    monkeypatch.setattr(pairs, "MAX_PAIRS", 6)
    few = pairs.find_pairs(tokens, 1)
    assert 0 < len(few.keys) <= 6
    assert few.idf.max() < every.idf[~np.isin(every.keys, few.keys)].min()
    assert pairs.find_pairs(random_tokens(np.random.default_rng(0), longest=2), 1) is None


def test_features_are_centred_and_scaled_and_a_word_with_no_vector_has_none():
    random = np.random.default_rng(0)
    rows = random_tensor(random, "words")[1].documents
    vectors = random.normal(3, 1, (rows.shape[1], 6))
    vectors[2] = 0
    features = word_features(vectors, rows)
    assert not features[2].any()
    assert_allclose((rows @ features).mean(0), 0, atol=1e-5)
    assert np.square(rows @ features).sum(1).mean() == pytest.approx(1, rel=1e-4)
    assert_allclose(
        word_features(vectors * random.uniform(1, 9, (12, 1)), rows), features, atol=1e-4
    )
