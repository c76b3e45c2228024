"""Graph neural networks that turn labelled text into a classifier.

Every name in the Python API can be imported from here.

Examples:
    >>> import graphtext
    >>> graphtext.load("model").predict(["I was charged twice"])
    ['billing']
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from .core.version import __version__ as __version__

if TYPE_CHECKING:
    from .classifier.explanation import Explanation as Explanation
    from .classifier.explanation import RelatedExplanation as RelatedExplanation
    from .classifier.folder import load as load
    from .classifier.model import Classifier as Classifier
    from .core.errors import GraphtextError as GraphtextError
    from .corpus.cells import Grid as Grid
    from .corpus.formats.base import InputFile as InputFile
    from .corpus.reading import read_frame as read_frame
    from .corpus.table import ReadOptions as ReadOptions
    from .estimators import GraphTextClassifier as GraphTextClassifier
    from .labelling.comparison import Comparison as Comparison
    from .models.routing import Route as Route
    from .models.scores import Scores as Scores
    from .models.targets import targets_of as targets_of
    from .models.tasks.task import Task as Task
    from .pipelines.kind import ModelKind as ModelKind
    from .pipelines.kind import Plan as Plan
    from .platform.datasets import StockDataset as StockDataset
    from .platform.labelling import add_labels as add_labels
    from .platform.labelling import audit as audit
    from .platform.labelling import compare as compare
    from .platform.labelling import discover as discover
    from .platform.labelling import suggest as suggest
    from .platform.mlflow_store import finished_runs as finished_runs
    from .platform.serving import fetch_model as fetch_model
    from .platform.sweeps import Sweep as Sweep
    from .platform.sweeps import sweep as sweep
    from .relations.explanation import Reason as Reason
    from .reports.evaluation import evaluate_file as evaluate_file
    from .text.parsers.base import Parser as Parser
    from .themes.table import Discovery as Discovery

# Each is imported on first use, so that `graphtext --help` and a saved model start quickly.
_NAMES_BY_MODULE = {
    "classifier.folder": ["load"],
    "classifier.explanation": ["Explanation", "RelatedExplanation"],
    "classifier.model": ["Classifier"],
    "core.errors": ["GraphtextError"],
    "corpus.cells": ["Grid"],
    "corpus.formats.base": ["InputFile"],
    "corpus.reading": ["read_frame"],
    "corpus.table": ["ReadOptions"],
    "estimators": ["GraphTextClassifier"],
    "labelling.comparison": ["Comparison"],
    "models.routing": ["Route"],
    "models.scores": ["Scores"],
    "models.targets": ["targets_of"],
    "models.tasks.task": ["Task"],
    "pipelines.kind": ["ModelKind", "Plan"],
    "platform.datasets": ["StockDataset"],
    "platform.labelling": ["add_labels", "audit", "compare", "discover", "suggest"],
    "platform.mlflow_store": ["finished_runs"],
    "platform.serving": ["fetch_model"],
    "platform.sweeps": ["Sweep", "sweep"],
    "relations.explanation": ["Reason"],
    "reports.evaluation": ["evaluate_file"],
    "text.parsers.base": ["Parser"],
    "themes.table": ["Discovery"],
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'graphtext' has no attribute '{name}'")
    return resolve_name(f"graphtext.{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
