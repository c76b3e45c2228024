"""The examples in the docstrings of a saved model and of the estimator."""

import doctest

import pytest
from support import tickets

import graphtext
from graphtext.classifier.explanation import Explanation


def run_examples(*objects):
    """Each example may use the names that those before it defined, as a reader would."""
    runner, names = doctest.DocTestRunner(), {}
    for documented in objects:
        for test in doctest.DocTestFinder().find(documented):
            test.globs = dict(names)
            runner.run(test, clear_globs=False)
            names = test.globs
    assert runner.tries > len(objects)
    assert runner.failures == 0


@pytest.fixture
def saved_model():
    rows, settings = tickets(), {"vectors": None, "split.validation_fraction": 0.28}
    estimator = graphtext.GraphTextClassifier(model="linear", params=settings)
    estimator.fit(rows["text"], rows["label"]).save("model")


def test_the_examples_of_a_saved_model(saved_model):
    run_examples(graphtext.load, graphtext.Classifier, Explanation, graphtext.GraphtextError)


def test_the_examples_of_the_estimator():
    run_examples(graphtext.GraphTextClassifier)
