"""The `blend` pipeline: TensorGCN's own stages, so that they are reused, and an encoder's."""

from kedro.pipeline import Pipeline

from graphtext.pipelines import tensorgcn
from graphtext.pipelines.blending import pipeline as blending
from graphtext.pipelines.embedding import pipeline as embedding
from graphtext.pipelines.packaging import pipeline as packaging
from graphtext.pipelines.parameters import Parameters


def create_pipeline(parameters: Parameters, test_set_given: bool) -> Pipeline:
    """From the corpus to a scored model and its report."""
    stages = tensorgcn.create_pipeline(parameters, test_set_given)
    evaluate = stages.only_nodes("evaluate")
    return (
        _blended(stages - evaluate - stages.only_nodes("predict_test_rows"))
        + blending.create_prediction_pipeline()
        + Pipeline(evaluate, inputs={"fits": "blend_fits"})
    )


def create_fit_pipeline(parameters: Parameters) -> Pipeline:
    """From the corpus to a model, with no test set."""
    return _blended(tensorgcn.create_fit_pipeline(parameters))


def _blended(stages: Pipeline) -> Pipeline:
    """Add the head, and save it with the TensorGCN that `stages` would have saved."""
    package, head = stages.only_nodes("package_model"), "head"
    stages = stages - package + embedding.create_pipeline() + blending.create_pipeline()
    if "all_rows.fits" in package.inputs():
        stages, head = stages + blending.create_refit_pipeline(), "all_rows.head"
    return stages + packaging.create_blend_pipeline(head, package.nodes[0].inputs)
