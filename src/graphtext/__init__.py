"""Graph neural networks that turn labelled text into a classifier."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from .core.version import __version__ as __version__

if TYPE_CHECKING:
    from .classifier.folder import load
    from .classifier.model import Classifier
    from .core.errors import GraphtextError
    from .estimators import GraphTextClassifier
    from .platform.loop import add_labels, audit, compare, suggest

__all__ = [
    "Classifier",
    "GraphTextClassifier",
    "GraphtextError",
    "add_labels",
    "audit",
    "compare",
    "load",
    "suggest",
]

# Imported on first use, so that `graphtext --help` and a saved model load nothing they do not need.
_HOMES = {
    "Classifier": "classifier.model",
    "GraphTextClassifier": "estimators",
    "GraphtextError": "core.errors",
    "load": "classifier.folder",
    **dict.fromkeys(("add_labels", "audit", "compare", "suggest"), "platform.loop"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphtext' has no attribute '{name}'")
    return resolve_name(f"graphtext.{_HOMES[name]}:{name}")
