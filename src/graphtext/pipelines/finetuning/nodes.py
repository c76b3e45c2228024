from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from graphtext.core.executors import spread
from graphtext.core.imports import import_object
from graphtext.corpus.table import TEST
from graphtext.graphs.documents import DocumentGraphs
from graphtext.models.calibration import prediction_lines, probabilities
from graphtext.models.contexting.results import Features, Weights
from graphtext.models.contexting.settings import LAYERS, ContextingSettings, FineTuningSettings
from graphtext.models.results import Fit, Fits
from graphtext.pipelines.preprocessing.nodes import targets_of
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.subwords import Subwords

PICTURED_DOCUMENTS = 1000


@dataclass(frozen=True)
class Layer:
    """A message-passing layer, whose `code` is part of what training depends on."""

    path: str

    @property
    def code(self) -> Any:
        return import_object(self.path, "contexting.layer")

    def identity(self) -> object:
        return self.path


def choose_layer(settings: ContextingSettings) -> Layer:
    return Layer(LAYERS.get(settings.layer, settings.layer))


def fine_tune(
    encoder: PretrainedEncoder,
    layer: Layer,
    subwords: Subwords,
    graphs: DocumentGraphs,
    labels: pd.DataFrame,
    settings: ContextingSettings,
    finetuning: FineTuningSettings,
    eta: Any,  # a number or "auto"; Kedro warns about a union
    class_weight: str | None,
    device: str,
    seed: int,
    seeds: int,
) -> tuple[Fits, Weights, pd.DataFrame, Features]:
    """Each seed labels the test rows at once, so that only the first one's weights are kept."""
    from graphtext.core.devices import resolve_device
    from graphtext.models.contexting.batches import Documents
    from graphtext.models.contexting.network import mix
    from graphtext.models.contexting.training import FineTuner

    targets, test = targets_of(labels), np.flatnonzero(labels["split"] == TEST)
    tuner = FineTuner(
        *(encoder, Documents(subwords, graphs), targets, test, settings, finetuning),
        eta=None if eta == "auto" else eta,
        class_weight=class_weight,
        device=resolve_device(device),
    )
    fits, tables, features = [], [], Features(test, {})
    chosen = range(seed, seed + seeds)
    for fit, stored, outputs in spread(partial(_fit, tuner, seed), chosen, on_device=True):
        fits.append(fit)
        if stored is not None:
            weights = stored
        if outputs is None:
            continue
        scores = mix(outputs, fit.choices.eta or 0).numpy()
        chances = probabilities(scores, fit.choices.temperature)
        tables.append(prediction_lines(fit.seed, test, chances, targets.classes))
        if settings.variant == "joint":
            for side in ("encoder", "graph"):
                best = getattr(outputs, side).argmax(1).tolist()
                tables[-1][f"label_by_{side}"] = [targets.classes[position] for position in best]
        if fit.seed == seed:
            features = _sample_features(test, outputs, settings)
    predictions = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return (
        Fits("contexting", targets.classes, tuner.device.type, fits),
        weights,
        predictions,
        features,
    )


def _fit(tuner: Any, kept: int, seed: int) -> tuple[Fit, Weights | None, Any]:
    from graphtext.models.contexting.inference import store

    fit, network, outputs = tuner.fit(seed)
    return fit, store(network) if seed == kept else None, outputs


def _sample_features(test: np.ndarray, outputs: Any, settings: ContextingSettings) -> Features:
    sample = np.sort(np.random.default_rng(0).permutation(len(test))[:PICTURED_DOCUMENTS])
    sides = {"encoder": not settings.frozen, "graph": settings.variant != "encoder_only"}
    return Features(
        test[sample],
        {s: getattr(outputs, f"{s}_features")[sample].numpy() for s, has in sides.items() if has},
    )
