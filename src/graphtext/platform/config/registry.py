"""The models, and the pipelines by the names that `kedro run --pipelines` takes."""

import warnings

from kedro.pipeline import Pipeline

from ...blend import pipeline as blend
from ...contexting import pipeline as contexting
from ...core.errors import GraphtextError, suggest
from ...core.imports import import_object
from ...corpus.splits.folds import LabelRegime
from ...linear import pipeline as linear
from ...pipelines import predict
from ...pipelines.kind import ModelKind
from ...pipelines.parameters import CommonParameters
from ...tensorgcn import pipeline as tensorgcn

DEFAULT, AUTO = "tensorgcn", "auto"
BUILT_IN = (tensorgcn.KIND, linear.KIND, contexting.KIND, blend.KIND)


def model_kinds(parameters: CommonParameters | None = None) -> dict[str, ModelKind]:
    """Return the built-in models and the project's own, by name."""
    kinds = {kind.classifier.kind: kind for kind in BUILT_IN}
    for name, path in parameters.model_kinds.items() if parameters else ():
        kind = import_object(path, f"model_kinds.{name}")
        if name in kinds or not isinstance(kind, ModelKind) or kind.classifier.kind != name:
            raise GraphtextError(
                f"model_kinds.{name}={path} is not valid. Name a ModelKind whose classifier's "
                f"`kind` is its key here, and none of: {', '.join(kinds)}."
            )
        kinds[name] = kind
    return kinds


def model_named(name: str, parameters: CommonParameters | None = None) -> str:
    name, kinds = DEFAULT if name == "__default__" else name, model_kinds(parameters)
    if name not in kinds:
        raise GraphtextError(f"Unknown model or pipeline '{name}'. {suggest(name, [*kinds, AUTO])}")
    return name


def create_pipelines(
    parameters: CommonParameters, test_set_given: bool, regime: LabelRegime = "many"
) -> dict[str, Pipeline]:
    """Return every pipeline by name. `auto` is listed as the blend, until a run chooses a model."""
    with warnings.catch_warnings():  # outer nodes read the `all_rows` namespace on purpose
        warnings.filterwarnings("ignore", "One or more dataset names contain")
        kinds = model_kinds(parameters)
        made = {
            n: kind.create_pipeline(parameters, test_set_given, regime) for n, kind in kinds.items()
        }
        made.setdefault(AUTO, kinds["blend"].create_pipeline(parameters, test_set_given, "few"))
    return {"__default__": made[DEFAULT], **made, "predict": predict.stages(parameters)}


def create_fit_pipeline(
    model: str, parameters: CommonParameters, regime: LabelRegime = "many"
) -> Pipeline:
    kind = model_kinds(parameters)[model_named(model, parameters)]
    return kind.create_fit_pipeline(parameters, regime)
