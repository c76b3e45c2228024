"""A stage's key: a hash of its code, its parameters and its inputs' content."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from inspect import isfunction, ismethod
from numbers import Number
from pathlib import PurePath
from typing import Any

import joblib
import numpy as np
import pandas as pd
from kedro.pipeline import Node
from scipy.sparse import issparse

from .code_identity import code_identity
from .versions import FORMAT_VERSION, digest

PLAIN = (
    *(type(None), str, bytes, Number, Decimal, date, time, timedelta, PurePath, np.generic),
    *(np.ndarray, pd.DataFrame, pd.Series),
)


class UnknownContentError(Exception):
    """A value cannot be hashed by its content, as with a lazy query or an arbitrary object."""


def stage_keys(node: Node, inputs: Mapping[str, Any], hooks: list[type]) -> tuple[str, str]:
    """Return the stage's key, and the key of its cache, which ignores data and parameters.

    `inputs` has each input's value, or for a dataset that knows its content, the digest.
    `hooks` are the classes that may replace inputs. Raises UnknownContentError.
    """
    code = [*_code(node.func), *map(code_identity, hooks)]
    identities = {
        name: value if name.startswith("params:") else fingerprint(value)
        for name, value in inputs.items()
    }
    chosen = [identities[name] for name, value in inputs.items() if hasattr(value, "identity")]
    wiring = repr(node)  # its name, and which dataset goes to which argument
    return digest([FORMAT_VERSION, wiring, code, list(identities.values())]), digest([code, chosen])


def fingerprint(value: Any) -> Any:
    """Return JSON-ready facts that change whenever `value` does. Raises UnknownContentError."""
    if isinstance(value, PLAIN) or issparse(value):
        return _hash(value)
    if hasattr(value, "identity"):  # the corpus, a parser, word vectors, an encoder, a layer
        code = getattr(value, "code", type(value))
        return [value.identity(), code.__qualname__, code_identity(code)]
    if is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        if all(isinstance(item, str | Number) for item in value):
            return _hash(repr(value))
        return digest(list(map(fingerprint, value)))
    raise UnknownContentError


def _hash(value: Any) -> str:
    if isinstance(value, pd.DataFrame | pd.Series):  # their pickles show how memory is laid out
        table = pd.DataFrame(value)
        try:
            cells = pd.util.hash_pandas_object(table).to_numpy()
        except TypeError:  # a cell holds a list or the like
            cells = table.reset_index(allow_duplicates=True).to_numpy()
        value = (repr(list(table.dtypes.items())), cells)
    return str(joblib.hash(value, "sha1"))


def _code(function: Callable[..., Any]) -> Iterator[Any]:
    """Yield a function's source, and the values that were bound into it."""
    if isinstance(function, partial):
        yield from _code(function.func)
        bound = [*function.args, *function.keywords, *function.keywords.values()]
    elif ismethod(function):
        yield from _code(function.__func__)
        bound = [function.__self__]
    elif isfunction(function) and function.__module__ != "__main__":  # which has no file to read
        yield from (function.__qualname__, code_identity(function))
        bound = [cell.cell_contents for cell in function.__closure__ or ()]
        bound += function.__defaults__ or ()
    else:
        raise UnknownContentError
    for value in bound:
        if isinstance(value, type):
            yield from (value.__qualname__, code_identity(value))
        elif callable(value):
            yield from _code(value) if value is not function else ()
        else:
            yield fingerprint(value)
