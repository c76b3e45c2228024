from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any


def bound(function: Callable[..., Any], **arguments: Any) -> Callable[..., Any]:
    """Fix some of a node's arguments. The result keeps the function's name, for `kedro viz`."""
    return update_wrapper(partial(function, **arguments), function)
