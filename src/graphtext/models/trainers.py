"""The trainers of the models over a graph tensor, by name. Importing this does not import torch."""

from typing import TYPE_CHECKING

from graphtext.graphs.tensor import GraphTensor
from graphtext.models.targets import Targets
from graphtext.models.tensorgcn.settings import ModelSettings, TrainingSettings

if TYPE_CHECKING:
    from graphtext.models.fitting import WordModelTrainer


def trainer_class(kind: str) -> type["WordModelTrainer"]:
    """`kind` is `tensorgcn` or `linear`."""
    from graphtext.models.linear.training import LinearTrainer
    from graphtext.models.tensorgcn.training import Trainer

    return LinearTrainer if kind == LinearTrainer.name else Trainer


def make_trainer(
    kind: str,
    tensor: GraphTensor,
    targets: Targets,
    model: ModelSettings,
    training: TrainingSettings,
    device: str,
) -> "WordModelTrainer":
    from graphtext.core.devices import resolve_device

    return trainer_class(kind)(tensor, targets, model, training, resolve_device(device))
