import numpy as np
import pytest
from support import tickets

from graphtext.core.errors import GraphtextError
from graphtext.text.parsers import parsing
from graphtext.text.parsers.base import ParserSettings
from graphtext.text.parsers.spacy_parser import SpacyParser
from graphtext.text.spacy_models import find_model
from graphtext.text.vectors.sources import SpacyVectors

PARSER = SpacyParser(ParserSettings("en_core_web_sm"))


def test_the_real_parser_finds_the_subject_and_the_object():
    table = parsing.parse_corpus(["", "Chris wrote\n a simple sentence."], PARSER)
    found = set(table.itertuples(index=False, name=None))
    assert {(1, "wrote", "Chris", "nsubj"), (1, "sentence", "simple", "amod")} <= found
    assert set(table["row"]) == {1}


@pytest.mark.slow
def test_worker_processes_give_the_same_parses(monkeypatch):
    texts = tickets(40)["text"].tolist()
    alone = parsing.parse_corpus(texts, PARSER)
    monkeypatch.setattr(parsing, "SHARD_CHARACTERS", 200)
    assert parsing.parse_corpus(texts, PARSER).equals(alone)


@pytest.mark.parametrize("text", ["A short sentence. " * 900, "word " * 3000, "x" * 12_000])
def test_long_texts_are_cut_without_losing_anything(text):
    cut = list(parsing.split_text(text))
    assert max(map(len, cut)) <= parsing.MAX_PIECE_CHARACTERS
    assert "".join(cut).replace(" ", "") == text.replace(" ", "")


def test_real_vectors_put_like_words_together():
    cat, dog, invoice, unknown = SpacyVectors("en_core_web_md").lookup(
        ["cat", "dog", "invoice", "qzxqzxq"]
    )
    assert np.corrcoef(cat, dog)[0, 1] > np.corrcoef(cat, invoice)[0, 1] + 0.2
    assert not unknown.any()


def test_unusable_models_name_the_fix(tmp_path):
    with pytest.raises(GraphtextError, match="en_core_web_md"):
        SpacyVectors("en_core_web_sm").lookup(["cat"])
    with pytest.raises(GraphtextError, match="neither a folder nor"):
        find_model("english")
    with pytest.raises(GraphtextError, match="holds no spaCy model"):
        find_model(str(tmp_path))
