"""Finding the files of a project's configuration."""

from pathlib import Path

import fsspec

from ...core.errors import GraphtextError
from ...core.remote import copy_files, is_address, redacted
from ...core.temporary import TemporaryFolder

SUFFIXES = (".yml", ".yaml", ".json")
ARCHIVES = {".zip": "zip", ".tar": "tar", ".tar.gz": "tar", ".tgz": "tar"}


def config_files(folder: Path, patterns: list[str]) -> list[str]:
    """Return the YAML and JSON files under `folder` that match, as relative paths.

    Hidden ones are left out, such as the copies in `.ipynb_checkpoints`.
    """
    globs = (f"{pattern}/*" if pattern.endswith("**") else pattern for pattern in patterns)
    found = {file.relative_to(folder) for glob in globs for file in folder.glob(glob)}
    return sorted(
        file.as_posix()
        for file in found
        if file.suffix in SUFFIXES and not any(part.startswith(".") for part in file.parts)
    )


def local_copy_of(conf_source: str) -> TemporaryFolder | None:
    """Copy an archive from `kedro package`, or an address, to a folder. A folder needs none."""
    archive = next((kind for end, kind in ARCHIVES.items() if conf_source.endswith(end)), None)
    if archive:
        store = fsspec.filesystem(archive, fo=conf_source)
        root = store.ls("", detail=False)[-1]
    elif is_address(conf_source):
        store, root = fsspec.url_to_fs(conf_source)
    else:
        return None
    copy = TemporaryFolder()
    copy_files(store, root.rstrip("/"), copy.path)
    if not (copy.path / "base").is_dir():
        raise GraphtextError(
            f"--conf-source {redacted(conf_source)} has no folder `base`. Give the `conf` folder, "
            "or the archive that `kedro package` wrote."
        )
    (copy.path / "local").mkdir(exist_ok=True)  # `kedro package` leaves it out
    return copy
