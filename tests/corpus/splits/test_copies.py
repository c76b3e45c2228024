"""What counts as a near-copy, and what does not."""

import random
from dataclasses import replace
from itertools import product
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from support import CHINESE, GERMAN, tickets

from graphtext import GraphtextError
from graphtext.corpus.splits.copies import copy_ids, has_copy_in, training_checksums
from graphtext.corpus.splits.folds import split_into_folds
from graphtext.corpus.splits.holdout import split_corpus
from graphtext.corpus.splits.split import SplitSettings, assign_splits, group_ids
from graphtext.corpus.table import Corpus

SETTINGS = SplitSettings(0, 0.2, 0.1, None)
LATIN, CYRILLIC = ascii_lowercase, "абвгдежзиклмнопрстуфхцчшыэюя"
LEGAL = "This message is confidential and meant only for the person that it names. " * 4


def word(draw, letters=LATIN, length=5):
    return "".join(draw.choices(letters, k=length))


def sentences(count, length=8, letters=LATIN, seed=0):
    draw = random.Random(seed)
    words = [word(draw, letters) for _ in range(400)]
    return [" ".join(draw.sample(words, length)) for _ in range(count)]


def name(draw, letters=LATIN):
    return word(draw, letters).title()


def with_two_other_words(text, draw):
    words = text.split()
    for position in draw.sample(range(len(words)), 2):
        words[position] = word(draw)
    return " ".join(words)


CHANGES = {
    "ticket": lambda t, d: f"{t} (ticket {d.randrange(10**6)})",
    "bare ticket": lambda t, d: f"{t} ref #{d.randrange(100, 10**4)}",
    "booking": lambda t, d: t.replace(" ", f" {word(d, 'ABCXYZ', 3)}{d.randrange(99)}K ", 1),
    "letter code": lambda t, d: t.replace(" ", f" {word(d, ascii_uppercase, 6)} ", 1),
    "date": lambda t, d: f"{t} 2026-{d.randint(1, 12):02}-{d.randint(1, 9)} {d.randint(1, 9)}:30",
    "month": lambda t, d: f"{d.choice(['March', 'Sept.', 'July'])} {d.randint(4, 20)}th, 2026 {t}",
    "link": lambda t, d: f"{t} https://t.co/{word(d)}",
    "retweet": lambda t, d: f"RT @{word(d)}: {t}",
    "reply": lambda t, d: f"{d.choice(['RE: ', 'Fwd: RE: ', 'SV: '])}{t.upper()}",
    "punctuation": lambda t, d: t.replace(" ", d.choice([", ", " – ", "… "]), 2) + "!?",
    "greeting": lambda t, d: f"{d.choice(['Hi', 'Hola', 'Guten Tag'])} {name(d)}, {t}",
    "signature": lambda t, d: f"Hello {t} Kind regards {name(d)} {name(d)}, Head of {name(d)} Ltd",
    "disclaimer": lambda t, d: f"{t}\n{name(d)}\n{LEGAL}",
}


def copied(texts, change, times=2):
    """Each text and `times` changed copies of it. `source` numbers the texts."""
    draw = random.Random(1)
    rows = [
        (change(text, draw) if copy else text, "abc"[source % 3], source)
        for source, text in enumerate(texts)
        for copy in range(times + 1)
    ]
    return pd.DataFrame(rows, columns=["text", "label", "source"])


@pytest.mark.parametrize("length", [4, 8, 40])
@pytest.mark.parametrize("change", CHANGES)
def test_near_copies_and_only_they_share_a_group(change, length):
    rows = copied(sentences(60, length), CHANGES[change])
    assert group_ids(rows).tolist() == rows["source"].tolist()
    originals, copies = rows[::3], rows[1::3]
    found = has_copy_in(copies["text"], training_checksums(originals[:30]))
    assert found.tolist() == [True] * 30 + [False] * 30


def test_two_words_of_a_long_text():
    rows = copied(sentences(90, 60), with_two_other_words)
    assert copy_ids(rows).tolist() == rows["source"].tolist()


def with_a_word(change):
    """Return a change to a text, given one that turns a word into a list of words."""

    def edit(text, draw):
        words = text.split()
        at = draw.randrange(1, len(words))
        return " ".join([*words[:at], *change(words[at], draw), *words[at + 1 :]])

    return edit


