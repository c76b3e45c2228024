"""Downloading the files of a built-in corpus with pooch."""

import os
import re
import shutil
import sys
from pathlib import Path

import pooch

from ..core.errors import GraphtextError

TIMEOUT_SECONDS = 30


def fetch(address: str, name: str, checksum: str, folder: Path) -> Path:
    """Return `folder/name`, downloading it unless it is there with the SHA-256 `checksum`.

    GRAPHTEXT_MIRROR, which is a URL or a local folder, replaces `address`.
    """
    source = f"{(os.environ.get('GRAPHTEXT_MIRROR') or address).rstrip('/')}/{name}"
    fix = f"Try again, or set GRAPHTEXT_MIRROR to a folder or address that holds {name}"
    http = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS, chunk_size=1 << 16
    )
    downloader = http if source.startswith(("http://", "https://")) else _copy
    try:
        return Path(pooch.retrieve(source, checksum, name, folder, downloader=downloader))
    except OSError as error:
        raise GraphtextError(f"The download of {source} failed ({error}). {fix}.") from error
    except ValueError as error:
        raise GraphtextError(
            f"The download of {source} does not match its checksum, so it was discarded. "
            f"{fix} unchanged."
        ) from error


def _copy(source: str, target: str, _: object) -> None:
    """A pooch downloader for a local path or a `file://` URL, for which pooch has none."""
    shutil.copyfile(Path(re.sub(r"^file://(/(?=\w:))?", "", source)).expanduser(), target)
