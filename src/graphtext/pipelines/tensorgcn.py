"""TensorGCN's stages: its word graphs from every document, and then the network."""

from dataclasses import fields

from kedro.pipeline import Pipeline

from graphtext.classifier.words import WordClassifier
from graphtext.models.tensorgcn.settings import TrainingSettings
from graphtext.pipelines import words
from graphtext.pipelines.departures import departures
from graphtext.pipelines.kind import ModelKind, Plan


def stages(plan: Plan) -> Pipeline:
    parameters = plan.parameters
    lacks_parser = parameters.built_graphs != parameters.graphs
    trained = words.training_stages(
        plan,
        WordClassifier.kind,
        parameters.built_graphs,
        departures=departures(parameters),
        unparsed_language=parameters.language if lacks_parser else None,
    )
    return trained + words.saving_stage(plan, WordClassifier)


KIND = ModelKind(
    WordClassifier,
    stages,
    settings=(
        *words.SETTINGS,
        *("parser", "parsers", "parsing", "syntactic", "lstm", "semantic", "model"),
        *(f"training.{f.name}" for f in fields(TrainingSettings) if f.name != "penalties"),
    ),
    picture="word_neighbours",
)
