"""Importing the objects that a configuration or a saved model names by import path."""

import pkgutil
from typing import Any

from .errors import GraphtextError


def import_object(path: str, parameter: str) -> Any:
    """Import `module.name`. An error names `parameter` as the place where the path was given."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise GraphtextError(
            f"{parameter}={path} cannot be imported: {error}. Give it as module.name, and put "
            "the module in the project's source folder or on PYTHONPATH."
        ) from error


def check_trusted(what: str, path: str, trusted: str | None) -> None:
    """Raise GraphtextError unless the import `path` is in the comma-separated list `trusted`."""
    if path not in (trusted or "").split(","):
        raise GraphtextError(
            f"This model uses a custom {what}, {path}, and loading it would import that code. If "
            "you trust it, name it again: with --trust (or --trust-layer), with GRAPHTEXT_TRUST, "
            "or as load(folder, trust=...)."
        )
