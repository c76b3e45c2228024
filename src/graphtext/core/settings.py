"""Declaring the valid range of a field in a settings dataclass.

Settings are plain dataclasses, so that the models do not depend on pydantic. The configuration
loader checks the declared ranges before any stage runs. Creating a dataclass directly does not.

A run's defaults are in `conf/base`: its parameters, recipes, languages and corpora. Some fields
also have a default in their dataclass, which may differ. It applies only where no value is given:
if the configuration or a stored record leaves the field out, or Python code omits the argument.
"""

from dataclasses import MISSING, field
from typing import Any


def within(default: Any = MISSING, /, **bounds: float) -> Any:
    """Declare a field with an optional default, and any of the bounds `gt`, `ge`, `lt` and `le`."""
    return field(default=default, metadata=bounds)


def seed_field() -> Any:
    return within(ge=0, lt=2**31)
