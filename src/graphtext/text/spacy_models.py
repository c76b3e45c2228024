"""Finds spaCy's trained models. They are not on PyPI, so missing ones come from conda-forge."""

import asyncio
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from ..core.errors import GraphtextError
from ..core.files import atomic, files_under

log = logging.getLogger(__name__)

MODEL_NAME = re.compile(r"[a-z]{2,3}(_[a-z]+){3}")
SPACY_VERSION = "3.8"  # a model works only with the minor release that it was trained with


def find_model(name: str) -> Path:
    """Return a model's folder. `name` is a path, an installed package, or a model to download."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if not MODEL_NAME.fullmatch(name):
            raise GraphtextError(
                f"'{name}' is neither a folder nor the name of a spaCy model, such as "
                "en_core_web_sm. Correct parsing.model or vectors."
            )
        installed = find_spec(name)
        if installed and installed.origin:
            folder = Path(installed.origin).parent
        else:
            folder = user_cache_path("graphtext") / "spacy" / f"{name}-{SPACY_VERSION}"
            if not folder.is_dir():
                _download(name, folder)
    config = next(folder.rglob("config.cfg"), None)
    if config is None:
        raise GraphtextError(f"{folder} holds no spaCy model. Name the folder with its config.cfg.")
    return config.parent


def model_identity(folder: Path) -> list[object]:
    """Return what identifies a model in a reuse key: its `meta.json` and its files' sizes."""
    sizes = [file.stat().st_size for file in files_under(folder)]
    return [(folder / "meta.json").read_text("utf-8"), sizes]


def _download(name: str, target: Path) -> None:
    log.info("Fetching the spaCy model %s into %s", name, target.parent)
    try:
        # A thread of its own, because a notebook's thread already runs an event loop.
        with atomic(target) as partial, ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _fetch_package(f"spacy-model-{name}", partial)).result()
    except Exception as error:  # rattler's errors share no base class
        if not target.is_dir():  # if it exists, another run fetched it first
            raise GraphtextError(
                f"The download of the spaCy model {name} from conda-forge failed ({error}). Try "
                f"again, run `python -m spacy download {name}`, or give the model's folder."
            ) from error


async def _fetch_package(package: str, folder: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    found = await Gateway().query(
        ["conda-forge"], ["noarch"], [f"{package} {SPACY_VERSION}.*"], False
    )
    records = [record for channel in found for record in channel]
    if not records:
        raise LookupError(f"it has no package {package} {SPACY_VERSION}")
    newest = max(records, key=lambda record: (record.version, record.build_number))
    await download_and_extract(Client(), str(newest.url), folder, newest.sha256)
