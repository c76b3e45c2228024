"""Many runs from one command. `points` checks and runs a list of them, for two callers:

- `graphtext sweep`: `grid` lists the points, `search` scores them, and `results` ranks them.
- `graphtext reproduce`: `tables` lists the points, `reproduce` runs those that `records` lacks,
  and `page` writes the tables.
"""

from .points import Point
from .results import Sweep
from .search import sweep

__all__ = ["Point", "Sweep", "sweep"]
