"""The embeddings, the kernel head and the mix, against plain versions."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from support import tickets
from transformers import AutoModel, AutoTokenizer

from graphtext.blend import embedding
from graphtext.blend.model import WEIGHTS, choose_mix
from graphtext.core.checkpoints import Cache, cache_in
from graphtext.models.kernel_ridge import BlendSettings, fit_head
from graphtext.models.results import BestHyperparameters
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.runtime import Session


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("landmarks", [60, 25])
def test_the_head_is_kernel_ridge_or_its_nystroem_form(balanced, landmarks, monkeypatch):
    monkeypatch.setattr("graphtext.models.kernel_ridge.BLOCK", 16)
    random = np.random.default_rng(0)
    x, y = random.normal(size=(100, 8)).astype(np.float32), random.choice(3, 60, p=(0.6, 0.3, 0.1))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    head = fit_head(x[:60], y, 3, BlendSettings(landmarks=landmarks), balanced)
    assert len(head.landmarks) == landmarks

    shares = 20 / np.bincount(y)[y] if balanced else np.ones(60)
    targets = 2 * np.eye(3)[y] - 1
    mean = np.average(targets, axis=0, weights=shares)
    plain = KernelRidge(alpha=0.5, kernel="rbf", gamma=1)  # on unit vectors, the same kernel
    inputs = x
    if landmarks < 60:
        values, vectors = np.linalg.eigh(np.exp(2 * (head.landmarks @ head.landmarks.T - 1)))
        inputs = np.exp(2 * (x @ head.landmarks.T - 1)) @ vectors / np.sqrt(values)
        plain = Ridge(alpha=0.5, fit_intercept=False)
    plain.fit(inputs[:60], targets - mean, shares)
    assert_allclose(head.scores(x), plain.predict(inputs) + mean, atol=1e-3)


def test_copies_of_a_text_do_not_break_the_head():
    x, y = np.tile(np.eye(2, dtype=np.float32), (20, 1)), np.arange(40) % 2
    head = fit_head(x, y, 2, BlendSettings(landmarks=10), False)
    assert (head.scores(x).argmax(1) == y).all()


def test_the_weight_follows_the_evidence_and_stays_even_with_little():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 2000)
    good, noise = 2 * np.eye(3)[y] + random.normal(size=(2000, 3)), random.normal(size=(2000, 3))

    def weight(graph, encoder, count=2000):
        parts = (graph[:count], encoder[:count], y[:count])
        return choose_mix(BestHyperparameters(1, 1, 0, 0), *parts, WEIGHTS).encoder_weight

    assert (weight(good, noise), weight(noise, good)) == (0, 1)
    assert weight(np.eye(3)[y] + noise / 9, np.eye(3)[y], 6) == 0.5


def embed(encoder, texts, longest=24, precision="float32"):
    table = pd.DataFrame({"text": texts})
    return embedding.embed_texts(table, PretrainedEncoder(encoder), longest, precision, "cpu")


def test_an_embedding_is_the_mean_of_its_own_tokens(encoder, warnings_shown):
    texts = ["", "a late parcel " * 20, *tickets(6)["text"], ""]
    network, tokenizer = AutoModel.from_pretrained(encoder), AutoTokenizer.from_pretrained(encoder)
    found = embed(encoder, texts)
    for text, row in zip(texts, found, strict=True):
        inputs = tokenizer(text, truncation=True, max_length=24, return_tensors="pt")
        with torch.no_grad():
            mean = network(**inputs).last_hidden_state[0].mean(0)
        assert_allclose(row, mean / mean.norm(), atol=1e-5)
    assert "first 24 tokens of 1 longer document" in warnings_shown[0]
    assert_allclose(embed(encoder, texts, precision="int8"), found, atol=0.02)


def test_a_broken_stage_goes_on_from_its_last_shard(encoder, tmp_path, monkeypatch):
    texts, plain, sizes = tickets(10)["text"].tolist(), Session.embed, []

    def counting(session, subwords):
        sizes.append(len(subwords.cut))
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
        assert not np.allclose(embed(encoder, texts, longest=5), whole, atol=1e-2)
