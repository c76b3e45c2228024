"""Temporary folders, which may hold users' texts. If their run is killed, the next deletes them.

    TMPDIR/graphtext-temporary-XXXX/lock     locked while the folder is in use
    TMPDIR/graphtext-temporary-XXXX/files/   made only once that lock is held

The system releases a lock however its process ends. A process id would not do: ids are reused, and
mean nothing in another container.
"""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .files import remove

PREFIX, LOCK, FILES = "graphtext-temporary-", "lock", "files"


class TemporaryFolder:
    """A private, empty folder at `path`, which a `with` block yields.

    It is deleted at the end of that block, or else with this object or when the process ends.
    """

    def __init__(self) -> None:
        clear_abandoned_folders()
        root = Path(tempfile.mkdtemp(prefix=PREFIX))
        lock = _lock_of(root)
        self._delete = weakref.finalize(self, _delete, root, lock, os.getpid())
        lock.acquire()
        self.path = root / FILES
        self.path.mkdir()

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self._delete()


@contextmanager
def libraries_writing_in(folder: Path) -> Iterator[None]:
    """Put the files that `tempfile` makes during the block in `folder`, for the whole process."""
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = usual


def clear_abandoned_folders() -> None:
    """Delete this user's temporary folders whose processes have ended."""
    with suppress(OSError):  # there may be no usable temporary folder, and none needed
        for root in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
            with suppress(OSError):  # it is locked, or another run is deleting it
                if _is_ours(root) and (root / FILES).is_dir():
                    lock = _lock_of(root)
                    lock.acquire(blocking=False)
                    _delete(root, lock, os.getpid())


def _lock_of(root: Path) -> Any:
    from filelock import FileLock

    return FileLock(root / LOCK, thread_local=False)


def _is_ours(root: Path) -> bool:
    """On Windows, which has no user ids, each user has a temporary folder of their own."""
    is_owner = not hasattr(os, "getuid") or root.lstat().st_uid == os.getuid()
    return is_owner and not root.is_symlink()


def _delete(root: Path, lock: Any, process: int) -> None:
    if os.getpid() == process:  # a forked child leaves its parent's folder alone
        remove(root / FILES)
        lock.release()  # Windows cannot delete an open file
        remove(root)
