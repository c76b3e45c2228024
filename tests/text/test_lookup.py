import random
from collections import Counter

import numpy as np
import pytest

from graphtext.text import lookup
from graphtext.text.tokens import TOKENIZERS
from graphtext.text.vocabulary import TokenSettings, count_known_words, index_words, tokenize

PARTS = [
    *("The", "cat", "can't", "n't", "'s", "O'Neil's", "a@b.org", "<email>", "ΟΔΟΣ", "Straße"),
    *"ﬁ快递🙂!$()-./’¨㎡",
    *("12", "345", "6", "0170", "１２３", "²", "٣٤", "x" * 45, "\u0301", "\u00ad", "\u200d"),
    *("KIRIK", "İ", "🇩", "\u20e3", "🙂\u200d🙂"),
    *[" "] * 14,
    *("\n", "\u00a0", "\u3000", "\x1c", "\x85"),
]


@pytest.mark.parametrize("cleaning", TOKENIZERS)
@pytest.mark.parametrize("seed", range(3))
def test_remembered_chunks_give_the_tokens_of_the_whole_text(cleaning, seed, monkeypatch):
    monkeypatch.setattr(lookup, "MAX_CACHED_CHUNKS", 50)
    monkeypatch.setattr("graphtext.text.vocabulary.BATCH_SIZE", 100)
    choose = random.Random(seed)
    texts = ["".join(choose.choices(PARTS, k=choose.randrange(20))) for _ in range(1500)]
    texts += ["call 0170 123 45", "call ０１７\u00a0１２３\u3000４５"]
    plain = [TOKENIZERS[cleaning](text) for text in texts]

    tokens = tokenize(texts, np.arange(len(texts)), TokenSettings(cleaning, False, 1))
    assert tokens.words == sorted({word for words in plain for word in words})
    documents = np.split(tokens.ids, tokens.offsets[1:-1])
    assert [[tokens.words[word] for word in document] for document in documents] == plain

    known = index_words(tokens.words[::2])
    counts = count_known_words(iter(texts), cleaning, known).tocoo()
    found = Counter((row, known[w]) for row, words in enumerate(plain) for w in words if w in known)
    assert dict(zip(zip(*counts.coords, strict=True), counts.data, strict=True)) == found
