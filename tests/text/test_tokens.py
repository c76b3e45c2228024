import numpy as np
import pytest
from support import ROOT

from graphtext.classifier.folder import load, save
from graphtext.core.errors import GraphtextError
from graphtext.text.tokens import (
    TOKENIZERS,
    pair_tokens,
    paper_tokens,
    turkic_tokens,
    unicode_tokens,
)
from graphtext.text.vocabulary import TokenSettings, tokenize

SCOTLAND = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")


def test_the_papers_cleaning():
    assert " ".join(paper_tokens("It's (not) GOOD, isn't it?! DON'T café-x")) == (
        "it 's ( not ) good , is n't it ? ! don't caf x"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Why can’t I pay €5?", "why ca n't i pay € 5 ?"),
        ("Größe, cafe\u0301 and ＡＢＣ", "größe café and abc"),
        ("l'homme d'O'Toole, it's", "l homme d o toole it 's"),
        ("नमस्ते мир 你好", "नमस्ते мир 你 好"),
        ("great ❤️🙂", "great ❤ 🙂"),
        ("mail Ann.Lee+x@mail.example.org now", "mail <email> now"),
        ("card 4111 1111 1111 1111 in 2024", "card <number> in 2024"),
        ("call (555) 123-4567, ref AB123456", "call <number> ref <number>"),
        (" ... ", ""),
        ("go🇩🇪🇪🇸!", "go 🇩🇪 🇪🇸 !"),
        (f"{SCOTLAND}🏴", f"{SCOTLAND} 🏴"),
        ("1\ufe0f\u20e3#\u20e3ok 1", "1\u20e3 #\u20e3 ok 1"),
        ("👩🏽\u200d💻 👩💻", "👩\u200d💻 👩 💻 👩 💻"),
        ("🏳\ufe0f\u200d🌈", "🏳\u200d🌈 🏳 🌈"),
    ],
)
def test_unicode_tokens(text, words):
    assert unicode_tokens(text) == words.split()


def test_the_vocabulary_is_sorted_and_an_emptied_document_keeps_its_row():
    texts = ["the pear and the apple", "the once", "apple pear pear"]
    tokens = tokenize(texts, np.array([0, 2, 5]), TokenSettings("paper", True, 2))
    assert tokens.words == ["apple", "pear"]
    assert tokens.counts().toarray().tolist() == [[1, 1], [0, 0], [1, 2]]
    assert tokens.documents_of(np.array([5, 1, 0, 9])).tolist() == [2, -1, 0, -1]


def test_the_minimum_count_follows_the_size_of_the_corpus():
    settings = TokenSettings("unicode", False, None)
    assert "rare" in tokenize(["rare a a"], np.arange(1), settings).words
    assert "rare" not in tokenize(["rare" + " a" * 600_000], np.arange(1), settings).words


def test_no_word_at_all_is_refused():
    with pytest.raises(GraphtextError, match="No word is left"):
        tokenize(["...", ""], np.arange(2), TokenSettings("unicode", False, None))


def test_pairs_join_only_neighbours():
    assert pair_tokens("A股上涨，港 股 13800138000") == [
        *("a", "股", "股上", "上", "上涨", "涨", "港", "股", "<number>")
    ]
    text = "Größe isn't 12, ann@example.org!"
    assert pair_tokens(text) == unicode_tokens(text)


def test_turkish_capitals_are_their_own_small_letters():
    capitals = "KIRIK İptal I\u0307ADE i\u0307ki MİLLI\u0302 Işık"
    assert turkic_tokens(capitals) == ["kırık", "iptal", "iade", "iki", "millî", "ışık"]
    assert unicode_tokens("KIRIK") == ["kirik"]


def test_an_old_model_keeps_its_tokens_when_it_is_loaded_and_saved_again():
    old = load(ROOT / "tests/fixtures/model-v2-tuned")
    save(old, "again")
    for model in (old, load("again")):
        tokens = TOKENIZERS[model.cleaning]("🇩🇪 👩\u200d💻 1\ufe0f\u20e3")
        assert tokens == ["👩", "💻", "1", "\u20e3"]
