"""The folders in which the running stage may keep intermediate work.

Checkpoints let an interrupted stage resume, and are deleted when it ends. Its cache is kept for
later runs. The runner sets both folders, so that a stage needs no argument for them.
"""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from .scoped import holding


@dataclass(frozen=True)
class Cache:
    """A stage's cache folder, shared by all runs with the same code and model, on any corpus.

    If `reuse` is false, the stage writes to the cache but does not read it.
    """

    folder: Path
    reuse: bool = True


_cache: ContextVar[Cache | None] = ContextVar("cache", default=None)
_folder: ContextVar[Path | None] = ContextVar("checkpoints", default=None)


def checkpoints_in(folder: Path | None) -> AbstractContextManager[Path | None]:
    """Make `folder` the checkpoint folder inside a `with` block."""
    return holding(_folder, folder)


def checkpoint_path(name: str) -> Path | None:
    """Return the path for the checkpoint `name`, or None if this run stores no files."""
    folder = _folder.get()
    return folder and folder / name


def cache_in(cache: Cache) -> AbstractContextManager[Cache]:
    """Make `cache` the current cache inside a `with` block."""
    return holding(_cache, cache)


def current_cache() -> Cache | None:
    """Return the running stage's cache, or None if this run stores no files."""
    return _cache.get()
