"""The parameters of `discover`."""

from dataclasses import dataclass

from ..core.settings import within

MAX_THEMES = 1000


@dataclass(frozen=True)
class DiscoverSettings:
    themes: int | None = within(None, ge=1, le=MAX_THEMES)
    against: str | None = None
