"""Dataset versions that are whole or absent, and that know their own content."""

import hashlib
import json
import secrets
from abc import abstractmethod
from pathlib import Path, PurePosixPath
from typing import Any

from kedro.io import AbstractVersionedDataset, Version
from kedro.io.core import VersionNotFoundError

from graphtext.core.errors import GraphtextError
from graphtext.core.files import atomic, files_under, read_json, sha256, write_json

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=vars).encode()).hexdigest()


def versions_in(dataset: Path) -> list[Path]:
    """Return a dataset's finished versions, the one that a run used last coming first."""
    manifests = dataset.glob(f"[!.]*/{MANIFEST}")
    return [path.parent for path in sorted(manifests, key=lambda path: -path.stat().st_mtime_ns)]


class VersionedFolder(AbstractVersionedDataset[Any, Any]):
    """Keeps FILEPATH/VERSION/NAME/, a folder of files, beside a manifest of their checksums.

    A version is written under a hidden name and renamed. Its name is Kedro's timestamp plus a
    random suffix, so two runs never write the same one.
    """

    versioned = True

    def __init__(
        self,
        *,
        filepath: str,
        version: Version | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(PurePosixPath(filepath), version or Version(None, None))
        self._suffix = secrets.token_hex(3)
        self.metadata = metadata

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
        return Path(self._get_load_path())

    def pin(self, version: str) -> None:
        self._version = Version(version, self._version.save if self._version else None)
        (self.folder.parent / MANIFEST).touch()  # marks it as in use, for previews and pruning

    def is_whole(self, version: str) -> bool:
        """Say whether a version exists and its files are still those that were written."""
        folder = Path(self._get_versioned_path(version))
        try:
            return bool(read_json(folder.parent / MANIFEST)["files"] == _checksums(folder))
        except (OSError, ValueError, KeyError):
            return False

    def content_digest(self) -> str:
        return digest(read_json(self.folder.parent / MANIFEST)["files"])

    def load(self) -> Any:
        found = read_json(self.folder.parent / MANIFEST)["format_version"]
        if found > FORMAT_VERSION:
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
            manifest = {"format_version": FORMAT_VERSION, "files": _checksums(folder)}
            write_json(partial / MANIFEST, manifest)
        self.pin(target.parent.name)

    def resolve_save_version(self) -> str:
        return f"{super().resolve_save_version()}-{self._suffix}"

    def _fetch_latest_load_version(self) -> str:
        versions = versions_in(Path(self._filepath))
        if not versions:
            raise VersionNotFoundError(f"No run has written {self._filepath} yet.")
        return versions[0].name

    def _exists(self) -> bool:
        return self.folder.is_dir()

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._filepath, "version": self._version}


def _checksums(folder: Path) -> dict[str, str]:
    return {file.relative_to(folder).as_posix(): sha256(file) for file in files_under(folder)}
