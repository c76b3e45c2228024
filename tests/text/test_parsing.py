"""Shards, the cache and failures, over a parser that notes what it is asked."""

import numpy as np
import pytest

from graphtext.core.checkpoints import Cache, cache_in
from graphtext.core.errors import GraphtextError
from graphtext.text.parsers import parsing
from graphtext.text.parsers.base import Dependency
from graphtext.text.parsers.parsing import parse_corpus, split_text

TEXTS = [f"this is text {number}" for number in range(200)]


class Chain:
    parallel = True

    def __init__(self, killed_at=None):
        self.asked, self.killed_at = [], killed_at

    def parse(self, texts):
        for text in texts:
            if text == self.killed_at:
                raise KeyboardInterrupt
            if "poison" in text:
                raise RecursionError("too deep")
            self.asked.append(text)
            words = text.split()
            yield list(map(Dependency, words, words[1:], ["next"] * len(words)))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "SHARD_CHARACTERS", 300)
    with cache_in(Cache(tmp_path / "cache")):
        yield tmp_path / "cache"


def asked_for(texts):
    parse_corpus(texts, parser := Chain())
    return parser.asked


@pytest.mark.parametrize("seed", range(5))
def test_cached_shards_equal_parsing_each_text_in_turn(cache, seed):
    random = np.random.default_rng(seed)
    pool = [" ".join(random.choice(list("abcé字"), size)) for size in (0, 1, 2, 2, 9, 90, 6000)]
    for _ in range(3):
        texts = [pool[at] for at in random.integers(0, len(pool), 6)]
        plain = [
            (row, *dependency)
            for row, text in enumerate(texts)
            for found in Chain().parse(list(split_text(text)))
            for dependency in found
        ]
        assert list(parse_corpus(texts, Chain()).itertuples(index=False, name=None)) == plain


def test_only_new_documents_are_parsed(cache):
    assert asked_for(TEXTS + TEXTS) == TEXTS
    assert asked_for(["a new one", *reversed(TEXTS), "another"]) == ["a new one", "another"]
    with cache_in(Cache(cache, reuse=False)):
        assert asked_for(TEXTS) == TEXTS


def test_a_killed_run_goes_on_from_its_last_whole_shard(cache):
    with pytest.raises(KeyboardInterrupt):
        parse_corpus(TEXTS, Chain(killed_at=TEXTS[150]))
    again = asked_for(TEXTS)
    assert again == TEXTS[-len(again) :]
    assert 50 <= len(again) < 70


def test_a_damaged_shard_is_parsed_again(cache):
    whole = parse_corpus(TEXTS, Chain())
    cut, flipped = sorted(cache.iterdir())[:2]
    cut.write_bytes(cut.read_bytes()[:100])
    flipped.write_bytes(flipped.read_bytes()[:60] + b"\xff" * 8 + flipped.read_bytes()[68:])
    assert parse_corpus(TEXTS, parser := Chain()).equals(whole)
    assert 20 < len(parser.asked) < 45


def test_a_few_failures_are_counted_and_many_stop_the_run(cache):
    partly = "fine words " * 600 + "poison"
    table = parse_corpus([*TEXTS, "poison pill", partly], Chain())
    assert table.attrs == {"documents": 202, "failed": 2}
    assert set(table["row"]) == {*range(200), 201}

    texts = [f"poison {number}" for number in range(200)] + ["never reached"]
    with pytest.raises(GraphtextError, match=r"most_failures=0\.05.*'poison 0'.*too deep"):
        parse_corpus(texts, parser := Chain())
    assert parser.asked == []
    assert parse_corpus(texts, Chain(), most_failures=1).attrs["failed"] == 200


def test_a_corpus_with_no_words_gives_an_empty_table():
    assert list(parse_corpus(["", " "], Chain())) == ["row", "head", "dependent", "relation"]


def test_chinese_is_cut_after_a_sentence():
    assert all(piece.endswith("。") for piece in split_text("今天的天气很好啊。" * 2000))
