"""pandas, imported on first use, for the modules that a saved model loads.

Predicting on plain texts needs no pandas. Importing it would take longer than the rest of a first
prediction, and an exported model may not have it installed. A module that imports `pd` from here
needs `from __future__ import annotations`.
"""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .errors import GraphtextError


def import_pandas() -> ModuleType:
    """Return the pandas module, or raise GraphtextError if it is not installed."""
    try:
        import pandas
    except ModuleNotFoundError as error:
        if error.name != "pandas":
            raise
        raise GraphtextError(
            "Tables need pandas, which is not installed. Install the model's wheel again with "
            "[tables] after its file name, or pass a list of texts to predict or predict_proba."
        ) from None
    return pandas


def pandas_is_imported() -> bool:
    """If this is false, no value can be a pandas object, so there is no need to check its type."""
    return "pandas" in sys.modules


class _LazyPandas:
    def __getattr__(self, name: str) -> Any:
        return getattr(import_pandas(), name)


if TYPE_CHECKING:
    import pandas as pd
else:
    pd = _LazyPandas()

__all__ = ["import_pandas", "pandas_is_imported", "pd"]
