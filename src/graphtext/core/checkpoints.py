"""Private scratch through which a long stage resumes. It is removed when the stage ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_folder: ContextVar[Path | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpoints_in(folder: Path | None) -> Iterator[None]:
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def checkpoint_path(name: str) -> Path | None:
    """Return where this stage may keep `name`, or None if the run keeps nothing."""
    folder = _folder.get()
    return folder and folder / name
