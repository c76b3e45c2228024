"""Where a long stage keeps its work: checkpoints go when the stage ends, and its cache stays."""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from .scoped import holding


@dataclass(frozen=True)
class Cache:
    """A folder for one stage, code and model, which every corpus shares.

    Unless `reuse`, the stage writes to it but does not read it.
    """

    folder: Path
    reuse: bool = True


_cache: ContextVar[Cache | None] = ContextVar("cache", default=None)
_folder: ContextVar[Path | None] = ContextVar("checkpoints", default=None)


def checkpoints_in(folder: Path | None) -> AbstractContextManager[Path | None]:
    return holding(_folder, folder)


def checkpoint_path(name: str) -> Path | None:
    """Return where this stage may keep `name`, or None if the run keeps nothing."""
    folder = _folder.get()
    return folder and folder / name


def cache_in(cache: Cache) -> AbstractContextManager[Cache]:
    return holding(_cache, cache)


def current_cache() -> Cache | None:
    """Return this stage's cache, or None if the run keeps nothing."""
    return _cache.get()
