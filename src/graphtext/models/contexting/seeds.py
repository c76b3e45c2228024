"""ConTextING trained once for each seed."""

from functools import partial

import numpy as np
import pandas as pd
import torch

from graphtext.core.executors import map_shards
from graphtext.models.contexting.inference import store
from graphtext.models.contexting.network import Outputs, mix
from graphtext.models.contexting.results import Features, Weights
from graphtext.models.contexting.training import FineTuner
from graphtext.models.results import Fit, Fits
from graphtext.models.scores import Scores, rows_to_score

PICTURED_DOCUMENTS = 1000
SIDES = ("encoder", "graph")


def fit_seeds(
    tuner: FineTuner, labels: pd.DataFrame, seeds: range
) -> tuple[Fits, Weights, Scores, Features]:
    """Each seed scores its rows at once, so that only the first one's weights are kept."""
    fits, by_seed = [], {}
    parts: dict[str, list[np.ndarray]] = {s: [] for s in SIDES if tuner.settings.variant == "joint"}
    for fit, stored, outputs in map_shards(partial(_fit, tuner, seeds[0]), seeds, on_device=True):
        fits.append(fit)
        by_seed[fit.seed] = torch.cat([mix(o, fit.choices.eta or 0) for o in outputs]).numpy()
        for side, part in parts.items():
            part.append(torch.cat([getattr(o, side) for o in outputs]).numpy())
        if stored is not None:
            weights, features = stored, _sample_features(tuner, outputs[-1])
    known = tuner.documents.subwords.known[np.concatenate(rows_to_score(labels))]
    trained = Fits("contexting", tuner.targets.classes, tuner.device.type, fits)
    return trained, weights, Scores.of(labels, by_seed, known, parts), features


def _fit(tuner: FineTuner, kept: int, seed: int) -> tuple[Fit, Weights | None, list[Outputs]]:
    fit, network, outputs = tuner.fit_and_score(seed)
    return fit, store(network) if seed == kept else None, outputs


def _sample_features(tuner: FineTuner, tested: Outputs) -> Features:
    sample = np.sort(np.random.default_rng(0).permutation(len(tuner.test))[:PICTURED_DOCUMENTS])
    has = {"encoder": not tuner.settings.frozen, "graph": tuner.settings.variant != "encoder_only"}
    sides = {s: getattr(tested, f"{s}_features")[sample].numpy() for s in SIDES if has[s]}
    return Features(tuner.test[sample], sides)
