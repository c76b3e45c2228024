"""Replacing the model in a folder atomically, while keeping the user's own files in it."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import GraphtextError
from ..core.files import files_under, flush, partial_path, remove
from ..core.locking import locked
from ..core.outputs import copy_permissions, other_names, scratch_beside
from .manifest import is_model, model_files, read_manifest, untouched_reports, write_manifest

log = logging.getLogger(__name__)


def check_destination(folder: Path) -> None:
    """Raise GraphtextError if saving a model to `folder` would fail or destroy something."""
    with locked(folder):
        _check_destination(folder.resolve())


def _check_destination(folder: Path) -> None:
    fix = "Choose a new or empty folder."
    if folder.exists() and not (folder.is_dir() and (is_model(folder) or _is_empty(folder))):
        raise GraphtextError(f"{folder} exists and is not a graphtext model, so it is kept. {fix}")
    if Path.cwd().is_relative_to(folder):
        raise GraphtextError(f"{folder} holds the working folder, so it cannot be replaced. {fix}")
    parent = next(place for place in folder.parents if place.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise GraphtextError(f"{folder} cannot be made: {parent} is not a writable folder. {fix}")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to write a model into. On success, it replaces `folder`.

    An earlier model in `folder` is replaced, even a damaged one. Files that the user added or
    edited are kept, and so are permissions. Of two processes that save at once, one waits.
    """
    check_destination(folder)
    folder = folder.resolve()
    with scratch_beside(folder) as scratch:
        fresh = scratch / "new"
        fresh.mkdir()
        yield fresh
        with locked(folder):
            _check_destination(folder)  # again, because writing the model took time
            _replace(folder, fresh)


def _replace(folder: Path, fresh: Path) -> None:
    ours = model_files(folder) | untouched_reports(folder) if folder.exists() else set()
    replaced = {folder / name for name in ours}
    if manifest := read_manifest(fresh):
        _rename_clashing_reports(folder, fresh, replaced)
        write_manifest(fresh, manifest, files_under(fresh))
    flush(fresh)
    old = partial_path(folder)  # outside the scratch folder, which a later run may clear away
    try:
        if folder.exists():
            _carry_over(folder, fresh, replaced)
            folder.rename(old)
        fresh.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        remove(old)


def _rename_clashing_reports(folder: Path, fresh: Path, replaced: set[Path]) -> None:
    """Rename each new report whose name is taken by one of the user's files."""
    needed = {name.partition("/")[0] for name in model_files(fresh)}

    def is_taken(name: str) -> bool:
        return os.path.lexists(folder / name) and folder / name not in replaced

    for name in sorted({path.name for path in fresh.iterdir()} - needed):
        if is_taken(name):
            free = next(other for other in other_names(name) if not is_taken(other))
            (fresh / name).rename(fresh / free)
            log.warning("Kept your %s. The new one is %s.", folder / name, free)


def _carry_over(old: Path, new: Path, replaced: set[Path]) -> None:
    """Copy everything from `old` to `new` except the `replaced` files, and copy permissions.

    If the new model needs the name of one of the user's files, the user's file is renamed.
    """
    for path in sorted(old.iterdir()):
        target = new / path.name
        is_folder = path.is_dir() and not path.is_symlink()
        if path in replaced and not is_folder:
            if target.exists():
                copy_permissions(path, target)
            continue
        if target.exists() and not (is_folder and target.is_dir()):
            candidates = (new / name for name in other_names(path.name, "yours"))
            target = next(p for p in candidates if not (p.exists() or (old / p.name).exists()))
            log.warning("The model needs the name %s. Your own is now %s.", path, target.name)
        if is_folder:
            target.mkdir(exist_ok=True)
            _carry_over(path, target, replaced)
            if _is_empty(target) and not _is_empty(path):
                target.rmdir()
        else:
            try:  # a hard link is quicker, and an open or linked file stays the same file
                os.link(path, target, follow_symlinks=False)
            except (OSError, NotImplementedError):
                shutil.copy2(path, target, follow_symlinks=False)
    copy_permissions(old, new)


def _is_empty(folder: Path) -> bool:
    return not any(folder.iterdir())
