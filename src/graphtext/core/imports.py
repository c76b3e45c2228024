"""Objects that the configuration names by import path."""

import pkgutil
from typing import Any

from .errors import GraphtextError


def import_object(path: str, parameter: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise GraphtextError(
            f"{parameter}={path} cannot be imported: {error}. Give it as module.name, and put "
            "the module in the project's source folder or on PYTHONPATH."
        ) from error


def check_trusted(what: str, path: str, trusted: str | None) -> None:
    """Refuse an import path from a saved model, unless the comma-separated `trusted` has it."""
    if path not in (trusted or "").split(","):
        raise GraphtextError(
            f"This model has a {what} of its author's, {path}, and loading it would import that "
            "code. If you trust it, name it again: with --trust (or --trust-layer), with "
            "GRAPHTEXT_TRUST, or as load(folder, trust=...)."
        )
