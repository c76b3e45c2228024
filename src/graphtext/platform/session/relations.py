"""Preparing a run for links and columns, before its slow stages start."""

from typing import Any

from kedro.pipeline import Pipeline

from ...core.errors import GraphtextError
from ...corpus.splits.folds import LabelRegime
from ...corpus.table import Corpus
from ...pipelines.relations import SCORES
from ...relations.reading import link_types, select_cells
from ..config.loader import ConfigLoader


def with_link_types(loader: ConfigLoader, corpus: Corpus, links: Any) -> ConfigLoader:
    """Check the named columns, and set `read.link_types`, since each type has a stage."""
    read = loader.parameters.read
    select_cells(corpus, read, None)
    if not read.links or read.link_types:
        return loader
    return loader.overridden({"read.link_types": link_types(links, read.encoding)})


def require_support(pipeline: Pipeline, model: str, regime: LabelRegime) -> None:
    """Refuse a pipeline that would ignore the links and columns."""
    if SCORES in pipeline.all_outputs():
        return
    if regime == "none":
        raise GraphtextError(
            "No row has a label, so nothing shows how far to trust the links and columns. Label "
            "some rows, or drop --links and --column."
        )
    raise GraphtextError(
        f"The model {model} cannot use links or columns. Choose --model auto, blend or tensorgcn, "
        "or drop --links and --column."
    )
