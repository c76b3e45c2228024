"""The linear model's Kedro pipeline: TensorGCN's stages, without the parser and the LSTM."""

from kedro.pipeline import Pipeline

from ..pipelines.kind import ModelKind, Plan
from ..tensorgcn import pipeline as tensorgcn
from ..tensorgcn.parameters import WordGraphParameters
from .nodes import linear_trainer
from .predict import LinearClassifier


def training_stages(
    plan: Plan[WordGraphParameters], fits: str = "fits", has_slices: bool = False
) -> Pipeline:
    graphs = plan.parameters.linear_graphs
    return tensorgcn.training_stages(plan, linear_trainer, graphs, fits, has_slices)


def stages(plan: Plan[WordGraphParameters]) -> Pipeline:
    return training_stages(plan) + tensorgcn.saving_stage(plan, LinearClassifier)


KIND = ModelKind(
    LinearClassifier,
    stages,
    settings=(
        *tensorgcn.SHARED_SETTINGS,
        *("model.shortcut", "training.epochs", "training.graph_weights", "training.refit"),
    ),
    picture="word_neighbours",
)
