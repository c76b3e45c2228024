"""A classifier as a folder of JSON and safetensors."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import SafetensorError

from graphtext.classifier.card import model_card
from graphtext.classifier.model import Classifier
from graphtext.core.errors import GraphtextError
from graphtext.core.files import flush, partial_path, read_json, remove, sha256, write_json
from graphtext.core.records import load_record, save_record
from graphtext.models.scorer import Scorer

FORMAT, FORMAT_VERSION = "graphtext-model", 1
MANIFEST = "model.json"
WEIGHTS = "scorer.safetensors"


def write_model(model: Classifier, folder: Path) -> None:
    """Write the model's files into an existing folder."""
    save_record(model.scorer, folder, "scorer")
    write_json(folder / "labels.json", model.labels)
    write_json(folder / "vocabulary.json", model.words)
    (folder / "README.md").write_text(model_card(model), encoding="utf-8")
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "model": "tensorgcn",
        "cleaning": model.cleaning,
        "temperature": model.temperature,
        "text_columns": model.text_columns,
        "label_column": model.label_column,
        "weights_sha256": sha256(folder / WEIGHTS),
        "about": model.about,
    }
    write_json(folder / MANIFEST, manifest)


def save(model: Classifier, folder: str | os.PathLike[str]) -> None:
    with replacing(Path(folder)) as fresh:
        write_model(model, fresh)


def load(folder: str | os.PathLike[str]) -> Classifier:
    """Open a saved model. This needs no torch, parser or network, and runs no stored code."""
    folder = Path(folder).expanduser()
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise GraphtextError(
            f"{folder} is not a graphtext model: {cause}. Name the folder that "
            "`graphtext train --out` wrote."
        )
    try:
        return _read(folder)
    except GraphtextError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
        raise GraphtextError(
            f"The model in {folder} is damaged ({type(error).__name__}: {error}). "
            "Copy the whole folder again, or train it again."
        ) from error


def check_destination(folder: Path) -> None:
    """Refuse, before any training, a place where `replacing` would destroy something or fail."""
    folder = folder.resolve()
    fix = "Choose a new or empty folder."
    if folder.exists() and not (folder.is_dir() and (_is_model(folder) or _is_empty(folder))):
        raise GraphtextError(f"{folder} exists and is not a graphtext model, so it is kept. {fix}")
    if Path.cwd().is_relative_to(folder):
        raise GraphtextError(f"{folder} holds the working folder, so it cannot be replaced. {fix}")
    parent = next(place for place in folder.parents if place.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise GraphtextError(f"{folder} cannot be made: {parent} is not a writable folder. {fix}")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes `folder`'s place once it is complete.

    An earlier model there is replaced. Files that the user put beside it are kept.
    """
    check_destination(folder)
    folder = folder.resolve()
    fresh, old = partial_path(folder), partial_path(folder)
    try:
        fresh.mkdir(parents=True)
        yield fresh
        flush(fresh)
        if folder.exists():
            ours = {file.name for file in fresh.iterdir()} | {"metrics.json", "report.html"}
            shutil.copytree(
                folder,
                fresh,
                symlinks=True,
                ignore=lambda place, _: ours if Path(place) == folder else (),
                dirs_exist_ok=True,
            )
            folder.rename(old)
        fresh.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        remove(fresh)
        remove(old)


def _is_empty(folder: Path) -> bool:
    return not any(folder.iterdir())


def _is_model(folder: Path) -> bool:
    try:
        return bool(read_json(folder / MANIFEST)["format"] == FORMAT)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _read(folder: Path) -> Classifier:
    manifest = read_json(folder / MANIFEST)
    if manifest["format"] != FORMAT:
        raise ValueError(f"{MANIFEST} is another program's")
    if manifest["format_version"] > FORMAT_VERSION:
        raise GraphtextError(
            f"The model in {folder} has format version {manifest['format_version']}, which is "
            f"newer than this graphtext reads ({FORMAT_VERSION}). Upgrade graphtext."
        )
    if sha256(folder / WEIGHTS) != manifest["weights_sha256"]:
        raise ValueError(f"{WEIGHTS} does not match its checksum")
    model = Classifier(
        labels=read_json(folder / "labels.json"),
        words=read_json(folder / "vocabulary.json"),
        cleaning=manifest["cleaning"],
        scorer=load_record(Scorer, folder, "scorer"),
        temperature=manifest["temperature"],
        text_columns=tuple(manifest["text_columns"]),
        label_column=manifest["label_column"],
        about=manifest["about"],
    )
    for name, items, weights in (
        ("labels.json", model.labels, model.scorer.bias),
        ("vocabulary.json", model.words, model.scorer.idf),
    ):
        if len({item for item in items if isinstance(item, str)}) != len(weights):
            raise ValueError(f"{name} does not match the weights")
    if not (model.temperature > 0 and np.isfinite(model.predict_proba(model.words[:1])).all()):
        raise ValueError("its predictions are not finite")
    return model
