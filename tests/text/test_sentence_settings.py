"""An encoder is used as sentence-transformers' files say, and a saved blend remembers how."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from support import ROOT
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoModel, PreTrainedTokenizerFast

from graphtext import GraphtextError, load
from graphtext.blend.embedding import embed_corpus, embed_texts, freeze, pooling_of, sentence_reader
from graphtext.blend.predict import BlendClassifier
from graphtext.classifier.folder import save
from graphtext.core.checkpoints import Cache, cache_in
from graphtext.models.kernel_ridge import KernelHead
from graphtext.text.encoders.pretrained import PretrainedEncoder

TEXTS = ["", "A cab", "Late parcel", "a b", "No"]
PLAIN = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(0),
    "mean": lambda tokens: tokens.mean(0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(1, len(tokens) + 1)),
    "lasttoken": lambda tokens: tokens[-1],
}
LETTERS = "▁<>/abcdefghijklmnopqrstuvwxyz:"
PROMPT = {"prompts": {"query": "ab: ", "document": "b"}, "default_prompt_name": "query"}


def make(name="mine", pooling=None, reading=None, prompts=None, after="Normalize"):
    """A tiny encoder with a tokenizer of XLM-R's kind, whose vocabulary has the special tokens."""
    folder = Path(shutil.copytree(ROOT / "tests/fixtures/model-v2-blend/encoder", name))
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = [(token, 0.0) for token in special] + [(letter, -5.0) for letter in LETTERS]
    backend = Tokenizer(models.Unigram(pieces, 3))
    backend.normalizer, backend.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
    ends = [("<s>", 0), ("</s>", 2)]
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    names = dict(zip(("cls_token", "pad_token", "sep_token", "unk_token"), special, strict=True))
    PreTrainedTokenizerFast(tokenizer_object=backend, **names).save_pretrained(folder)
    modules = [("Transformer", ""), ("Pooling", "1_Pooling"), (after, "2")]
    (folder / "1_Pooling").mkdir()
    for file, content in {
        "modules": [{"type": f"sentence_transformers.models.{m}", "path": p} for m, p in modules],
        "1_Pooling/config": pooling or {},
        "sentence_bert_config": reading or {},
        "config_sentence_transformers": prompts or {},
    }.items():
        (folder / f"{file}.json").write_text(json.dumps(content))
    return PretrainedEncoder(name)


def embed(encoder, max_length=24):
    return embed_texts(pd.DataFrame({"text": TEXTS}), encoder, max_length, "float32", "cpu")


def by_hand(encoder, modes, prompt="", skipped=0, change=str):
    network = AutoModel.from_pretrained(encoder.name)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(encoder.name)
    for text in TEXTS:
        ids = tokenizer.encode(change(prompt + text).strip())
        tokens = network(torch.tensor([ids])).last_hidden_state[0].detach().numpy()
        tokens = tokens[min(skipped, len(ids) - 1) :]
        joined = np.concatenate([PLAIN[mode](tokens) for mode in modes])
        yield joined / np.linalg.norm(joined)


CASES = [
    ({"pooling": {"pooling_mode": list(PLAIN)}}, {"modes": PLAIN}),
    ({"pooling": {"pooling_mode_cls_token": True}}, {"modes": ["cls"]}),
    ({"reading": {"do_lower_case": True}}, {"change": str.lower}),
    ({"prompts": PROMPT}, {"prompt": "ab: "}),
    ({"prompts": PROMPT, "pooling": {"include_prompt": False}}, {"prompt": "ab: ", "skipped": 6}),
    ({"prompts": {"prompts": {"Classification": "c: "}}}, {"prompt": "c: "}),
    ({"name": "e5-small-v2"}, {"prompt": "query: "}),
    ({}, {}),
]


def test_each_setting_is_followed_and_has_its_own_cache_and_identity(tmp_path):
    identities = set()
    with cache_in(Cache(tmp_path / "cache")):
        for files, expected in CASES:
            encoder = make(**files)
            rows = list(by_hand(encoder, **{"modes": ["mean"], **expected}))
            assert_allclose(embed(encoder), rows, atol=1e-5, err_msg=str(files))
            identities.add(json.dumps(encoder.identity(), sort_keys=True))
            shutil.rmtree(encoder.name)
    assert len(identities) == len(CASES)


@pytest.mark.parametrize("case", [0, 2, 3, 4, 7])
def test_a_saved_blend_keeps_them(case):
    encoder, texts = make(**CASES[case][0]), [*TEXTS[1:], "A late parcel. " * 9 + "A cab"]
    embeddings, passages = embed_corpus(
        pd.DataFrame({"text": texts}), encoder, 24, "float32", "cpu"
    )
    reader, weights, graph = freeze(encoder, 24, "float32")
    head = KernelHead(embeddings, np.eye(5, 3, dtype=np.float32), np.zeros(3, np.float32))
    words, pooling = load(ROOT / "tests/fixtures/model-v2-tuned"), pooling_of(encoder, reader)
    parts = reader, weights, head, 1.0, pooling, graph, passages
    save(BlendClassifier.from_parts(words, "mine", *parts), "saved")
    model = load("saved")
    assert_allclose(model.decision_function(texts), head.scores(embeddings), atol=1e-5)
    assert model.reader.read(["", "a"]).known.tolist() == [False, True]
    assert model.reader.part_read("a cab") == "a cab"


def test_every_window_has_the_prompt_and_fits_the_encoders_own_length():
    reader = sentence_reader(make(prompts=PROMPT, reading={"max_seq_length": 12}), 24)
    subwords = reader.read(["a", "ab cd ef gh ij kl mn"])
    windows = np.split(subwords.ids, subwords.bounds(1))[1:-1]
    assert {(window[0], window[-1]) for window in windows} == {(0, 2)}
    spelled = ["".join(LETTERS[id - 4] for id in window[1:-1]) for window in windows]
    assert all(window.startswith("▁ab:▁") for window in spelled)
    assert "".join(window.removeprefix("▁ab:▁") for window in spelled) == "ab▁cd▁ef▁gh▁ij▁kl▁mn"
    assert subwords.longest_window == 12


def test_special_tokens_in_a_text_are_text():
    ids = sentence_reader(make(), 60).read(["a </s> b<s><pad> \uff1c/s\uff1e"]).ids
    assert "".join(LETTERS[id - 4] for id in ids[1:-1] if id > 3) == "▁a▁</s>▁b<s><pad>▁</s>"


def test_what_cannot_be_followed_is_refused():
    with pytest.raises(GraphtextError, match="LSTM module in 2, which graphtext cannot run"):
        embed(make("lstm", after="LSTM"))
    with pytest.raises(GraphtextError, match=r"2/config\.json is missing"):
        embed(make("dense", after="Dense"))
    with pytest.raises(GraphtextError, match="no pooling called median"):
        embed(make("median", {"pooling_mode": "median"}))
    with pytest.raises(GraphtextError, match="not in sentence-transformers' format"):
        embed(make("list", ["mean"]))
    with pytest.raises(GraphtextError, match=r"Raise blend\.longest"):
        embed(make("long", prompts=PROMPT), max_length=6)
