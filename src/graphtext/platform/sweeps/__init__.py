"""A grid of parameters as tracked runs, ranked by their validation scores."""

from .results import Point, Sweep
from .running import sweep

__all__ = ["Point", "Sweep", "sweep"]
