"""Atomic writes, checksums and JSON files."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".partial-"


def partial_path(target: Path) -> Path:
    """Return an unused hidden name beside `target`, on the same file system."""
    return target.with_name(f"{PARTIAL}{uuid.uuid4().hex[:12]}")


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or folder, and rename it to `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(target)
    try:
        yield partial
        flush(partial)
        partial.replace(target)
    finally:
        remove(partial)


def flush(path: Path) -> None:
    """Call fsync on a file, or on each file in a folder. A full disk may be reported only now."""
    for file in files_under(path):
        with file.open("r+b") as handle:
            os.fsync(handle.fileno())


def remove(path: Path) -> None:
    """Delete a file or a folder, if it exists."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def files_under(path: Path) -> list[Path]:
    """Return all files in a folder and its subfolders, sorted. For a file, return that file."""
    return [path] if path.is_file() else sorted(p for p in path.rglob("*") if p.is_file())


def sha256(path: Path) -> str:
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def checksums(path: Path) -> dict[str, str]:
    """Return the SHA-256 of each file in a folder, by its relative path."""
    return {file.relative_to(path).as_posix(): sha256(file) for file in files_under(path)}


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
