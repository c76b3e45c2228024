from typing import Any

from kedro.pipeline import Node, Pipeline

from graphtext.corpus.holdout import split_corpus
from graphtext.corpus.sources import as_corpus
from graphtext.corpus.split import SplitSettings
from graphtext.corpus.table import ReadOptions


def create_pipeline() -> Pipeline:
    outputs = ["texts", "training_labels", "answers", "corpus_summary"]
    inputs = ["corpus", "params:split", "params:language", "params:read", "params:test"]
    return Pipeline([Node(split, inputs, outputs, name="split")])


def split(
    corpus: Any, settings: SplitSettings, language: str, read: ReadOptions, test: str | None
) -> tuple[Any, ...]:
    return split_corpus(as_corpus(corpus, read, test), settings, language)
