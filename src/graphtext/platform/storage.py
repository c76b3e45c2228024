"""Which runs are going on, what the catalog takes on disk, and pruning it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from graphtext.core.errors import GraphtextError
from graphtext.core.files import PARTIAL, files_under, partial_path, read_json, remove
from graphtext.platform.versions import versions_in


@dataclass(frozen=True)
class Usage:
    name: str
    versions: int | None
    size: int


@dataclass(frozen=True)
class Storage:
    """A project's `data` folder."""

    data: Path

    @property
    def ledger(self) -> Path:
        return self.data / "ledger"

    def cache(self, stage: str, key: str) -> Path:
        """Return the folder, perhaps not yet made, in which a stage keeps work for later runs."""
        folder = self.data / "cache" / stage / key[:32]
        with suppress(FileNotFoundError):
            os.utime(folder)  # marks it as in use, for pruning
        return folder

    @contextmanager
    def running(self) -> Iterator[Path]:
        """Hold a lock for as long as this process runs, and yield a note that goes with it.

        The run deletes its note once it has recorded its end. `abandoned` finds the others.
        """
        note = self.data / "running" / f"{secrets.token_hex(8)}.txt"
        lock = FileLock(note.with_suffix(".lock"))
        with self._gate():
            lock.acquire()
        try:
            yield note
        finally:
            lock.release()
            note.with_suffix(".lock").unlink(missing_ok=True)

    def abandoned(self) -> Iterator[str]:
        """Yield the notes of killed runs, and forget them."""
        with self._gate():
            for note in (self.data / "running").glob("*.txt"):
                if not _held(note.with_suffix(".lock")) and note.exists():
                    yield note.read_text("utf-8")
                    remove(note)
                    remove(note.with_suffix(".lock"))

    @contextmanager
    def scratch(self, key: str, resume: bool) -> Iterator[Path | None]:
        """Yield a stage's folder of checkpoints, which outlives only a stage that fails.

        A second run that is computing the same stage at the same time gets None.
        """
        folder = self.data / "checkpoints" / key
        lock = FileLock(self.data / "running" / f"{key}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=0)
        try:
            if lock.is_locked and not resume:
                remove(folder)
            yield folder if lock.is_locked else None
            if lock.is_locked:
                remove(folder)
                remove(Path(lock.lock_file))
        finally:
            lock.release()

    def usage(self) -> list[Usage]:
        lines = [self._use(folder, len(versions_in(folder))) for folder in self._datasets()]
        others = (self.data / name for name in ("01_raw", "cache", "checkpoints", "mlflow"))
        return lines + [self._use(folder, None) for folder in others if folder.is_dir()]

    def prune(self, keep: int) -> int:
        """Keep each dataset's `keep` most recently used versions, and each stage's caches likewise.

        Return the bytes freed.
        """
        with self._gate():
            if any(map(_held, (self.data / "running").glob("*.lock"))):
                raise GraphtextError(f"A run is using {self.data}. Prune when it has finished.")
            old = [v for dataset in self._datasets() for v in versions_in(dataset)[keep:]]
            for stage in self.data.glob("cache/*"):
                old += sorted(stage.glob("[!.]*"), key=lambda c: -c.stat().st_mtime_ns)[keep:]
            for version in old:
                version.rename(partial_path(version))  # so that it never lies half deleted
            freed = 0
            for debris in [self.data / "checkpoints", *self.data.rglob(f"{PARTIAL}*")]:
                freed += _size(debris)
                remove(debris)
            kept = {(d.name, v.name) for d in self._datasets() for v in versions_in(d)}
            for entry in self.ledger.glob("*.json"):
                if not kept.issuperset(read_json(entry)["versions"].items()):
                    entry.unlink()
        return freed

    def _gate(self) -> FileLock:
        """The lock that a run holds while it starts, and pruning holds throughout."""
        (self.data / "running").mkdir(parents=True, exist_ok=True)
        return FileLock(self.data / "running" / "gate")

    def _datasets(self) -> list[Path]:
        return sorted(folder for folder in self.data.glob("0[2-8]_*/*") if folder.is_dir())

    def _use(self, folder: Path, versions: int | None) -> Usage:
        return Usage(folder.relative_to(self.data).as_posix(), versions, _size(folder))


def _held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in files_under(path))
