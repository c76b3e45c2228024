"""Ranges for the fields of settings dataclasses.

Settings are plain dataclasses so that the library needs no validator. The configuration loader
enforces the ranges declared here before any stage runs. Defaults live in `conf/`. A field has one
here too only where programs make the dataclass without it.
"""

from dataclasses import MISSING, field
from typing import Any


def within(default: Any = MISSING, /, **bounds: float) -> Any:
    """Declare a field bounded by any of `gt`, `ge`, `lt` and `le`."""
    return field(default=default, metadata=bounds)


def seed_field() -> Any:
    return within(ge=0, lt=2**31)
