"""Single-label and multi-label classification, behind the `Task` interface."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...corpus.labels.sets import has_sets
from ..calibration import AdaptiveTemperature
from .multi_label import MultiLabel
from .single_label import SingleLabel
from .task import Task

SINGLE_LABEL: Task = SingleLabel()
MULTI_LABEL: Task = MultiLabel()
TASKS = {task.name: task for task in (SINGLE_LABEL, MULTI_LABEL)}


def task_of(labels: Iterable[str]) -> Task:
    """Return the task of a corpus's label column."""
    return MULTI_LABEL if has_sets(labels) else SINGLE_LABEL


def task_from(settings: Mapping[str, Any] | None, classes: Sequence[str]) -> Task:
    """Restore a task from the result of `Task.settings`. Empty settings mean a single label."""
    if not settings:
        return SINGLE_LABEL
    if settings["name"] == SingleLabel.name:
        return SingleLabel(AdaptiveTemperature(**settings["curve"]))
    if settings["name"] != MultiLabel.name:
        raise ValueError(f"unknown task {settings['name']!r}")
    return MultiLabel.restore(settings, classes)


def task_of_metrics(metrics: Mapping[str, Any]) -> Task:
    """Return the task that the content of a `metrics.json` describes."""
    return TASKS[metrics.get("task", SINGLE_LABEL.name)]


__all__ = ["MULTI_LABEL", "SINGLE_LABEL", "Task", "task_from", "task_of", "task_of_metrics"]
