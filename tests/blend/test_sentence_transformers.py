"""Our embeddings against the sentence-transformers library's, on two layers of real encoders."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from support import MINILM, ROOT, tickets

from graphtext import load
from graphtext.blend.embedding import embed_corpus, freeze, pooling_of
from graphtext.blend.predict import BlendClassifier
from graphtext.classifier.folder import save
from graphtext.models.kernel_ridge import KernelHead
from graphtext.text.encoders.pretrained import PretrainedEncoder

TEXTS = ["Où est MA carte? 📦", "No", "A LATE parcel, again. " * 7 + "Why?", *tickets(4)["text"]]
KINDS = {
    "BERT, mean": (MINILM, {}),
    "BERT, CLS, a prompt and Dense layers": (
        MINILM,
        {"mode": "cls", "prompt": "Ask: ", "dense": 1},
    ),
    "RoBERTa, lower case, a prompt that is not pooled": (
        "FacebookAI/roberta-base",
        {"lowercase": True, "prompt": "query: ", "pools_prompt": False},
    ),
    "MPNet, max, truncated": (
        "sentence-transformers/all-mpnet-base-v2",
        {"mode": "max", "width": 99},
    ),
}


def build(name, mode="mean", prompt="", pools_prompt=True, lowercase=False, dense=0, width=None):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    torch.manual_seed(0)
    network = modules.Transformer(name, config_kwargs={"num_hidden_layers": 2})
    size = network.get_embedding_dimension()
    layers = [network, modules.Pooling(size, mode, pools_prompt)]
    if dense:
        last = modules.Dense(40, 20, bias=False, activation_function=None)
        layers += [modules.Dense(size, 40), modules.Normalize(), modules.Dense(40, 40), last]
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"} if prompt else {}
    model = SentenceTransformer(modules=layers, device="cpu", truncate_dim=width, **prompts)
    model.save("mine", create_model_card=False)
    file = Path("mine/sentence_bert_config.json")
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"do_lower_case": lowercase}))
    return SentenceTransformer("mine", device="cpu")


@pytest.mark.parametrize("kind", KINDS)
def test_the_embeddings_are_the_librarys(hub, kind):
    name, options = KINDS[kind]
    expected = build(name, **options).encode(TEXTS, normalize_embeddings=True)
    encoder, table = PretrainedEncoder("mine"), pd.DataFrame({"text": TEXTS})
    found, passages = embed_corpus(table, encoder, 256, "float32", "cpu")
    assert_allclose(found, expected, atol=1e-5)
    if "dense" not in options:
        return

    # The further layers are saved with a blend, and run in int8 and in torch.
    head = KernelHead(found, np.eye(len(TEXTS), 3), np.zeros(3))
    words = load(ROOT / "tests/fixtures/model-v2-tuned")
    for precision, has_graph, tolerance in (("int8", True, 0.03), ("float32", False, 1e-5)):
        reader, weights, graph = freeze(encoder, 256, precision)
        parts = head, 1.0, pooling_of(encoder, reader), graph if has_graph else None, passages
        save(BlendClassifier.from_parts(words, "mine", reader, weights, *parts), "saved")
        model = load("saved", device="cpu")
        assert_allclose(model.embeddings(model.features(TEXTS)), expected, atol=tolerance)
