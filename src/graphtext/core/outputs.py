"""Writing files in the user's own folders.

Like `files.atomic`, this writes a file whole or not at all. It also keeps the permissions of the
file that it replaces, explains failures, and deletes what a killed process left behind.
"""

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

SCRATCH_NAME = re.compile(
    rf"{re.escape(PARTIAL)}((?P<host>[0-9a-f]{{8}})-(?P<pid>\d+)-)?[0-9a-f]{{12}}"
)
ABANDONED_SECONDS = 24 * 3600  # the age at which another machine's scratch folder is deleted


def check_output(target: Path, inputs: Iterable[Path] = (), overwrite: bool = True) -> None:
    """Raise GraphtextError if `target` is one of `inputs`, even by a link, or cannot be replaced.

    If `overwrite` is false, also raise it for any existing file that is not empty.
    """
    with _explain_write_errors(target):
        if not target.exists():
            return
        if not target.is_file():
            raise GraphtextError(
                f"Cannot write to {target}, as it is a folder or a device. Name a file, such as "
                "predictions.csv, or - for standard output."
            )
        for source in inputs:
            if _is_same_file(target, source):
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
    """Yield a temporary path. On success, that file replaces `target` and takes its permissions."""
    check_output(target)
    with _explain_write_errors(target):
        real = target.resolve()
        with scratch_beside(real) as scratch:
            partial = scratch / real.name
            yield partial
            flush(partial)
            copy_permissions(real, partial)
            partial.replace(real)


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """Yield a private, temporary folder next to `target`.

    Its name holds the host and the process id, so a later write can tell if it was abandoned.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(target.parent)
    scratch = target.with_name(f"{PARTIAL}{_host()}-{os.getpid()}-{uuid.uuid4().hex[:12]}")
    try:
        scratch.mkdir()
        with suppress(OSError):  # FAT and some network drives have no permissions
            scratch.chmod(scratch.stat().st_mode & ~0o077)
        yield scratch
    finally:
        remove(scratch)


def _clear_abandoned(folder: Path) -> None:
    """Delete the temporary files that killed processes left in `folder`."""
    for path in folder.glob(f"{PARTIAL}*"):
        with suppress(OSError):  # it belongs to another user, or is already being deleted
            if _is_abandoned(path):
                remove(path)


def other_names(name: str, mark: str = "graphtext") -> Iterator[str]:
    """Yield alternatives to a file name: README.graphtext.md, README.graphtext-2.md and so on."""
    stem, suffix = Path(name).stem, Path(name).suffix
    yield f"{stem}.{mark}{suffix}"
    for number in count(2):
        yield f"{stem}.{mark}-{number}{suffix}"


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the owner, group and mode of `old`, as far as the system allows."""
    if not old.exists():
        return
    status = old.stat()
    if hasattr(os, "chown"):
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, *owner)
    mode = stat.S_IMODE(status.st_mode)
    if new.stat().st_gid != status.st_gid:
        mode &= ~stat.S_IRWXG  # a different group must not gain the old group's permissions
    with suppress(OSError):
        new.chmod(mode)


@contextmanager
def _explain_write_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GraphtextError(
            f"Cannot write {target}: {error.strerror or error}. Check that its folder can be "
            "written to and has room, and that no other program has the file open."
        ) from error


def _is_same_file(target: Path, source: Path) -> bool:
    """A `source` of - is standard input, which may be redirected from `target`."""
    try:
        read = os.fstat(0) if str(source) == "-" else source.stat()
    except OSError:
        return False
    return os.path.samestat(read, target.stat())


def _host() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _is_abandoned(path: Path) -> bool:
    name = SCRATCH_NAME.fullmatch(path.name)
    # A folder with no process id in its name may be the only copy of a model being replaced.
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
