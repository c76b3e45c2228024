"""Which runs are going on, what the catalog takes on disk, and pruning it."""

import os
import secrets
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ...core.errors import GraphtextError
from ...core.files import PARTIAL, files_under, partial_path, read_json, remove
from .versions import versions_in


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
        """Mark a run as going on, and yield a file in which it may note its MLflow id.

        A run that ends normally deletes the note. `abandoned` finds the notes that are left.
        """
        name = secrets.token_hex(8)
        with self._lock(name):
            yield self.data / "running" / f"{name}.txt"

    def abandoned(self) -> Iterator[str]:
        """Yield the notes of killed runs, and forget them."""
        with self._gate():
            notes = (self.data / "running").glob("*.txt")
            left = {n: n.read_text("utf-8") for n in notes if not _held(n.with_suffix(".lock"))}
        for note, text in left.items():
            yield text  # outside the gate, which other runs need while the caller waits on MLflow
            with self._gate():
                remove(note)
                remove(note.with_suffix(".lock"))

    @contextmanager
    def scratch(self, key: str, resume: bool) -> Iterator[Path | None]:
        """Yield a folder for a stage's checkpoints. It is deleted unless the stage fails.

        A second run that is computing the same stage at the same time gets None.
        """
        folder = self.data / "checkpoints" / key
        with self._lock(key) as ours:
            if ours and not resume:
                remove(folder)
            yield folder if ours else None
            if ours:
                remove(folder)

    def usage(self) -> list[Usage]:
        """List everything in the folder. A file with several hard links counts under the first."""
        layers = {path for path in self.data.glob("0[2-8]_*") if path.is_dir()}
        places = {*self.data.glob("*"), *self.data.glob("0[2-8]_*/*")} - layers
        datasets, counted = set(self._datasets()), set[Hashable]()
        lines = [
            Usage(
                place.relative_to(self.data).as_posix(),
                len(versions_in(place)) if place in datasets else None,
                size_of(place, counted),
            )
            for place in sorted(places)
        ]
        return [line for line in lines if line.size or line.versions is not None]

    @contextmanager
    def unused(self) -> Iterator[None]:
        """Keep runs from starting during the block. Raise GraphtextError if one is going on."""
        with self._gate():
            if any(map(_held, (self.data / "running").glob("*.lock"))):
                raise GraphtextError(f"A run is using {self.data}. Prune when it has finished.")
            yield

    def prune(self, keep: int, spare: Mapping[str, str] | None = None) -> None:
        """Keep each dataset's `keep` most recently used versions, and each stage's caches likewise.

        Also keep the version that `spare` names for each dataset.
        """
        with self.unused():
            datasets = [(d.name, found) for d in self._datasets() if (found := versions_in(d))]
            most = {"report": 2 * keep}  # the stage's own, and the copy that names the run
            kept = {
                (name, v.name) for name, found in datasets for v in found[: most.get(name, keep)]
            }
            kept.update((spare or {}).items())
            old = [v for name, versions in datasets for v in versions if (name, v.name) not in kept]
            for stage in self.data.glob("cache/*"):
                old += sorted(stage.glob("[!.]*"), key=lambda c: -c.stat().st_mtime_ns)[keep:]
            for version in old:
                version.rename(partial_path(version))  # so that it never lies half deleted
            for debris in [self.data / "checkpoints", *self.data.rglob(f"{PARTIAL}*")]:
                remove(debris)
            local = {name for name, _ in datasets}  # the others are remote or stock datasets
            for entry in self.ledger.glob("*.json"):
                versions = read_json(entry)["versions"]
                if any((name, versions[name]) not in kept for name in local & versions.keys()):
                    entry.unlink()

    @contextmanager
    def _lock(self, name: str) -> Iterator[bool]:
        """Hold a lock unless another run does, and yield whether this one got it."""
        lock = FileLock(self.data / "running" / f"{name}.lock")
        with self._gate(), suppress(Timeout):
            lock.acquire(timeout=0)
        try:
            yield lock.is_locked
        finally:
            if lock.is_locked:
                with self._gate():
                    lock.release()  # first, because Windows cannot remove an open file
                    remove(Path(lock.lock_file))

    def _gate(self) -> FileLock:
        """The lock under which every other is taken, tried or removed. Pruning holds it throughout.

        Without it, a run could take a lock between its release and the removal of its file.
        """
        (self.data / "running").mkdir(parents=True, exist_ok=True)
        return FileLock(self.data / "running" / "gate")

    def _datasets(self) -> list[Path]:
        return sorted(folder for folder in self.data.glob("0[2-8]_*/*") if folder.is_dir())


def _held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True


def size_of(path: Path, counted: set[Hashable] | None = None) -> int:
    """Count a file once, however many hard links it has. Skip and add to those in `counted`."""
    counted, size = set() if counted is None else counted, 0
    for file in files_under(path):
        with suppress(FileNotFoundError):  # a run may be writing here
            status = file.stat()
            if (key := (status.st_dev, status.st_ino or file)) not in counted:
                counted.add(key)
                size += status.st_size
    return size
