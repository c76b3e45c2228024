"""Taking turns at a folder that several processes may replace and read at once."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from .errors import GraphtextError

T = TypeVar("T")


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """Wait until no other process or thread holds `target`, and hold it during the block.

    The lock is a hidden file beside it, so it also works between containers, and the system
    releases it if its holder is killed. Where no such file can be made, nothing is locked.
    """
    with ExitStack() as stack:
        with suppress(OSError, ValueError, ImportError):  # a served model may have no filelock
            from filelock import FileLock

            target = target.resolve()
            name = zlib.crc32(os.fsencode(target.name.casefold()))
            file = target.parent.resolve(strict=True) / f".graphtext-{name:08x}.lock"
            stack.enter_context(FileLock(file))
            # filelock deletes it on Windows. Elsewhere that is safe only before the release.
            if os.name == "posix":
                stack.callback(_try_to_delete, file)
        yield


def read_whole(folder: Path, read: Callable[[], T]) -> T:
    """Return `read()`. If `folder` was being replaced, wait for the writer, and read it again.

    So an undisturbed reader takes no lock, and writes nothing.
    """
    before = _identity(folder)

    def was_undisturbed() -> bool:
        return before is not None and _identity(folder) == before

    try:
        result = read()
    except GraphtextError:
        if was_undisturbed():
            raise
    else:
        if was_undisturbed():
            return result
    with locked(folder):
        return read()


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_ctime_ns


def _try_to_delete(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
