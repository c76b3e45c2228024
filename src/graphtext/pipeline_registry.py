"""The pipelines, for `kedro run`, `kedro registry` and `kedro viz`."""

from kedro.pipeline import Pipeline

from .platform.session.registered import registered_pipelines


def register_pipelines() -> dict[str, Pipeline]:
    """Return graphtext's pipelines, and each that `kedro pipeline create` made in this project."""
    return registered_pipelines()
