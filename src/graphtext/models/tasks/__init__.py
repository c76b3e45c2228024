"""What kind of label a document has. No model, report or command asks: they call the task."""

from graphtext.models.tasks.single_label import SingleLabel
from graphtext.models.tasks.task import Task

SINGLE_LABEL = SingleLabel()

__all__ = ["SINGLE_LABEL", "Task"]
