"""The trials of a search: each packs a candidate's tensor, and trains one seed on it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import GraphtextError
from ..core.executors import map_shards
from ..core.memory import falls_back_to_cpu
from ..models.results import Fit
from ..models.targets import targets_of
from ..text.vocabulary import Tokens
from .draft import Draft
from .graphs.nodes import graphs_by_name, mine_semantic_graph
from .graphs.settings import SemanticSettings, TensorSettings
from .graphs.tensor import GraphTensor, pack_graphs
from .graphs.trained_lstm import TrainedLstm
from .graphs.word_graph import WordGraph, as_word_graph
from .settings import ModelSettings, TrainingSettings
from .tuning import Candidate, Trial, Tuning, TuningSettings, search

log = logging.getLogger(__name__)

# Returns a subclass of `WordModelTrainer`. That imports torch, so it is called only to train.
TrainerFactory = Callable[[], Any]


@dataclass
class TensorBuilder:
    """Packs any candidate's tensor. Only another threshold needs a graph built again."""

    tokens: Tokens
    tensor: TensorSettings
    device: str
    graphs: dict[str, WordGraph]
    vectors: np.ndarray | None = None
    lstm: TrainedLstm | None = None
    semantic: SemanticSettings | None = None
    _mined: dict[float, WordGraph] = field(default_factory=dict)

    @classmethod
    def of(cls, tensor: TensorSettings, inputs: dict[str, Any]) -> "TensorBuilder":
        """`inputs` has the other fields, with each graph as `<name>_graph`."""
        graphs = graphs_by_name(inputs)
        others = {k: v for k, v in inputs.items() if not isinstance(v, WordGraph)}
        return cls(tensor=tensor, graphs=graphs, **others)

    def pack(
        self, candidate: Candidate, labels: pd.DataFrame | None = None
    ) -> tuple[GraphTensor, dict[str, Any]]:
        graphs, threshold = self.graphs, candidate.threshold
        if self.semantic and threshold is not None and threshold != self.semantic.threshold:
            if threshold not in self._mined:
                self._mined.clear()  # a graph can take gigabytes, so one is kept
                assert self.lstm is not None
                assert self.vectors is not None
                settings = replace(self.semantic, threshold=threshold)
                mined = mine_semantic_graph(
                    self.tokens, self.lstm, self.vectors, settings, self.device
                )
                self._mined[threshold] = as_word_graph("semantic", mined, self.tokens.words)
            graphs = graphs | {"semantic": self._mined[threshold]}
        chosen = replace(
            self.tensor, neighbours=candidate.neighbours, vector_weight=candidate.vector_weight
        )
        return pack_graphs(self.tokens, graphs, chosen, self.vectors, labels)


def pack_tuned_tensor(
    tuning: Tuning, tensor: TensorSettings, labels: pd.DataFrame | None = None, **inputs: Any
) -> tuple[GraphTensor, dict[str, Any]]:
    return TensorBuilder.of(tensor, inputs).pack(tuning.chosen, labels)


def tune(
    settings: TuningSettings,
    labels: pd.DataFrame,
    model: ModelSettings,
    training: TrainingSettings,
    seed: int,
    tensor: TensorSettings,
    trainer: TrainerFactory,
    texts: pd.DataFrame | None = None,
    **inputs: Any,
) -> Tuning:
    """Search for the lowest validation loss. Only the first trial's failure is raised.

    `texts` is given if the graphs are a draft's, which lack the validation rows.
    """
    builder = TensorBuilder.of(tensor, inputs)
    targets, semantic = targets_of(labels.iloc[builder.tokens.rows]), builder.semantic
    threshold = semantic.threshold if semantic and semantic.quantile is None else None
    weights = training.graph_weights or trainer().default_graph_weights
    start = Candidate(weights[0], tensor.vector_weight, tensor.neighbours, threshold)
    values: dict[str, Any] = {
        "graph_weight": settings.graph_weights or weights,
        "vector_weight": settings.vector_weights if np.any(builder.vectors) else (),
        "neighbours": settings.neighbours,
        "threshold": () if threshold is None else settings.thresholds,
    }
    trials: list[Trial] = []
    fits: list[Fit] = []  # the best so far

    @falls_back_to_cpu
    def train(packed: GraphTensor, alone: TrainingSettings, device: str) -> Fit:
        draft = None if texts is None else Draft.of(packed, builder.tokens, texts, labels)
        fitter = trainer().on_device(packed, targets, model, alone, device, draft)
        (fit,) = map_shards(fitter.validate, [seed], on_device=True)
        return fit

    def loss_of(candidate: Candidate) -> float:
        log.info("  Trial %d of at most %d: %s", len(trials) + 1, settings.trials, candidate)
        alone = replace(training, graph_weights=(candidate.graph_weight,))
        try:
            fit = train(builder.pack(candidate, labels)[0], alone, builder.device)
        except GraphtextError as error:  # it diverged, or does not fit in memory
            if not trials:
                raise
            log.warning("The trial with %s is skipped. %s", candidate, error)
            return inf
        made = fit.choices
        trials.append(Trial(candidate, made.validation_loss, made.validation_accuracy, made.epochs))
        fits[:] = [min([*fits, fit], key=lambda fit: fit.choices.validation_loss)]
        return made.validation_loss

    budget = settings.trials if len(targets_of(labels).validation) else 1
    return Tuning(trials, search(start, values, budget, loss_of), fits[0])
