"""A run's name says what changed."""

import pytest

from graphtext.platform.tracking.run_identity import (
    DATA_TAG,
    LABELS_TAG,
    Identity,
    PreviousRun,
    format_settings,
)

DEFAULTS = {"pipeline": "tensorgcn", "corpus": "in/bank.csv", "recipe": "tuned"}
DEFAULTS |= {"sequential.window": "20", "lstm.epochs": "9", "training.epochs": "200"}


def identity(changed=(), content="a", labels="600", **others):
    parameters = DEFAULTS | dict(changed) | others
    data = {DATA_TAG: content, LABELS_TAG: labels}
    return Identity(parameters, parameters["corpus"], dict(changed), data)


SHORT = {"training.epochs": "40"}
BOTH = SHORT | {"sequential.window": "5"}


@pytest.mark.parametrize(
    ("before", "now", "name"),
    [
        (identity(), identity(SHORT), "epochs=40 tensorgcn bank.csv"),
        (identity(SHORT), identity(BOTH), "window=5 epochs=40 tensorgcn bank.csv"),
        (identity(BOTH), identity(SHORT), "window=20 epochs=40 tensorgcn bank.csv"),
        (identity(SHORT), identity(SHORT), "its name"),
        (identity(SHORT), identity(SHORT, pipeline="blend"), "blend epochs=40 bank.csv"),
        (identity(), identity(corpus="mail.csv", content="b", **SHORT), "mail.csv tensorgcn"),
        (identity(), identity(content="b", labels="700"), "700 labels tensorgcn bank.csv"),
        (identity(BOTH), identity(SHORT, corpus="mail.csv"), "mail.csv epochs=40 tensorgcn"),
        (identity(), identity({"lstm.epochs": "2"}), "lstm.epochs=2 tensorgcn bank.csv"),
        (identity(), identity(content="b"), "edited data tensorgcn bank.csv"),
        (identity(), identity({"recipe": "paper"}, **SHORT), "recipe=paper tensorgcn bank.csv"),
        (identity(), identity(**SHORT), "epochs=40 tensorgcn bank.csv"),  # in conf/base
    ],
)
def test_a_name_starts_with_what_differs_from_the_run_before(before, now, name):
    assert now.name(PreviousRun("its name", before.parameters, before.tags)) == name


def test_settings_are_written_briefly_and_without_credentials():
    settings = {"blend.encoder": "org/mini", "test": "https://a:pw@host/t.csv?key=1"}
    written = format_settings(settings | dict.fromkeys("abcd", 1))
    assert written == "encoder=mini test=t.csv a=1 b=1 +2 more"
