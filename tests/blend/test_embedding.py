"""Sentence embeddings against transformers, and their cache."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from support import tickets
from transformers import AutoModel, AutoTokenizer

from graphtext.blend import embedding
from graphtext.core.checkpoints import Cache, cache_in
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.runtime import Session


def embed(encoder, texts, max_length=24, precision="float32"):
    table = pd.DataFrame({"text": texts})
    return embedding.embed_texts(table, PretrainedEncoder(encoder), max_length, precision, "cpu")


def test_an_embedding_is_the_mean_of_its_own_tokens(encoder):
    texts = ["", *tickets(6)["text"], ""]
    network, tokenizer = AutoModel.from_pretrained(encoder), AutoTokenizer.from_pretrained(encoder)
    found = embed(encoder, texts)
    for text, row in zip(texts, found, strict=True):
        with torch.no_grad():
            mean = network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)
        assert_allclose(row, mean / mean.norm(), atol=1e-5)
    assert_allclose(embed(encoder, texts, precision="int8"), found, atol=0.02)


def test_a_broken_stage_goes_on_from_its_last_shard(encoder, tmp_path, monkeypatch):
    texts, plain, sizes = tickets(10)["text"].tolist(), Session.embed, []

    def counting(session, subwords):
        sizes.append(len(subwords.offsets) - 1)
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return plain(session, subwords)

    whole = embed(encoder, texts)
    monkeypatch.setattr(embedding, "SHARD_TEXTS", 4)
    monkeypatch.setattr(Session, "embed", counting)
    with cache_in(Cache(tmp_path / "cache")):
        with pytest.raises(KeyboardInterrupt):
            embed(encoder, texts)
        assert_allclose(embed(encoder, texts), whole, atol=1e-5)
        embed(encoder, [*texts, "one more"])
        assert sizes == [4, 4, 4, 2, 1]
        assert not np.allclose(embed(encoder, texts, max_length=5), whole, atol=1e-2)
