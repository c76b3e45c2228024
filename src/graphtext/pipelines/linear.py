"""The linear model's stages. It runs no parser and no LSTM."""

from kedro.pipeline import Pipeline

from graphtext.classifier.words import LinearClassifier
from graphtext.pipelines import words
from graphtext.pipelines.kind import ModelKind, Plan


def training_stages(plan: Plan, fits: str = "fits") -> Pipeline:
    return words.training_stages(plan, LinearClassifier.kind, plan.parameters.linear_graphs, fits)


def stages(plan: Plan) -> Pipeline:
    return training_stages(plan) + words.saving_stage(plan, LinearClassifier)


KIND = ModelKind(
    LinearClassifier,
    stages,
    settings=(
        *words.SETTINGS,
        *("model.shortcut", "training.epochs", "training.graph_weights"),
        *("training.penalties", "training.refit"),
    ),
    picture="word_neighbours",
)
