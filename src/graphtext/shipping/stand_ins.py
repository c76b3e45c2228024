"""What an exported model imports in place of pandas and SciPy, which would triple its size.

Where they are installed, it gets the real ones. Otherwise scoring gets the little that it uses, and
any other use of them is an error that names the fix.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from ..core.errors import GraphtextError


class SparseRows:
    """The part of `scipy.sparse.csr_array` that scoring uses, adding in the same order."""

    def __init__(self, parts: tuple[Any, ...], shape: tuple[int, int]) -> None:
        self.shape = (int(shape[0]), int(shape[1]))
        self.data, self.indices, self.indptr = parts

    @property
    def nnz(self) -> int:
        return len(self.data)

    def sum(self, axis: int | None = None) -> Any:
        if axis is None:
            return self.data.sum()
        if axis != 1:
            raise _needs("scipy")
        sums, filled = np.zeros(self.shape[0], self.data.dtype), np.diff(self.indptr) > 0
        sums[filled] = np.add.reduceat(self.data, self.indptr[:-1][filled])
        return sums

    def __matmul__(self, table: np.ndarray) -> np.ndarray:
        if not isinstance(table, np.ndarray) or table.ndim != 2:
            raise _needs("scipy")
        product = np.empty((self.shape[0], table.shape[1]), np.result_type(self.data, table))
        ends, weights = self.indptr.tolist(), self.data[:, None]
        for row, (start, end) in enumerate(pairwise(ends)):
            np.add.reduce(weights[start:end] * table[self.indices[start:end]], out=product[row])
        return product


class Absent:
    """A library that is not installed. Its names still serve in annotations and `isinstance`."""

    def __init__(self, library: str, **present: Any) -> None:
        self._library = library
        vars(self).update(present)

    def __getattr__(self, name: str) -> type:
        def refuse(*_: Any, **__: Any) -> NoReturn:
            raise _needs(self._library)

        return vars(self).setdefault(name, type(name, (), {"__new__": refuse}))


def _needs(library: str) -> GraphtextError:
    return GraphtextError(
        f"This needs {library}. Install the wheel of {__name__.partition('.')[0]} again, with "
        "[tables] after its name, or use predict, predict_proba or explain."
    )


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and bool(np.isnan(value)))


KEPT: dict[str, dict[str, Any]] = {
    "pandas": {"isna": _is_missing},
    "scipy.sparse": {"csr_array": SparseRows},
}


@cache
def module(name: str) -> Any:
    library = name.partition(".")[0]
    return import_module(name) if find_spec(library) else Absent(library, **KEPT.get(name, {}))


def members(name: str, names: str) -> list[Any]:
    return [getattr(module(name), member) for member in names.split(", ")]
