"""The encoder in ONNX Runtime: against torch, in int8, and inside a saved blend."""

import json
import os
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, run_isolated, tickets

from graphtext import GraphtextError, load
from graphtext.blend import converted, embedding, sentences
from graphtext.blend.embedding import choose_precision, embed_corpus, embed_texts, freeze
from graphtext.blend.predict import BlendClassifier
from graphtext.classifier.folder import libraries_of, save
from graphtext.classifier.manifest import model_files
from graphtext.core.devices import CPU
from graphtext.models.kernel_ridge import KernelHead
from graphtext.text.encoders import runtime
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.runtime import Session
from graphtext.text.encoders.sentence_settings import MEAN, Pooling

FIXTURES = ROOT / "tests/fixtures"
MODES = ("cls", "max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")
TEXTS = ["", "a late parcel " * 20, "Où est ma carte? 📦", *tickets(40)["text"]]
TABLE = pd.DataFrame({"text": TEXTS})


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A released blend, its encoder in torch, and an empty cache of graphs."""
    monkeypatch.setattr(converted, "user_cache_path", lambda _: tmp_path / "cache")
    model = load(FIXTURES / "model-v2-blend", device="cpu")
    return model, sentences.restore_encoder(model.encoder.config, model.encoder.encoder, CPU)


@pytest.fixture(scope="module")
def in_int8(encoder, tmp_path_factory):
    """A saved blend whose head was made from `embed_texts`, and those embeddings."""
    source, folder = PretrainedEncoder(encoder), tmp_path_factory.mktemp("int8") / "model"
    embeddings, passages = embed_corpus(TABLE, source, 24, "auto", "cpu")
    head = KernelHead(embeddings, np.eye(len(TEXTS), 3), np.zeros(3))
    reader, weights, graph = freeze(source, 24, "int8")
    words = load(FIXTURES / "model-v2-tuned")
    parts = reader, weights, head, 1.0, MEAN, graph, passages
    save(BlendClassifier.from_parts(words, "mine", *parts), folder)
    return folder, embeddings


@pytest.mark.parametrize("pooling", [MEAN, Pooling(MODES, 1)])
def test_a_graph_embeds_as_torch_does(tiny, pooling, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    model, network = tiny
    subwords = model.reader.read([*TEXTS[1:], *["my invoice"] * 600])
    session = Session(*converted.convert(network, pooling, model.reader.longest))
    assert_allclose(session.embed(subwords), sentences.embed(network, subwords, pooling), atol=1e-5)


def test_one_trace_serves_any_weights_until_it_is_damaged(tiny, tmp_path, monkeypatch):
    model, network = tiny
    plain, traces, subwords = converted.trace, [], model.reader.read(TEXTS[1:])
    monkeypatch.setattr(converted, "trace", lambda *given: traces.append(1) or plain(*given))
    converted.convert(network, MEAN, 9)
    for weight in network.parameters():
        weight.data.normal_()
    found = Session(*converted.convert(network, MEAN, 9)).embed(subwords)
    assert_allclose(found, sentences.embed(network, subwords), atol=1e-5)
    assert len(traces) == 1
    (file,) = (tmp_path / "cache/onnx").iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    converted.convert(network, MEAN, 9)
    assert len(traces) == 2


def test_an_encoder_that_cannot_be_converted_runs_in_torch(tiny, monkeypatch, warnings_shown):
    def branching(tokens, counted, mode):
        return plain(tokens, counted, mode) + (1 if tokens.shape[1] > 20 else 0)

    plain, source = sentences.pool, PretrainedEncoder(str(FIXTURES / "model-v2-blend/encoder"))
    monkeypatch.setattr(sentences, "pool", branching)
    reader, weights, graph = freeze(source, 24, "int8")
    texts = pd.DataFrame({"text": ["", "my parcel", "late"]})
    expected = sentences.embed(tiny[1], reader.read(texts["text"].tolist()))
    assert_allclose(embed_texts(texts, source, 24, "auto", "cpu"), expected, atol=1e-5)
    assert (graph, weights.encoder.keys()) == (None, tiny[0].encoder.encoder.keys())
    assert sum("would differ" in warning for warning in warnings_shown) == 1


@pytest.mark.parametrize("limit", ["MAX_MEAN_ERROR", "MAX_ERROR"])
def test_int8_is_refused_where_it_disagrees(encoder, monkeypatch, limit):
    monkeypatch.setattr(embedding, limit, 1e-4)
    assert choose_precision(TABLE, PretrainedEncoder(encoder), 24, "auto", "cpu") == "float32"


def test_a_saved_blend_embeds_as_training_did_in_any_batch(in_int8):
    folder, embeddings = in_int8
    model = load(folder)
    assert json.loads((folder / "model.json").read_bytes())["format_version"] >= 4
    alone = [model.embeddings(model.features([text]))[0] for text in TEXTS]
    assert_allclose(alone, embeddings, rtol=0, atol=1e-6)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict_proba(TEXTS), model.predict_proba(TEXTS))
    in_torch = replace(model, graph=None, device="cpu")  # as on a GPU
    cosines = (in_torch.embeddings(in_torch.features(TEXTS)) * embeddings).sum(1)
    assert 0.995 < cosines.min() < 1 - 1e-5


def test_the_sums_for_other_processors_are_the_same(in_int8, monkeypatch):
    monkeypatch.setattr(runtime, "has_vnni", lambda: False)
    model = load(in_int8[0])
    assert_allclose(model.embeddings(model.features(TEXTS)), in_int8[1], rtol=0, atol=1e-6)


def test_it_predicts_with_only_its_libraries(in_int8):
    folder, numeric = in_int8[0], ("numpy", "scipy", "safetensors", "regex", "tqdm")
    assert {"torch", "transformers"}.isdisjoint(libraries_of(folder))
    labels = f"graphtext.load({str(folder)!a}).predict({TEXTS!a})"
    program = f"import graphtext, json; print(json.dumps({labels}))"
    modules = ["graphtext", *numeric, *libraries_of(folder)]
    assert run_isolated(program, ROOT / "src", *modules) == load(folder).predict(TEXTS)


def test_its_files_are_known_without_the_manifest(in_int8):
    folder = Path(shutil.copytree(in_int8[0], "copy"))
    listed = model_files(folder)
    (folder / "model.json").unlink()
    assert model_files(folder) == listed


@pytest.mark.parametrize("fault", ["relative", "absolute", "climbing", "operator"])
def test_a_graph_reads_no_file_and_has_no_operator_of_its_own(tiny, fault):
    model, network = tiny
    graph = converted.convert(network, MEAN, 9)[0]
    changed, names = onnx.load_from_string(graph.onnx), graph.weights
    if fault == "operator":
        changed.graph.node[-1].domain = "mine"
        changed.opset_import.append(onnx.helper.make_opsetid("mine", 1))
    else:
        tensor, names = changed.graph.initializer[0], names[1:]
        (file := Path("private")).write_bytes(model.encoder.encoder[tensor.name].tobytes())
        climbing = os.path.relpath(file, runtime.__file__)
        paths = {"relative": file, "absolute": file.resolve(), "climbing": climbing}
        tensor.external_data[0].value = str(paths[fault])
    save(replace(model, graph=graph), "whole")
    assert_allclose(load("whole").predict_proba(TEXTS), model.predict_proba(TEXTS), atol=1e-5)
    save(replace(model, graph=type(graph)(changed.SerializeToString(), names)), "changed")
    with pytest.raises(GraphtextError, match="is damaged"):
        load("changed", device="cpu")