EDITS = {
    "added word": (13, lambda w, d: [w, word(d)]),
    "cut word": (14, lambda w, d: []),
    "changed word": (14, lambda w, d: [word(d)]),
    "name": (6, lambda w, d: [w, name(d), name(d)]),
    "lost letter": (6, lambda w, d: [w[:2] + w[3:]]),
    "swapped letters": (6, lambda w, d: [w[0] + w[2] + w[1] + w[3:]]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_small_edits_of_short_texts(edit):
    length, change = EDITS[edit]
    rows = copied(sentences(60, length), with_a_word(change))
    # A typing mistake is recognised only if another text has the word as it was meant.
    dictionary = pd.DataFrame({"text": [" ".join(sentences(60, length))], "label": "a"})
    assert copy_ids(pd.concat([rows, dictionary])).tolist()[:-1] == rows["source"].tolist()


def test_one_word_edits_do_not_chain():
    draw, texts = random.Random(0), sentences(1, 12)
    for _ in range(200):
        texts.append(with_a_word(EDITS["changed word"][1])(texts[-1], draw))
    rows = pd.DataFrame({"text": texts + sentences(600, seed=1)})
    assert np.bincount(copy_ids(rows)).max() <= 2


def test_other_scripts():
    russian = copied(
        sentences(30, letters=CYRILLIC),
        lambda t, d: (
            f"Добрый день! {t.upper()} №{d.randrange(10**5)}. Спасибо, {name(d, CYRILLIC)}"
        ),
    )
    han = [chr(code) for code in range(0x4E00, 0x5000)]
    chinese = copied(
        [word(random.Random(seed), han, 12) for seed in range(30)],
        lambda t, d: f"你好，{t[:5]}{d.randrange(10**6)}{t[5:]}。谢谢！{word(d, han, 3)}",
    )
    for rows in (russian, chinese):
        assert copy_ids(rows).tolist() == rows["source"].tolist()


def test_many_copies_of_each_text():
    rows = copied(sentences(12), lambda t, d: CHANGES["greeting"](CHANGES["ticket"](t, d), d), 40)
    assert copy_ids(rows).tolist() == rows["source"].tolist()


def table(texts, labels):
    return pd.DataFrame({"text": texts, "label": [labels[n % len(labels)] for n in range(60)]})


DISTINCT = {
    "intents": tickets(600),
    "german": GERMAN,
    "chinese": CHINESE,
    "boilerplate": tickets(60).assign(text=lambda rows: LEGAL + rows["text"]),
    "unpunctuated": table([f"{sentences(1, 90)[0]} {s}" for s in sentences(60, 2, seed=1)], "ab"),
    "one word after boilerplate": table([LEGAL + s for s in sentences(60, 3)], "abc"),
    "error codes": table([f"{s} {n}" for s, n in product(sentences(20), (401, 404, 500))], "abc"),
    "stars": table([f"{s} {n} stars" for s, n in product(sentences(12), range(1, 6))], "abcde"),
    "emoji": table(
        [f"{s}! {e}" for s, e in product(sentences(15), ["😀", "😡", ":)", ":("])], "ab"
    ),
    "only numbers": table([f"{n}00 {n}123456" for n in range(60)], "ab"),
    "one template": table([f"The reading is {10 + n} degrees" for n in range(60)], "ab"),
    "a template a class": table([f"{'xy'[n % 2]} order {n}1234 is late" for n in range(60)], "ab"),
    "empty": table(["", " "] * 30, "ab"),
}


@pytest.mark.parametrize("kind", DISTINCT)
def test_texts_whose_differences_are_their_meaning_stay_apart(kind):
    rows = DISTINCT[kind]
    assert len(set(copy_ids(rows))) == len(rows)


def test_a_few_rows_from_a_template_can_still_be_split():
    texts = [f"{thing} {n}00 is late" for thing in ("parcel", "refund") for n in range(1, 5)]
    rows = pd.DataFrame({"text": texts, "label": list("aaaabbbb"), "split": ""})
    assert "test" in assign_splits(Corpus("few", rows), SETTINGS)


def test_near_copies_share_a_side_of_every_split_and_fold():
    rows = copied(sentences(300), CHANGES["ticket"]).assign(split="", origin="")
    corpus = Corpus("tickets", rows)
    splits = pd.Series(assign_splits(corpus, SETTINGS))
    assert splits.value_counts().to_dict() == {"train": 648, "test": 180, "validation": 72}
    for sides in (splits, split_into_folds(corpus, SETTINGS)[1]["fold"]):
        assert sides.groupby(rows["source"]).nunique().max() == 1


def test_a_given_validation_row_that_copies_a_training_row_trains():
    rows = copied(sentences(30), CHANGES["ticket"], 1)
    given = ["train", "validation"] * 20 + ["validation"] * 10 + ["test"] * 10
    splits = assign_splits(Corpus("given", rows.assign(split=given)), SETTINGS)
    assert splits.tolist() == ["train"] * 40 + given[40:]


@pytest.mark.parametrize("split", [split_corpus, split_into_folds])
def test_a_test_row_that_copies_a_training_row_is_marked_as_seen(split):
    rows = copied(sentences(30), CHANGES["ticket"], 1).assign(origin="")
    corpus = Corpus("given", rows.assign(split=["", "test"] * 25 + ["test"] * 10))
    _, training, answers, summary = split(corpus, SETTINGS)
    assert set(answers["split"][1:50:2]) == {"seen"}
    assert set(training["label"][1:50:2]) == {""}
    assert (summary["documents"]["test"], summary["documents"]["seen"]) == (10, 25)
    assert split(corpus, replace(SETTINGS, score_copies=True))[3]["documents"]["test"] == 35
    with pytest.raises(GraphtextError, match="Every test row is a copy"):
        split(Corpus("given", corpus.rows[:50]), SETTINGS)


def test_near_copies_do_not_chain_the_given_groups_into_one():
    rows = copied(sentences(30), CHANGES["ticket"], 1).assign(split="", group=["n", "s"] * 30)
    assert group_ids(rows).tolist() == [0, 1] * 30


def test_odd_texts():
    texts = [
        "a" + "\u0301\u0316" * 50000,
        "@" * 50000,
        "a" * 50000 + " 1 @",
        "1." * 50000,
        "\ud800",
    ]
    rows = pd.DataFrame({"text": pd.Series(texts, dtype=object)})
    assert np.array_equal(copy_ids(pd.concat([rows, rows])), [*range(5), *range(5)])
