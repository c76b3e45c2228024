import pandas as pd
import pytest
from corpus.samples import HEADER, read, save

from graphtext.core.errors import GraphtextError
from graphtext.corpus.inspection import inspect_corpus
from graphtext.corpus.labels.lookalikes import check_test_labels
from graphtext.corpus.splits.holdout import split_corpus
from graphtext.corpus.splits.split import SplitSettings
from graphtext.corpus.table import Corpus


def corpus_of(training, test):
    splits = [""] * len(training) + ["test"] * len(test)
    return Corpus("data", pd.DataFrame({"label": training + test, "split": splits}))


@pytest.mark.parametrize(
    ("training", "test", "message"),
    [
        (["0.0", "1.0"], ["0", "1"], "No test label .* '1' looks like '1.0'"),
        (["positive", "negative"], ["pos", "neg"], "'pos' looks like 'positive'"),
        (["billing", "tech"], ["0", "1"], "has '0', '1', and training has 'billing', 'tech'. "),
        (
            ["card_lost", "tech"],
            ["Card lost", "tech"],
            "Some .* 'Card lost' looks like 'card_lost'",
        ),
        (['["1.0", "2.0"]'], ['["1"]', "[]"], "'1' looks like '1.0'"),
    ],
)
def test_labels_written_another_way_are_refused(training, test, message):
    with pytest.raises(GraphtextError, match=message):
        check_test_labels(corpus_of(training, test))


@pytest.mark.parametrize("test", [["C", "C++"], ["C", "-1"], ["1", "01"], [""]])
def test_a_class_that_is_only_new_passes(test):
    assert check_test_labels(corpus_of(["C", "1"], test)) is None


def test_training_stops_at_the_split_and_inspect_says_why(tmp_path):
    train, test = (
        save(tmp_path / name, [HEADER, *((f"{name} {n}", kind(n % 2)) for n in range(10))])
        for name, kind in (("train.csv", float), ("test.csv", int))
    )
    corpus = read(train, test)
    assert "'0' looks like '0.0'" in inspect_corpus(corpus)["cannot_train"]
    with pytest.raises(GraphtextError, match="'0' looks like"):
        split_corpus(corpus, SplitSettings(0, 0.2, 0.1, None))
