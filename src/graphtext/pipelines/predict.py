"""The `predict` pipeline, which labels new texts with a model that is already trained."""

from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from ..classifier.label_file import PredictSettings, label_rows, links_for
from ..classifier.model import Classifier
from ..corpus.streaming import as_stream
from ..corpus.table import ReadOptions
from .parameters import CommonParameters


def stages(parameters: CommonParameters) -> Pipeline:
    model = "saved_model" if parameters.predict.model else "model"
    inputs = [model, "new_texts", "params:read", "params:predict"]
    inputs += ["new_text_links"] if parameters.predict.links else []
    return Pipeline([Node(label_texts, inputs, ["labelled_texts", "labelled"], name="label_texts")])


def label_texts(
    model: Classifier, rows: Any, options: ReadOptions, settings: PredictSettings, links: Any = None
) -> tuple[pd.DataFrame, dict[str, float]]:
    """`rows` is a DataFrame from one of Kedro's own datasets, or a file that is not yet opened."""
    with as_stream(rows, options, model.text_columns) as stream:
        return label_rows(model, stream, settings, links_for(model, links, options.encoding))
