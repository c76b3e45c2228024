"""The pipelines, by the names that `kedro run --pipeline` takes."""

import warnings

from kedro.pipeline import Pipeline

from graphtext.pipelines import tensorgcn
from graphtext.pipelines.parameters import Parameters

NAMES = ("__default__", "tensorgcn")


def create_pipelines(parameters: Parameters, test_set_given: bool) -> dict[str, Pipeline]:
    with warnings.catch_warnings():  # outer nodes read the `all_rows` namespace on purpose
        warnings.filterwarnings("ignore", "One or more dataset names contain")
        return dict.fromkeys(NAMES, tensorgcn.create_pipeline(parameters, test_set_given))
