"""Gives a node's function arguments that are neither datasets nor parameters."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any


def bound(function: Callable[..., Any], **arguments: Any) -> Callable[..., Any]:
    """Like `functools.partial`, but keep the function's name, which `kedro viz` shows."""
    return update_wrapper(partial(function, **arguments), function)
