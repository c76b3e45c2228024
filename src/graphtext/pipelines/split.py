"""The first stage of every model, which checks the corpus and splits its rows."""

from typing import Any

from kedro.pipeline import Node, Pipeline

from ..corpus.sources import as_corpus
from ..corpus.splits.folds import split_into_folds
from ..corpus.splits.holdout import split_corpus
from ..corpus.splits.split import SplitSettings
from ..corpus.table import ReadOptions
from ..models.class_names import with_class_rows


def create_pipeline(cross_validate: bool = False) -> Pipeline:
    outputs = ["texts", "training_labels", "answers", "corpus_summary"]
    inputs = ["corpus", "params:split", "params:language", "params:read", "params:test"]
    return Pipeline([Node(fold if cross_validate else split, inputs, outputs, name="split")])


def split(
    corpus: Any, settings: SplitSettings, language: str, read: ReadOptions, test: str | None
) -> tuple[Any, ...]:
    """Split into training, validation and test rows."""
    return split_corpus(as_corpus(corpus, read, test), settings, language)


def fold(
    corpus: Any, settings: SplitSettings, language: str, read: ReadOptions, test: str | None
) -> tuple[Any, ...]:
    """Split into cross-validation folds, and add a training row for each class description."""
    corpus = as_corpus(corpus, read, test)
    texts, labels, *others = split_into_folds(corpus, settings, language)
    return *with_class_rows(texts, labels, corpus.descriptions), *others
