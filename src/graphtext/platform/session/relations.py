"""Preparing a run for links and columns, before its slow stages start."""

from typing import Any

from kedro.pipeline import Pipeline

from ...core.errors import GraphtextError, suggest
from ...corpus.splits.folds import LabelRegime
from ...corpus.table import Corpus
from ...pipelines.relations import SCORES
from ...relations.cells import value_key
from ...relations.links import UNTYPED
from ...relations.reading import link_types, select_cells
from ..config.loader import ConfigLoader


def with_link_types(loader: ConfigLoader, corpus: Corpus, links: Any) -> ConfigLoader:
    """Check the named columns, and set `read.link_types`, since each type has a stage."""
    read = loader.parameters.read
    select_cells(corpus, read, None)
    found = link_types(links, read.encoding) if read.links else [UNTYPED]
    for name in read.link_types:
        if value_key(name) not in found:
            raise GraphtextError(f"No link has the type '{name}'. {suggest(name, found)}")
    is_settled = read.link_types or found == [UNTYPED]
    return loader if is_settled else loader.overridden({"read.link_types": found})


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
