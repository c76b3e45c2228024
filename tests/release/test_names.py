"""The Python names that the manual of 0.2.0 showed, at those paths and at the short ones."""

from pkgutil import resolve_name

import pytest

import graphtext

SHOWN = [
    "classifier.model.Explanation",
    "corpus.cells.Grid",
    "corpus.formats.base.InputFile",
    "corpus.reading.read_frame",
    "labelling.comparison.Comparison",
    "models.routing.Route",
    "models.scores.Scores",
    "models.targets.targets_of",
    "models.tasks.task.Task",
    "pipelines.kind.ModelKind",
    "pipelines.kind.Plan",
    "platform.datasets.StockDataset",
    "platform.mlflow_store.finished_runs",
    "platform.serving.fetch_model",
    "platform.sweeps.Sweep",
    "platform.sweeps.sweep",
    "reports.evaluation.evaluate_file",
    "text.parsers.base.Parser",
]


@pytest.mark.parametrize("path", SHOWN)
def test_a_name_is_at_its_old_path_and_at_the_top(path):
    assert resolve_name(f"graphtext.{path}") is getattr(graphtext, path.rpartition(".")[2])
