"""Finds Stanza's trained models in the user's folder, or has Stanza download them."""

import logging
from pathlib import Path
from types import ModuleType
from typing import Any

from filelock import FileLock

from ...core.errors import GraphtextError
from ...core.files import read_json

log = logging.getLogger(__name__)

PROCESSORS = "tokenize,pos,lemma,depparse"  # Stanza adds `mwt` where the language has it
INDEX = "resources.json"


def import_stanza() -> ModuleType:
    """Import Stanza, and silence its own log handler."""
    import stanza

    logging.getLogger("stanza").setLevel(logging.ERROR)
    return stanza


def find_models(language: str, folder: str | None) -> tuple[Path, str]:
    """Return the folder of models, and Stanza's own name for `language`."""
    path = Path(folder).expanduser().resolve() if folder else _download(language)
    try:
        entry = read_json(path / INDEX).get(language, {})
    except (OSError, ValueError) as error:
        raise GraphtextError(
            f"parsing.folder={folder} has no readable {INDEX}, so it is not a folder of Stanza's "
            f"models. Fill it with: {download_command(language, path)}"
        ) from error
    name = entry.get("alias", language)
    if not (path / name / "depparse").is_dir():
        raise GraphtextError(
            f"{path} has no dependency parser for the language '{language}'. Correct --language, "
            f"train with graphs=sequential+semantic, or run: {download_command(language, path)}"
        )
    return path, name


def download_command(language: str, folder: Path) -> str:
    """Return a shell command that downloads a language's models.

    It names no processors, because Stanza fails if asked for a `lemma` that the language lacks.
    """
    return f'python -c "import stanza; stanza.download({language!r}, {str(folder)!r})"'


def _download(language: str) -> Path:
    """Return Stanza's default folder, after it has fetched any missing file into it."""
    stanza = import_stanza()
    source = stanza.resources.common
    folder = Path(source.DEFAULT_MODEL_DIR)
    if not (folder / language).is_dir():
        log.info("Fetching Stanza's models for '%s' into %s", language, folder)
    try:
        with FileLock(folder / "fetching.lock"):  # a cluster node's workers all start at once
            if not (folder / INDEX).exists():
                source.download_resources_json(str(folder), source.DEFAULT_RESOURCES_URL)
            entry = source.get_language_resources(read_json(folder / INDEX), language)
            stanza.download(
                language,
                str(folder),
                processors=_downloadable_processors(language, entry),
                resources_url=source.DEFAULT_RESOURCES_URL,
                model_url=source.DEFAULT_MODEL_URL,
                download_json=False,
            )
    except GraphtextError:
        raise
    except Exception as error:  # from requests, huggingface_hub or a checksum
        raise GraphtextError(
            f"The download of Stanza's models failed ({str(error)[:200]}). Give a folder of them "
            f"as parsing.folder, or try again with: {download_command(language, folder)}"
        ) from error
    return folder


def _downloadable_processors(language: str, entry: dict[str, Any] | None) -> list[str]:
    """Return the processors to fetch, given the language's `entry` in Stanza's index."""
    default = (entry or {}).get("packages", {}).get("default", {})
    if "depparse" not in default:
        raise GraphtextError(
            f"Stanza has no {'dependency parser' if entry else 'models'} for the language "
            f"'{language}'. Give Stanza's own code for it as parsing.language, or train with "
            "graphs=sequential+semantic."
        )
    return [name for name in PROCESSORS.split(",") if default.get(name) != "identity"]
