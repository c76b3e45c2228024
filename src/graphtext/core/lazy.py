"""pandas, imported on first use, for the modules that a saved model loads.

Labelling a list of texts needs no table, and importing pandas would take longer than the rest of a
first prediction. A module that takes `pd` from here postpones its annotations.
"""

from typing import TYPE_CHECKING, Any


class _Pandas:
    def __getattr__(self, name: str) -> Any:
        import pandas as pd

        return getattr(pd, name)


if TYPE_CHECKING:
    import pandas as pd
else:
    pd = _Pandas()

__all__ = ["pd"]
