"""Fine-tuning as one stage. Its key follows these imports, which load no torch and no report."""

from typing import Any

import pandas as pd

from ..models.results import Fits
from ..models.scores import Scores, rows_to_score
from ..models.targets import targets_of
from ..text.encoders.pretrained import PretrainedEncoder
from ..text.encoders.subwords import Subwords
from ..text.encoders.weights import Weights
from .features import Features
from .graph import DocumentGraphs
from .settings import ContextingSettings, FineTuningSettings, Layer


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
) -> tuple[Fits, Weights, Scores, Features]:
    from ..core.devices import resolve_device
    from .batches import Documents
    from .train import FineTuner, fit_seeds

    tuner = FineTuner(
        *(encoder, Documents(subwords, graphs), targets_of(labels), rows_to_score(labels)[1]),
        *(settings, finetuning, None if eta == "auto" else eta, class_weight),
        device=resolve_device(device),
    )
    return fit_seeds(tuner, labels, range(seed, seed + seeds))
