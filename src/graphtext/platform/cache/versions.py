"""Versioned datasets. A version is either complete or absent, and has its files' checksums."""

import hashlib
import json
import secrets
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kedro.io import AbstractVersionedDataset, Version
from kedro.io.core import VersionNotFoundError

from ...core.errors import GraphtextError
from ...core.files import atomic, checksums, read_json, write_json
from ...core.remote import is_address
from .mirror import MANIFEST, Mirror

FORMAT_VERSION = 1


def digest(value: Any) -> str:
    def plain(item: Any) -> Any:
        return getattr(item, "__dict__", None) or repr(item)

    return hashlib.sha256(json.dumps(value, sort_keys=True, default=plain).encode()).hexdigest()


def versions_in(dataset: Path) -> list[Path]:
    """Return a dataset's finished versions, the most recently used first."""
    manifests = dataset.glob(f"[!.]*/{MANIFEST}")
    return [path.parent for path in sorted(manifests, key=lambda path: -path.stat().st_mtime_ns)]


def pins_of(datasets: Mapping[str, Any]) -> dict[str, Any]:
    """Return the version that each of our datasets is held to, or None if it is not."""
    return {name: d.pinned for name, d in datasets.items() if isinstance(d, VersionedFolder)}


class VersionedFolder(AbstractVersionedDataset[Any, Any]):
    """Keeps FILEPATH/VERSION/NAME/, a folder of files, beside a manifest of their checksums.

    A version is written under a hidden name and renamed. Its name is Kedro's timestamp plus a
    random suffix, so two runs never write the same one. `filepath` may be an fsspec address,
    which takes `credentials` and `fs_args` as Kedro's own datasets do. With `why_absent`, loading
    fails with that message unless a version was chosen.
    """

    versioned = True

    def __init__(
        self,
        *,
        filepath: str,
        version: Version | None = None,
        credentials: dict[str, Any] | None = None,
        fs_args: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
        why_absent: str | None = None,
    ) -> None:
        options = {**(credentials or {}), **(fs_args or {})}
        self._mirror = Mirror(filepath, options) if is_address(filepath) else None
        # Not Kedro's usual PurePosixPath, from which Python 3.11 makes C:data of C:/data.
        root: Any = self._mirror.folder if self._mirror else Path(filepath)
        super().__init__(root, version or Version(None, None))
        self._suffix = secrets.token_hex(3)
        self.metadata = metadata
        self._why_absent = why_absent

    @abstractmethod
    def write(self, data: Any, folder: Path) -> None: ...

    @abstractmethod
    def read(self, folder: Path) -> Any: ...

    @property
    def pinned(self) -> str | None:
        """The version that `load` is held to, if any."""
        return self._version.load if self._version else None

    @property
    def folder(self) -> Path:
        """The version's files on this machine: for a remote dataset, a temporary copy."""
        return self._folder(str(self.resolve_load_version()))

    @property
    def location(self) -> str:
        """Where the versions are kept, for users to read."""
        return str(self._mirror or Path(self._filepath))

    def hold(self, version: str) -> None:
        """Load only `version` from now on."""
        self._version = Version(version, self._version.save if self._version else None)

    def pin(self, version: str) -> None:
        """Hold `version`, and mark it as in use, so that pruning keeps it."""
        self.hold(version)
        (self.folder.parent / MANIFEST).touch()

    def is_whole(self, version: str) -> bool:
        """Say whether a version exists and its files are still those that were written."""
        folder = self._folder(version)
        try:
            return bool(read_json(folder.parent / MANIFEST)["files"] == checksums(folder))
        except (OSError, ValueError, KeyError):
            return False

    def content_digest(self) -> str:
        return digest(self._manifest()["files"])

    def load(self) -> Any:
        if (found := self._manifest()["format_version"]) > FORMAT_VERSION:
            raise GraphtextError(
                f"{self.folder} has format version {found}, which is newer than this graphtext "
                f"reads ({FORMAT_VERSION}). Upgrade graphtext."
            )
        return self.read(self.folder)

    def save(self, data: Any) -> None:
        target = Path(self._get_save_path())
        with atomic(target.parent) as partial:
            folder = partial / target.name
            folder.mkdir(parents=True)
            self.write(data, folder)
            manifest = {"format_version": FORMAT_VERSION, "files": checksums(folder)}
            write_json(partial / MANIFEST, manifest)
        if self._mirror:
            self._mirror.upload(target.parent.name)
        self.pin(target.parent.name)
        self._suffix = secrets.token_hex(3)  # so that a notebook can save again

    def resolve_save_version(self) -> str:
        return f"{super().resolve_save_version()}-{self._suffix}"

    def _folder(self, version: str) -> Path:
        folder = Path(self._get_versioned_path(version))  # this refuses a name such as ../x
        if self._mirror:
            self._mirror.download(version)
        return folder

    def _manifest(self) -> Any:
        if not (file := self.folder.parent / MANIFEST).is_file():
            raise VersionNotFoundError(
                f"{self.location} has no version {self.pinned}. If it was pruned, run again."
            )
        return read_json(file)

    def resolve_load_version(self) -> str:
        if self.pinned:
            return self.pinned
        if self._why_absent:
            raise VersionNotFoundError(self._why_absent)
        local = [version.name for version in versions_in(Path(self._filepath))]
        if not (versions := self._mirror.versions() if self._mirror else local):
            raise VersionNotFoundError(f"No run has written {self.location} yet.")
        return versions[0]

    def _exists(self) -> bool:
        return self.folder.is_dir()

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self.location, "version": self._version}
