"""A dataset's versions at an fsspec address, with copies in a temporary folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import Any

from fsspec.core import url_to_fs

from ...core.files import atomic, files_under
from ...core.remote import copy_files, explaining_remote_errors, redacted
from ...core.temporary import TemporaryFolder

MANIFEST = "manifest.json"


@dataclass
class Mirror:
    """An object store cannot rename, so a version counts only once its manifest is uploaded."""

    address: str
    options: dict[str, Any] = field(repr=False)

    @cached_property
    def folder(self) -> Path:
        return Path(mkdtemp(dir=_scratch().path), PurePosixPath(self.address).name)

    def versions(self) -> list[str]:
        """Return the finished versions, the newest first."""
        with self._store() as (store, root):
            manifests = store.glob(f"{root}/*/{MANIFEST}")
        return sorted((PurePosixPath(path).parent.name for path in manifests), reverse=True)

    def upload(self, version: str) -> None:
        manifest = self.folder / version / MANIFEST
        with self._store() as (store, root):
            for file in sorted(files_under(manifest.parent), key=manifest.__eq__):
                target = f"{root}/{file.relative_to(self.folder).as_posix()}"
                store.makedirs(target.rpartition("/")[0], exist_ok=True)
                store.put_file(str(file), target)

    def download(self, version: str) -> None:
        """Copy a version, unless it is here already or is not there."""
        if (self.folder / version).exists():
            return
        with self._store() as (store, root):
            if store.exists(f"{root}/{version}/{MANIFEST}"):
                with atomic(self.folder / version) as partial:
                    copy_files(store, f"{root}/{version}", partial)

    @contextmanager
    def _store(self) -> Iterator[tuple[Any, str]]:
        with explaining_remote_errors(self.address):
            store, root = url_to_fs(self.address, **self.options)
            store.invalidate_cache()
            yield store, root.rstrip("/")

    def __str__(self) -> str:
        return redacted(self.address)


@cache
def _scratch() -> TemporaryFolder:
    """Return a temporary folder that is deleted when the process ends."""
    return TemporaryFolder()
