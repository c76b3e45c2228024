from typing import Any

import pandas as pd

from graphtext.graphs.settings import TensorSettings
from graphtext.graphs.tensor import GraphTensor
from graphtext.models.targets import targets_of
from graphtext.models.tensorgcn.settings import ModelSettings, TrainingSettings
from graphtext.models.tensorgcn.tuning import Tuning, TuningSettings


def tune(
    settings: TuningSettings,
    labels: pd.DataFrame,
    model: ModelSettings,
    training: TrainingSettings,
    seed: int,
    tensor: TensorSettings,
    **inputs: Any,
) -> Tuning:
    from graphtext.models.tensorgcn.trials import TensorBuilder, run_trials

    targets = targets_of(labels.iloc[inputs["tokens"].rows])
    return run_trials(settings, TensorBuilder.of(tensor, inputs), targets, model, training, seed)


def pack_tuned_tensor(
    tuning: Tuning, tensor: TensorSettings, **inputs: Any
) -> tuple[GraphTensor, dict[str, Any]]:
    from graphtext.models.tensorgcn.trials import TensorBuilder

    return TensorBuilder.of(tensor, inputs).pack(tuning.chosen)
