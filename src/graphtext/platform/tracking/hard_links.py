"""Storing a file once, however many runs of a local store have logged it.

MLflow finds `runs:/ID/model` only among that run's own files, so runs cannot share a logged model.
Instead, equal files become hard links. Deleting one run's files leaves every other's whole.
"""

import filecmp
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ...core.files import files_under, partial_path

MAX_SEARCHED = 50  # earlier runs, or models, among which an equal file is looked for


def link_equal_files(client: Any, run_id: str, originals: Sequence[Path] = ()) -> None:
    """Link the files of a run and of its models to equal ones of recent runs, or in `originals`."""
    run = client.get_run(run_id)
    if (folder := local_folder(run.info.artifact_uri)) is None:
        return
    with suppress(OSError):  # the links only save space
        _link(folder, files_under(folder), [*originals, *_siblings(folder)])
        for output in run.outputs.model_outputs if run.outputs else ():
            if model := local_folder(client.get_logged_model(output.model_id).artifact_location):
                # Those at the top, such as requirements.txt, are for users to edit.
                files = [file for file in files_under(model) if file.parent != model]
                _link(model, files, _siblings(model))


def local_folder(uri: str) -> Path | None:
    """Return the folder at one of MLflow's addresses, or None if it is not on this machine."""
    if Path(uri).is_absolute():
        return Path(uri)
    address = urlsplit(uri)
    is_local = address.scheme == "file" and not address.netloc
    return Path(url2pathname(address.path)) if is_local else None


def _siblings(folder: Path) -> list[Path]:
    """Return the other folders ID/artifacts beside this one, the newest first."""
    others = [other for other in folder.parents[1].glob(f"*/{folder.name}") if other != folder]
    return sorted(others, key=lambda other: -other.stat().st_mtime_ns)[:MAX_SEARCHED]


def _link(folder: Path, files: Iterable[Path], others: Sequence[Path]) -> None:
    for file in files:
        twins = (other / file.relative_to(folder) for other in others)
        if twin := next((t for t in twins if t.is_file() and filecmp.cmp(t, file, False)), None):
            link = partial_path(file)
            with suppress(OSError):  # some file systems have no links, and all limit their number
                os.link(twin, link)
                link.replace(file)
            link.unlink(missing_ok=True)
