"""Stanza's trained models: in a folder of the user's, or downloaded into Stanza's own."""

import logging
from pathlib import Path
from types import ModuleType

from filelock import FileLock

from graphtext.core.errors import GraphtextError
from graphtext.core.files import read_json

log = logging.getLogger(__name__)

PROCESSORS = "tokenize,pos,lemma,depparse"  # Stanza adds `mwt` where the language has it
INDEX = "resources.json"


def import_stanza() -> ModuleType:
    """Import Stanza, which would otherwise log each step through a handler of its own."""
    import stanza

    logging.getLogger("stanza").setLevel(logging.ERROR)
    return stanza


def find_models(language: str, folder: str | None) -> tuple[Path, str]:
    """Return the folder of models, and the name under which it has `language`."""
    place = Path(folder).expanduser().resolve() if folder else _downloaded(language)
    try:
        entry = read_json(place / INDEX).get(language, {})
    except (OSError, ValueError) as error:
        raise GraphtextError(
            f"parsing.folder={folder} has no readable {INDEX}, so it is not a folder of Stanza's "
            f"models. Fill it with: {download_command(language, place)}"
        ) from error
    name = entry.get("alias", language)
    if not (place / name / "depparse").is_dir():
        raise GraphtextError(
            f"{place} has no dependency parser for the language '{language}'. Correct --language, "
            f"train with graphs=sequential+semantic, or run: {download_command(language, place)}"
        )
    return place, name


def download_command(language: str, folder: Path) -> str:
    arguments = f"{language!r}, {str(folder)!r}, processors={PROCESSORS!r}"
    return f'python -c "import stanza; stanza.download({arguments})"'


def _downloaded(language: str) -> Path:
    """Stanza checks the files that are there, and fetches only the others."""
    stanza = import_stanza()
    source = stanza.resources.common
    folder = Path(source.DEFAULT_MODEL_DIR)
    log.info("Stanza's models are in %s. Those that are missing are fetched.", folder)
    try:
        with FileLock(folder / "fetching.lock"):  # a node's workers all start at once
            stanza.download(
                language,
                str(folder),
                processors=PROCESSORS,
                resources_url=source.DEFAULT_RESOURCES_URL,
                model_url=source.DEFAULT_MODEL_URL,
                download_json=False,
            )
    except source.UnknownLanguageError as error:
        raise GraphtextError(
            f"Stanza has no models for the language '{language}'. Give Stanza's own code for it "
            "as parsing.language, or train with graphs=sequential+semantic."
        ) from error
    except Exception as error:  # from requests, huggingface_hub or a checksum
        raise GraphtextError(
            f"The download of Stanza's models failed ({str(error)[:200]}). Give a folder of them "
            f"as parsing.folder, or try again with: {download_command(language, folder)}"
        ) from error
    return folder
