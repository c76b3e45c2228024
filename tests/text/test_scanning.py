import random
import sys
import unicodedata

import numpy as np
import pytest

from graphtext.text import lookup
from graphtext.text.lookup import VocabularyLookup, WordLookup
from graphtext.text.scanning import scan
from graphtext.text.tokens import TOKENIZERS

COVERED = [
    *("The", "cat", "CAN", "n", "N", "t", "s", "ve", "re", "d", "ll", "m", "n't", "'", "'", "’"),
    *("Straße", "Été", "ЖУК", "ς", "한글", "abcdefgh", "x" * 16, "é" * 8, "𝐁", "Ｃ", "ﬁ", "™"),
    *"快递のカก🙂❤!?$%€#_`[{/:&()-.…，\x00\x7f\n\ud800",
    *("\u00ad", "\u200c", "\u00a0", "\u3000", "\ufe0f", "7", "²"),
    *[" "] * 12,
]
OTHERS = [
    *("12", "345", "0170", "１２３", "٣٤", "@", "a@b.org", "<email>", "<", "Σ", "İ", "½", "¨", "ﷺ"),
    *("\u0301", "\u1161", "ㅏ", "ﾞ", "ำ", "कि", "\u0e31"),
    *("\u200d", "🇩", "\u20e3"),
]


def texts_of(parts, seed, count=2000):
    choose = random.Random(seed)
    return ["".join(choose.choices(parts, k=choose.randrange(14))) for _ in range(count)]


def check_scan(texts, cleaning):
    """Compare the scan with the tokeniser, and return the share of texts scanned in full."""
    spans, split = scan(texts, cleaning), TOKENIZERS[cleaning]
    pieces = [
        *([token.decode()] for token in spans.tokens(slice(None))),
        *map(split, spans.skipped),
    ]
    places = np.append(spans.starts, spans.skipped_starts)
    rows, found = np.searchsorted(spans.bounds, places, "right") - 1, [[] for _ in texts]
    for piece in np.argsort(places, kind="stable").tolist():
        found[rows[piece]] += pieces[piece]
    for text, tokens in zip(texts, found, strict=True):
        assert tokens == split(text), ascii(text)
    return 1 - len(set(rows[len(spans.starts) :])) / len(texts)


@pytest.mark.parametrize("cleaning", ["unicode", "pairs"])
@pytest.mark.parametrize("seed", range(2))
def test_the_scan_gives_the_tokenisers_tokens(cleaning, seed):
    assert check_scan(texts_of(COVERED, seed), cleaning) > 0.95
    assert check_scan(texts_of(COVERED + OTHERS, seed), cleaning) > 0.2
    assert check_scan(texts_of([*"nnt''s a", "’", "ll"], seed), cleaning) == 1
    assert check_scan(texts_of([*"123 .-()a", "\u00ad"], seed), cleaning) > 0.5
    assert check_scan(texts_of([*"1 ", "23", "456", "-", "\u00a0", "٣", "é"], seed), cleaning) > 0.2
    assert check_scan(texts_of([*"a@ .'É…7", "b.c", "@d.e", "<email>"], seed), cleaning) > 0.1


@pytest.mark.parametrize("cleaning", TOKENIZERS)
def test_emoji_sequences_and_turkish_capitals_are_scanned_as_they_are_tokenised(cleaning):
    emoji = [
        *"🇩🇪🏴👩💻🏽1#  a快",
        "\u200d",
        "\ufe0f",
        "\u20e3",
        "\U000e0067",
        "123456",
        "👩\u200d💻",
    ]
    assert check_scan(texts_of(emoji, 0), cleaning) > 0.1
    assert check_scan(texts_of([*"IİiıkÎＩ '", "\u0307", "\u0302", "I@b.c"], 0), cleaning) > 0.1


@pytest.mark.parametrize("seed", range(2))
def test_the_scan_cleans_any_text_as_the_papers_do(seed):
    assert check_scan(texts_of(COVERED + OTHERS + [*",`K"], seed), "paper") == 1
    assert check_scan(texts_of([*"nNtTsSdverl''' (", "ll", "ve", "n't"], seed), "paper") == 1


def test_only_the_stretch_that_may_be_masked_is_skipped():
    texts = [
        "Call 0170 123 456, or write to (Ann@B.org) now",
        "Cafe\u0301 at 12345",
        "1 2 3",
        "4567",
    ]
    assert scan(texts, "unicode").skipped == ["0170 123 456,", "(ann@b.org)", texts[1]]


def test_any_character_is_scanned_as_it_is_tokenised():
    choose = random.Random(0)
    characters = map(chr, choose.sample(range(0x80, 0x20000), 12_000))
    known = [c for c in characters if unicodedata.category(c) != "Cn"] + [chr(sys.maxunicode)]
    assert check_scan([f"{c}a{c}快{c}{c}'s" for c in known], "pairs") > 0.8


def test_no_text_is_scanned_in_which_two_characters_could_compose():
    parts = (unicodedata.decomposition(chr(code)).split() for code in range(0x20000))
    pairs = ["".join(chr(int(p, 16)) for p in two) for two in parts if two and "<" not in two[0]]
    composing = [pair for pair in pairs if len(unicodedata.normalize("NFC", pair)) < len(pair)]
    assert len(composing) > 900
    assert check_scan([*composing, "\u1100\u1161", "가\u11a8"], "unicode") == 0


@pytest.mark.parametrize("cleaning", TOKENIZERS)
@pytest.mark.parametrize("most", [3_000, 1_000_000])
def test_many_texts_get_the_numbers_of_their_known_words(cleaning, most, monkeypatch):
    monkeypatch.setattr(lookup, "MAX_SCAN_CHARACTERS", most)
    texts = [*texts_of(COVERED * 4 + OTHERS, 0), "", "x" * 16, "x" * 17, "x " * 4000, ""]
    plain = list(map(TOKENIZERS[cleaning], texts))
    words = sorted({word for tokens in plain[::2] for word in tokens} - {"x" * 17})
    index = {word: position for position, word in enumerate(words)}
    expected = [[index[word] for word in tokens if word in index] for tokens in plain]
    for found in (VocabularyLookup(cleaning, words), WordLookup(cleaning, index.get)):
        ids, offsets = found.numbers(texts)
        assert ids.dtype == np.int32
        assert [part.tolist() for part in np.split(ids, offsets[1:-1])] == expected


@pytest.mark.parametrize("text", ["", " ", ".", "\u200d", "a@b.org", "12345"])
def test_texts_with_no_known_word_have_no_numbers(text, monkeypatch):
    monkeypatch.setattr(lookup, "MIN_SCAN_CHARACTERS", 0)
    ids, offsets = VocabularyLookup("pairs", ["x" * 20]).numbers([text] * 3)
    assert (ids.tolist(), offsets.tolist()) == ([], [0] * 4)
