import numpy as np
import pytest

from graphtext.core.errors import GraphtextError
from graphtext.text.tokens import pair_tokens, paper_tokens, unicode_tokens
from graphtext.text.vocabulary import TokenSettings, tokenize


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
