"""A classifier as a folder of JSON and safetensors."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from graphtext.classifier.blended import BlendClassifier
from graphtext.classifier.card import model_card
from graphtext.classifier.contextual import ContextualClassifier
from graphtext.classifier.model import Classifier
from graphtext.classifier.words import WordClassifier
from graphtext.core.errors import GraphtextError
from graphtext.core.files import flush, partial_path, read_json, remove, sha256, write_json

FORMAT, FORMAT_VERSION = "graphtext-model", 2  # version 1 has no word pairs
MANIFEST = "model.json"
KINDS: dict[str, type[Classifier]] = {
    kind.kind: kind for kind in (WordClassifier, ContextualClassifier, BlendClassifier)
}


def write_model(model: Classifier, folder: Path) -> None:
    """Write the model's files into an existing folder."""
    settings = model.write(folder)
    write_json(folder / "labels.json", model.labels)
    (folder / "README.md").write_text(model_card(model), encoding="utf-8")
    weights = sorted(folder.rglob("*.safetensors"))
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "model": model.kind,
        "settings": settings,
        "temperature": model.temperature,
        "text_columns": model.text_columns,
        "label_column": model.label_column,
        "language": model.language,
        "sha256": {file.relative_to(folder).as_posix(): sha256(file) for file in weights},
        "about": model.about,
    }
    write_json(folder / MANIFEST, manifest)


def save(model: Classifier, folder: str | os.PathLike[str]) -> None:
    with replacing(Path(folder).expanduser()) as fresh:
        write_model(model, fresh)


def load(folder: str | os.PathLike[str], trust_layer: str | None = None) -> Classifier:
    """Open a saved model. This needs no parser or network, and runs no stored code.

    A ConTextING with a layer of its author's loads only if `trust_layer` is that import path.
    """
    folder = Path(folder).expanduser()
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise GraphtextError(
            f"{folder} is not a graphtext model: {cause}. Name the folder that "
            "`graphtext train --out` wrote."
        )
    try:
        return _read(folder, trust_layer)
    except (GraphtextError, ImportError, MemoryError):
        raise
    except Exception as error:  # the readers of weights and tokenizers raise no common class
        raise GraphtextError(
            f"The model in {folder} is damaged ({type(error).__name__}: {error}). "
            "Copy the whole folder again, or train it again."
        ) from error


def kind_in(folder: Path) -> type[Classifier]:
    return KINDS[read_json(folder / MANIFEST)["model"]]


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
            ours = {file.name for file in fresh.iterdir()} | _files_of_model(folder)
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


def _files_of_model(folder: Path) -> set[str]:
    """Name what would be stale beside another model. A `predictions.csv` may be the user's own."""
    kind = KINDS.get(read_json(folder / MANIFEST).get("model")) if _is_model(folder) else None
    return {"metrics.json", "report.html", *(kind.files if kind else ())}


def _is_empty(folder: Path) -> bool:
    return not any(folder.iterdir())


def _is_model(folder: Path) -> bool:
    try:
        return bool(read_json(folder / MANIFEST)["format"] == FORMAT)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _read(folder: Path, trust_layer: str | None) -> Classifier:
    manifest = read_json(folder / MANIFEST)
    if manifest["format"] != FORMAT:
        raise ValueError(f"{MANIFEST} is another program's")
    if manifest["format_version"] > FORMAT_VERSION:
        raise GraphtextError(
            f"The model in {folder} has format version {manifest['format_version']}, which is "
            f"newer than this graphtext reads ({FORMAT_VERSION}). Upgrade graphtext."
        )
    if manifest["model"] not in KINDS:
        raise GraphtextError(
            f"The model in {folder} is of the kind '{manifest['model']}', which is newer than "
            "this graphtext. Upgrade graphtext."
        )
    for name, checksum in manifest["sha256"].items():
        if sha256(folder / name) != checksum:
            raise ValueError(f"{name} does not match its checksum")
    model = KINDS[manifest["model"]].read(
        folder,
        manifest["settings"],
        labels=read_json(folder / "labels.json"),
        temperature=manifest["temperature"],
        text_columns=tuple(manifest["text_columns"]),
        label_column=manifest["label_column"],
        language=manifest.get("language", "en"),
        about=manifest["about"],
    )
    model.require_trust(trust_layer or os.environ.get("GRAPHTEXT_TRUST_LAYER"))
    chances = model.predict_proba(["a trial"])[0]
    if len({label for label in model.labels if isinstance(label, str)}) != len(chances):
        raise ValueError("labels.json does not match the weights")
    if not (model.temperature > 0 and np.isfinite(chances).all()):
        raise ValueError("its predictions are not finite")
    return model
