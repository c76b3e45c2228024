"""A grid of parameters as tracked runs, ranked by their validation scores."""

from graphtext.platform.sweeps.results import Point, Sweep
from graphtext.platform.sweeps.running import sweep

__all__ = ["Point", "Sweep", "sweep"]
