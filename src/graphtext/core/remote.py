"""Reading files from a remote address, such as s3://bucket/tickets.csv, with fsspec."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from .errors import GraphtextError
from .temporary import TemporaryFolder

MAX_BYTES = 2_000_000_000  # the most that `local_copy` downloads


def is_address(location: object) -> bool:
    return bool(re.match(r"[A-Za-z][\w+]+://", str(location)))


def redacted(location: str) -> str:
    """Remove the user, password and query from an address, so that it is safe to show or store."""
    if not is_address(location):
        return location
    return re.sub(r"//[^/]*@", "//", location).partition("?")[0]


@contextmanager
def explaining_remote_errors(address: str) -> Iterator[None]:
    """Inside a `with` block, turn any failure to reach a remote `address` into GraphtextError."""
    try:
        yield
    except GraphtextError:
        raise
    except Exception as error:  # the errors of fsspec's backends have no common class
        if not is_address(address):
            raise
        cause = str(error).replace(address, redacted(address)).partition("\n")[0][:200]
        fix = "Check the address, the network and your credentials."
        if isinstance(error, ImportError):
            fix = "Install that package; for S3, in a clone of graphtext: pip install '.[s3]'"
        raise GraphtextError(
            f"{redacted(address)} cannot be reached ({type(error).__name__}: {cause}). {fix}"
        ) from None


@contextmanager
def local_copy(location: str | Path, options: Mapping[str, Any] | None = None) -> Iterator[Path]:
    """Yield a local path itself, or a temporary copy of the file or folder at an address.

    `options`, such as credentials, are passed to the fsspec file system.
    """
    if not is_address(location):
        yield Path(location).expanduser()
        return
    from fsspec.core import url_to_fs

    address = str(location).rstrip("/")
    with TemporaryFolder() as folder:
        copy = Path(folder, PurePosixPath(urlsplit(address).path).name or "corpus")
        with explaining_remote_errors(address):
            store, path = url_to_fs(address, **(options or {}))
            store.invalidate_cache()
            found = store.info(path)
            files = {path: found} if found["type"] == "file" else store.find(path, detail=True)
            if (size := sum(file["size"] or 0 for file in files.values())) > MAX_BYTES:
                raise GraphtextError(
                    f"{redacted(address)} holds {size / 1e6:,.0f} MB, over the limit of "
                    f"{MAX_BYTES / 1e6:,.0f} MB. Use a sample of its rows."
                )
            copy_files(store, path, copy, files)
        yield copy


def copy_files(store: Any, root: str, copy: Path, names: Iterable[str] | None = None) -> None:
    """Download the files at or under `root` from the fsspec file system `store` to `copy`.

    A remote name may contain `..`. A file that would land outside `copy` is skipped.
    """
    for name in store.find(root) if names is None else names:
        target = (copy / name.removeprefix(root).lstrip("/")).resolve()
        if target.is_relative_to(copy.resolve()) and not name.endswith("/"):
            target.parent.mkdir(parents=True, exist_ok=True)
            store.get_file(name, str(target))
