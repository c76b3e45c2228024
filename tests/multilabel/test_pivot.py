import json

import numpy as np
import pytest
from support import random_tokens

from graphtext.core.records import load_record, save_record
from graphtext.graphs.document_word import inverse_document_frequency, mean_length, weigh_documents
from graphtext.graphs.pairs import WordPairs, find_pairs


def test_pivoted_rows_are_divided_by_the_root_of_length_times_the_mean_length():
    counts = random_tokens(np.random.default_rng(0)).counts()
    idf, dense = inverse_document_frequency(counts), counts.toarray()
    weights = (dense > 0) * (1 + np.log(dense.clip(min=1))) * (1 + idf)
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    rows = weigh_documents(counts, idf, "words", mean_length(counts, idf)).toarray()
    assert rows == pytest.approx(weights / np.sqrt(lengths * lengths.mean()).clip(1e-9), rel=1e-5)
    assert np.square(rows).sum(1).mean() == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("pivoted", [False, True])
def test_a_pivot_is_saved_only_if_there_is_one(tmp_path, pivoted):
    pairs = find_pairs(random_tokens(np.random.default_rng(0)), 1, pivoted)
    save_record(pairs, tmp_path, "pairs")
    assert ("pivot" in json.loads((tmp_path / "pairs.json").read_text())) == pivoted
    assert load_record(WordPairs, tmp_path, "pairs").pivot == pairs.pivot
