import random
import sys
import unicodedata
from itertools import pairwise

import pytest

from graphtext.core.unicode import expanded_length, normalize
from graphtext.corpus.labels.spelling import label_key
from graphtext.text.tokens import unicode_tokens


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_it_equals_the_standard_librarys(form):
    marks, others = "\u0301\u0316\u0323\u0344\u0f73\u0f71\u0903\u034f\uff9e", "aéかᄀ\u1161ﬁ "
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices(marks + others, [20] * len(marks) + [1] * len(others), k=150))
        assert normalize(form, text) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("read", [unicode_tokens, label_key])
def test_no_long_run_of_marks_is_left_to_the_insertion_sort(monkeypatch, read):
    standard, swaps = unicodedata.normalize, []

    def counting(form, text):
        decomposed = "".join(standard(form.replace("C", "D"), character) for character in text)
        classes = map(unicodedata.combining, decomposed)
        swaps.extend(1 for first, second in pairwise(classes) if first > second > 0)
        return standard(form, text)

    every = map(chr, range(sys.maxunicode // 8))  # the first two planes, which have all the marks
    marks = [c for c in every if unicodedata.combining(standard("NFKD", c)[0])]
    monkeypatch.setattr(unicodedata, "normalize", counting)
    read("a" + "".join(f"\u0301{mark}\u0316" for mark in marks))
    assert len(swaps) == 0


def test_the_expanded_length_counts_what_ligatures_become():
    for text in ("plain", "é 한국어", "ﬁn \ufdfa\ufdfa ㍿"):
        assert expanded_length(text) == len(unicodedata.normalize("NFKC", text))
