"""The `contexting` pipeline."""

from kedro.pipeline import Pipeline

from graphtext.pipelines.evaluation import pipeline as evaluation
from graphtext.pipelines.finetuning import pipeline as finetuning
from graphtext.pipelines.packaging import pipeline as packaging
from graphtext.pipelines.parameters import Parameters
from graphtext.pipelines.reporting import pipeline as reporting
from graphtext.pipelines.splitting import pipeline as splitting
from graphtext.pipelines.subwords import pipeline as subwords


def create_pipeline(parameters: Parameters, test_set_given: bool) -> Pipeline:
    """From the corpus to a scored model and its report."""
    return (
        _training_stages()
        + evaluation.create_pipeline(extra={})
        + packaging.create_contexting_pipeline(scored=True)
        + reporting.create_contexting_pipeline()
    )


def create_fit_pipeline(parameters: Parameters) -> Pipeline:
    """From the corpus to a model, with no test set."""
    stages = _training_stages() + packaging.create_contexting_pipeline(scored=False)
    return stages.to_outputs("model")


def _training_stages() -> Pipeline:
    return splitting.create_pipeline() + subwords.create_pipeline() + finetuning.create_pipeline()
