"""Fine-tuning as one stage. Its key follows these imports, which load no torch and no report."""

from typing import Any

import pandas as pd

from graphtext.graphs.documents import DocumentGraphs
from graphtext.models.contexting.results import Features, Weights
from graphtext.models.contexting.settings import ContextingSettings, FineTuningSettings, Layer
from graphtext.models.results import Fits
from graphtext.models.scores import Scores, rows_to_score
from graphtext.models.targets import targets_of
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.subwords import Subwords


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
    from graphtext.core.devices import resolve_device
    from graphtext.models.contexting.batches import Documents
    from graphtext.models.contexting.training import FineTuner, fit_seeds

    tuner = FineTuner(
        *(encoder, Documents(subwords, graphs), targets_of(labels), rows_to_score(labels)[1]),
        *(settings, finetuning, None if eta == "auto" else eta, class_weight),
        device=resolve_device(device),
    )
    return fit_seeds(tuner, labels, range(seed, seed + seeds))
