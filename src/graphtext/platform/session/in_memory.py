"""The training pipeline over a catalog in memory, which leaves nothing behind."""

import logging
from collections.abc import Mapping
from functools import reduce
from typing import Any

import pandas as pd
from kedro.io import DataCatalog, MemoryDataset
from kedro.runner import SequentialRunner
from kedro.validation.parameter_validator import ParameterValidator

from ...classifier.model import Classifier
from ...core.nested import nest
from ...corpus.splits.folds import label_regime
from ...corpus.streaming import UnopenedFile
from ...corpus.table import Corpus
from ..cache.runner import without_resume_advice
from ..config.loader import ConfigLoader
from ..config.registry import AUTO, create_fit_pipeline
from ..project import packaged_conf
from .auto import choose
from .console import warn_of_settings
from .executor import chosen_executor
from .relations import require_support, with_link_types

log = logging.getLogger(__name__)


def _member(group: Any, key: str) -> Any:
    return group[key] if isinstance(group, dict) else getattr(group, key)


def fit_in_memory(
    corpus: Corpus,
    model: str,
    overrides: Mapping[str, Any],
    out_of_scope: list[str] | None = None,
    links: Any = None,
) -> Classifier:
    """Train on the packaged defaults and the dotted `overrides`, whatever the working folder.

    `links` is a DataFrame, or the path of a table.
    """
    fixed = {"corpus": f"./{corpus.name}", "split.test_fraction": 0, "seeds": 1}
    fixed |= {"out_of_scope": "texts"} if out_of_scope else {}
    if links is not None:
        fixed["read.links"] = "table" if isinstance(links, pd.DataFrame) else str(links)
    loader = ConfigLoader(packaged_conf(), "base", nest({**overrides, **fixed}))
    read = loader.parameters.read
    if read.links and not isinstance(links, pd.DataFrame):
        links = UnopenedFile(read.links, {})
    if read.has_relations:
        loader = with_link_types(loader, corpus, links)
    if model == AUTO:
        choice = choose(corpus, loader)
        choice.announce()
        model, loader = choice.model, loader.overridden(choice.overrides)
    regime = label_regime(corpus, loader.parameters.split)
    pipeline = create_fit_pipeline(model, loader.parameters, regime)
    if read.has_relations:
        require_support(pipeline, model, regime)
    warn_of_settings(model, loader)
    typed = ParameterValidator({"fit": pipeline}).validate_raw_params(loader["parameters"])

    datasets = {name: MemoryDataset(copy_mode="assign") for name in pipeline.all_outputs()}
    datasets["corpus"] = MemoryDataset(corpus, "assign")
    if read.links:
        datasets["corpus_links"] = MemoryDataset(links, "assign")
    if place := loader.parameters.out_of_scope:
        examples = pd.DataFrame({"text": out_of_scope}) if out_of_scope else UnopenedFile(place, {})
        datasets["out_of_scope"] = MemoryDataset(examples, "assign")
    for name in pipeline.inputs() - datasets.keys():
        keys = name.removeprefix("params:").split(".")
        datasets[name] = MemoryDataset(reduce(_member, keys, typed))
    catalog = DataCatalog(dict(datasets))
    with chosen_executor(loader.parameters), without_resume_advice():
        SequentialRunner().run(pipeline, catalog)
    for warning in catalog.load("relation_summary")["warnings"] if read.has_relations else ():
        log.warning("%s", warning)
    fitted: Classifier = catalog.load("model")
    return fitted
