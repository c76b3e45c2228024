"""Ranges for the fields of settings dataclasses.

Settings are plain dataclasses so that the library needs no validator. The configuration loader
enforces the ranges declared here before any stage runs. Defaults live in `conf/`, not in code.
"""

from dataclasses import field
from typing import Any


def within(**bounds: float) -> Any:
    """Declare a required field bounded by any of `gt`, `ge`, `lt` and `le`."""
    return field(metadata=bounds)


def seed_field() -> Any:
    return within(ge=0, lt=2**31)
