"""The pipelines as the project's `conf` sets them, for `kedro viz` and `kedro registry`.

A run fits them to its own parameters and corpus: see `platform/session.py`.
"""

from kedro.pipeline import Pipeline

from graphtext.pipelines.registry import create_pipelines
from graphtext.platform.config import ConfigLoader
from graphtext.platform.project import find_root


def register_pipelines() -> dict[str, Pipeline]:
    parameters = ConfigLoader(find_root() / "conf").parameters
    return create_pipelines(parameters, test_set_given=parameters.test is not None)
