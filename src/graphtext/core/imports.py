"""Objects that the configuration names by import path."""

import pkgutil
from typing import Any

from graphtext.core.errors import GraphtextError


def import_object(path: str, parameter: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise GraphtextError(
            f"{parameter}={path} cannot be imported: {error}. Give it as module.name, and put "
            "the module in the project's source folder or on PYTHONPATH."
        ) from error
