import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from support import CHINESE, tickets

from graphtext.models.familiarity import word_hash
from graphtext.models.scope import Sample, fit_scope
from graphtext.text.pairs import find_pairs
from graphtext.text.rare_words import MANY_ROWS, Copies, is_shared
from graphtext.text.vocabulary import TokenSettings, tokenize

DEFAULT = TokenSettings("unicode", False, None)
TEXTS = tickets(60)["text"].tolist()


def tokens_with(*rows, settings=DEFAULT):
    return tokenize([*TEXTS, *rows], np.arange(len(TEXTS) + len(rows)), settings)


@pytest.mark.parametrize(
    ("rows", "secrets"),
    [
        (["My booking is QXZPLM"], "qxzplm"),
        (["it is tr0ub4dor, I said tr0ub4dor tr0ub4dor"], "tr0ub4dor"),
        (["use zorblatt"] * 2, "zorblatt"),
        (["use zorblatt", "Use  ZORBLATT!"], "zorblatt"),
        (["they told me to use zorblatt"] * 50, "zorblatt"),
        (["booking QXZPLM"] * 50, "qxzplm"),
        ([f"please use zorblatt (ticket {n})" for n in (123456, 7, "ab12", "XKQP")], "zorblatt"),
        ([f"my password is zorblatt (ticket {n}123)" for n in range(20)], "zorblatt"),
        ([f"{start}they gave me zorblatt" for start in ("", "Fwd: ", "Hello team, ")], "zorblatt"),
        (["I log in with sunshine"], "sunshine"),
        (["ask @sunshine or @maple_leaf or #castle"], "sunshine maple leaf castle"),
        (["it is tiger-lily-42 or Rabbit! or ORBIT"], "tiger lily 42 rabbit orbit"),
        (["see http://example.org/purple?key=monkey"], "purple monkey"),
        (["this is Maria Smith"], "maria smith"),
        (["my password is correct horse battery"], "correct horse battery"),
    ],
)
def test_a_secret_of_one_text_is_not_in_the_vocabulary(rows, secrets):
    assert set(secrets.split()).isdisjoint(tokens_with(*rows).words)
    every = tokens_with(*rows, settings=TokenSettings("unicode", False, 1))
    assert set(secrets.split()) <= set(every.words)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (["Heavy rain (and snow) cost 5 USD, the baker's wife said 🦓"], "heavy snow usd baker 🦓"),
        (["my zorblatt is late", "a zorblatt was lost"], "zorblatt"),
        ([f"ZORBLATT {1000 + n}" for n in range(MANY_ROWS)], "zorblatt"),
        ([f"CARD PAYMENT TO ZORBLATT CAFE {n}123" for n in range(MANY_ROWS)], "zorblatt"),
        (["ZORBLATT CAFE"] * MANY_ROWS, "zorblatt"),
        (["the rain was very heavy"] * 50, "rain heavy"),
    ],
)
def test_everyday_words_and_shared_words_are_kept(rows, words):
    assert set(words.split()) <= set(tokens_with(*rows).words)


def test_the_settings_choose_the_language_and_can_be_stricter_or_the_papers():
    def words(text, *settings):
        return set(tokens_with(text, settings=TokenSettings(*settings)).words)

    assert "gebühr" in words("die Gebühr ist hoch", "unicode", False, None, "de")
    assert "gebühr" not in words("die Gebühr ist hoch", "unicode", False, None, "xx")
    assert "rain" not in words("rain and more rain", "unicode", False, 2)
    assert "zorblatt" in words("zorblatt zorblatt", "paper", False, 2)
    assert "zorblatt" not in words("zorblatt zorblatt", "paper", False, None)


def test_a_name_in_a_script_without_spaces_leaves_no_pair_of_characters():
    texts = [*CHINESE["text"], "我叫欧阳翀，天气很好"]
    words = tokenize(texts, np.arange(len(texts)), TokenSettings("pairs", False, None, "zh")).words
    assert ("天气" in words, "阳翀" in words, "叫欧" in words) == (True, False, False)


def test_copies_of_a_text_give_no_word_pair_to_spell_it_out():
    def pairs(*rows):
        tokens = tokens_with(*rows)
        found = find_pairs(tokens, 1)
        ids = zip(*found.words(np.arange(len(found.keys))), strict=True)
        return {f"{tokens.words[first]} {tokens.words[second]}" for first, second in ids}

    assert "truck invoice" not in pairs("truck invoice token", "Truck invoice token (12345)")
    assert "truck invoice" in pairs("truck invoice token", "truck invoice price")


def test_the_scope_detector_has_no_hash_of_a_secret_to_guess():
    rows = tickets(60)
    rows.loc[:1, "text"] = "my parcel is zorblatt"
    texts, members = [*rows["text"], "an example with qxzplm"], pd.get_dummies(rows["label"])
    scope = fit_scope(Sample(texts, None, members.to_numpy(), np.arange(60), None), DEFAULT)
    held = [word_hash(word) in scope.words.hashes for word in ("parcel", "zorblatt", "qxzplm")]
    assert held == [True, False, False]


@pytest.mark.parametrize("seed", range(5))
def test_shared_columns_are_those_of_a_plain_count(seed):
    random = np.random.default_rng(seed)
    present = random.random((40, 60)) < random.random(60) ** 4
    ids, is_form = random.integers(3, size=40) * (random.random(40) < 0.2), random.random(40) < 0.5
    plain = [len({*ids[rows]}) > 1 or is_form[rows].sum() >= MANY_ROWS for rows in present.T]
    assert is_shared(csr_array(present), Copies(ids, is_form)).tolist() == plain
