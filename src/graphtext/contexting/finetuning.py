"""The `fine_tune` stage.

It has its own module because a stage's reuse key covers every module that it imports, and a change
to the report must not force new training. torch is imported only when the stage runs.
"""

from typing import Any

import pandas as pd

from ..core.memory import falls_back_to_cpu
from ..models.results import Fits
from ..models.scores import Scores, rows_to_score
from ..models.targets import targets_of
from ..text.encoders.pretrained import PretrainedEncoder
from ..text.encoders.subwords import Subwords
from ..text.encoders.weights import Weights
from .features import Features
from .graph import DocumentGraphs
from .settings import ContextingSettings, FineTuningSettings, Layer


@falls_back_to_cpu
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
    """Train once for each seed. `layer` is an input only so that its code is in the reuse key."""
    from ..core.devices import resolve_device
    from .batches import Documents
    from .train import FineTuner, fit_seeds

    tuner = FineTuner(
        encoder=encoder,
        documents=Documents(subwords, graphs),
        targets=targets_of(labels),
        test=rows_to_score(labels)[1],
        settings=settings,
        finetuning=finetuning,
        eta=None if eta == "auto" else eta,
        class_weight=class_weight,
        device=resolve_device(device),
    )
    return fit_seeds(tuner, labels, range(seed, seed + seeds))
