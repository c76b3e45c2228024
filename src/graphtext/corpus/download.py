"""Files of a built-in corpus, fetched once and checked against their checksums."""

import logging
import os
import re
import shutil
import sys
from pathlib import Path

import pooch

from ..core.errors import GraphtextError
from ..core.files import atomic, sha256

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30


def fetch(address: str, name: str, checksum: str, folder: Path) -> Path:
    """Return `folder/name`, fetched from `address` or GRAPHTEXT_MIRROR unless it is intact."""
    target = folder / name
    if target.is_file() and sha256(target) == checksum:
        return target
    source = f"{(os.environ.get('GRAPHTEXT_MIRROR') or address).rstrip('/')}/{name}"
    fix = f"set GRAPHTEXT_MIRROR to a folder or address that holds {name}"
    log.info("Fetching %s", source)
    with atomic(target) as partial:
        try:
            if source.startswith(("http://", "https://")):
                download = pooch.HTTPDownloader(
                    progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS, chunk_size=1 << 16
                )
                download(source, str(partial), None)
            else:
                shutil.copyfile(
                    Path(re.sub(r"^file://(/(?=\w:))?", "", source)).expanduser(), partial
                )
        except OSError as error:
            raise GraphtextError(
                f"The download of {source} failed ({error}). Try again, or {fix}."
            ) from error
        if sha256(partial) != checksum:
            raise GraphtextError(
                f"The download of {source} does not match its checksum, so it was discarded. "
                f"Try again, or {fix} unchanged."
            )
    return target
