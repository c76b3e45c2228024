"""The pipelines, by the names that `kedro run --pipeline` takes."""

import warnings

from kedro.pipeline import Pipeline

from graphtext.core.errors import GraphtextError, suggest
from graphtext.pipelines import blend, contexting, tensorgcn
from graphtext.pipelines.parameters import Parameters

DEFAULT = "tensorgcn"
MODELS = {"tensorgcn": tensorgcn, "contexting": contexting, "blend": blend}


def model_named(name: str) -> str:
    name = DEFAULT if name == "__default__" else name
    if name not in MODELS:
        raise GraphtextError(f"Unknown model or pipeline '{name}'. {suggest(name, MODELS)}")
    return name


def create_pipelines(parameters: Parameters, test_set_given: bool) -> dict[str, Pipeline]:
    with warnings.catch_warnings():  # outer nodes read the `all_rows` namespace on purpose
        warnings.filterwarnings("ignore", "One or more dataset names contain")
        made = {n: model.create_pipeline(parameters, test_set_given) for n, model in MODELS.items()}
    return {"__default__": made[DEFAULT], **made}


def create_fit_pipeline(model: str, parameters: Parameters) -> Pipeline:
    pipeline: Pipeline = MODELS[model_named(model)].create_fit_pipeline(parameters)
    return pipeline
