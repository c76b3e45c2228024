"""Files that may lie at an fsspec address, such as s3://bucket/tickets.csv."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from .errors import GraphtextError

MAX_BYTES = 2_000_000_000  # of a copy


def is_address(location: object) -> bool:
    return bool(re.match(r"[A-Za-z][\w+]+://", str(location)))


def redacted(location: str) -> str:
    """Leave out a password or a signed query, which must reach no message or record."""
    return (
        re.sub(r"//[^/]*@", "//", location).partition("?")[0] if is_address(location) else location
    )


@contextmanager
def reaching(address: str) -> Iterator[None]:
    """Turn a remote file system's failure into one message."""
    try:
        yield
    except GraphtextError:
        raise
    except Exception as error:  # their drivers' errors share no class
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

    `options` go to the file system, as credentials do.
    """
    if not is_address(location):
        yield Path(location).expanduser()
        return
    from fsspec.core import url_to_fs

    address = str(location).rstrip("/")
    with TemporaryDirectory() as folder:
        copy = Path(folder, PurePosixPath(urlsplit(address).path).name or "corpus")
        with reaching(address):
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
    """Copy the files at or under `root`. An object's name may hold `..`, which is not followed."""
    for name in store.find(root) if names is None else names:
        target = (copy / name.removeprefix(root).lstrip("/")).resolve()
        if target.is_relative_to(copy.resolve()) and not name.endswith("/"):
            target.parent.mkdir(parents=True, exist_ok=True)
            store.get_file(name, str(target))
