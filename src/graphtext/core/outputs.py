"""Writing in the user's own folders, where a permission or a leftover file matters."""

import os
import re
import socket
import stat
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from .errors import GraphtextError
from .files import PARTIAL, files_under, flush, remove

SCRATCH = re.compile(rf"{re.escape(PARTIAL)}((?P<host>[0-9a-f]{{8}})-(?P<pid>\d+)-)?[0-9a-f]{{12}}")
ABANDONED_SECONDS = 24 * 3600  # where the writer's process cannot be looked up


def check_output(target: Path, inputs: Iterable[Path] = (), overwrite: bool = True) -> None:
    """Refuse a `target` that is one of `inputs` under any name, or that cannot be replaced.

    Without `overwrite`, refuse any file that holds something.
    """
    with explain_write_errors(target):
        if not target.exists():
            return
        if not target.is_file():
            raise GraphtextError(
                f"Cannot write to {target}, as it is a folder or a device. Name a file, such as "
                "predictions.csv, or - for standard output."
            )
        for source in inputs:
            if _is_read_from(target, source):
                raise GraphtextError(
                    f"The output would replace the input, {source}. Choose another name."
                )
        status = target.stat()
    if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise GraphtextError(f"{target} is read-only, so it is kept. Choose another name.")
    if status.st_size and not overwrite:
        raise GraphtextError(
            f"{target} exists and may hold your work, so it is kept. Choose another name, or "
            "delete it first."
        )


@contextmanager
def output_file(target: Path) -> Iterator[Path]:
    """Yield a path in a private folder. Once whole, it becomes `target`, with its permissions."""
    check_output(target)
    with explain_write_errors(target):
        real = target.resolve()
        with scratch_beside(real) as scratch:
            yield (partial := scratch / real.name)
            flush(partial)
            copy_permissions(real, partial)
            partial.replace(real)


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """Yield a hidden folder whose name tells a later writer whether this one was killed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(target.parent)
    scratch = target.with_name(f"{PARTIAL}{_host()}-{os.getpid()}-{uuid.uuid4().hex[:12]}")
    try:
        scratch.mkdir()
        with suppress(OSError):  # FAT and some network drives have no permissions
            scratch.chmod(scratch.stat().st_mode & ~0o077)
        yield scratch
    finally:
        remove(scratch)


def clear_abandoned(folder: Path) -> None:
    for path in folder.glob(f"{PARTIAL}*"):
        with suppress(OSError):  # it is another user's, or another writer is clearing it
            if _is_abandoned(path):
                remove(path)


def other_names(name: str, mark: str = "graphtext") -> Iterator[str]:
    """Yield README.graphtext.md, README.graphtext-2.md and so on."""
    for number in count(1):
        yield f"{Path(name).stem}.{mark}{f'-{number}' * (number > 1)}{Path(name).suffix}"


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the owner, group and mode of `old`, as far as the system allows."""
    if not old.exists():
        return
    status = old.stat()
    if hasattr(os, "chown"):
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, *owner)
    other_group = new.stat().st_gid != status.st_gid  # which must not gain the old one's rights
    with suppress(OSError):
        new.chmod(stat.S_IMODE(status.st_mode) & ~(0o070 * other_group))


@contextmanager
def explain_write_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GraphtextError(
            f"Cannot write {target}: {error.strerror or error}. Check that its folder can be "
            "written to and has room, and that no other program has the file open."
        ) from error


def _is_read_from(target: Path, source: Path) -> bool:
    try:
        read = os.fstat(0) if str(source) == "-" else source.stat()
    except OSError:
        return False
    return os.path.samestat(read, target.stat())


def _host() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _is_abandoned(path: Path) -> bool:
    name = SCRATCH.fullmatch(path.name)
    # A folder with no writer in its name may be the only copy of a model that was being replaced.
    if name is None or (path.is_dir() and not name["pid"]):
        return False
    if name["host"] == _host():
        return not _is_running(int(name["pid"]))
    written = max(file.stat().st_mtime for file in (path, *files_under(path)))
    return time.time() - written > ABANDONED_SECONDS


def _is_running(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)
