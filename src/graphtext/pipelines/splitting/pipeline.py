from typing import Any

from kedro.pipeline import Node, Pipeline

from graphtext.corpus.folds import split_into_folds
from graphtext.corpus.holdout import split_corpus
from graphtext.corpus.sources import as_corpus
from graphtext.corpus.split import SplitSettings
from graphtext.corpus.table import ReadOptions
from graphtext.models.blend.names import with_class_rows


def create_pipeline(folded: bool = False) -> Pipeline:
    outputs = ["texts", "training_labels", "answers", "corpus_summary"]
    inputs = ["corpus", "params:split", "params:language", "params:read", "params:test"]
    return Pipeline([Node(fold if folded else split, inputs, outputs, name="split")])


def split(
    corpus: Any, settings: SplitSettings, language: str, read: ReadOptions, test: str | None
) -> tuple[Any, ...]:
    return split_corpus(as_corpus(corpus, read, test), settings, language)


def fold(
    corpus: Any, settings: SplitSettings, language: str, read: ReadOptions, test: str | None
) -> tuple[Any, ...]:
    corpus = as_corpus(corpus, read, test)
    texts, labels, *others = split_into_folds(corpus, settings, language)
    return *with_class_rows(texts, labels, corpus.descriptions), *others
