"""A classifier as a folder of JSON and safetensors."""

import os
import re
from importlib import import_module
from pathlib import Path

import numpy as np

from ..core.errors import GraphtextError
from ..core.files import files_under, read_json, write_json
from ..core.imports import check_trusted, import_object
from ..core.records import load_record, save_record
from ..models.abstention import Abstention
from .card import model_card
from .manifest import CARD, FORMAT, MANIFEST, verify, write_manifest
from .model import Classifier
from .replacement import check_destination as check_destination
from .replacement import replacing

# The newest that is read. Version 2 added word pairs, and 3 a blend's prompt and pooling,
# attachments with no self-loop, and several labels a document. 4 added an encoder in int8.
FORMAT_VERSION = 4
# The built-in models. Each is imported only when a model of its kind is loaded.
KINDS = {
    "tensorgcn": ("..tensorgcn.predict", "WordClassifier"),
    "linear": ("..linear.predict", "LinearClassifier"),
    "contexting": ("..contexting.predict", "ContextualClassifier"),
    "blend": ("..blend.predict", "BlendClassifier"),
}


def built_in_class(kind: str) -> type[Classifier] | None:
    """Return the class of the built-in model called `kind`, or None if there is no such model."""
    if kind not in KINDS:
        return None
    module, name = KINDS[kind]
    found: type[Classifier] = getattr(import_module(module, __package__), name)
    return found


def write_model(model: Classifier, folder: Path) -> None:
    """Write the model's files into an existing folder. Each gets a checksum, whatever its name."""
    others = {file: file.stat().st_mtime_ns for file in files_under(folder)}
    settings = model.write(folder)
    write_json(folder / "labels.json", model.labels)
    if model.abstention:
        save_record(model.abstention, folder, "abstention")
    if model.text_checksums is not None:
        save_record(model.text_checksums, folder, "trained_on")
    (folder / CARD).write_text(model_card(model), encoding="utf-8")
    manifest = {
        "format": FORMAT,
        "format_version": _version_needed(model),
        "model": model.kind,
        "settings": settings,
        "temperature": model.temperature,
        "text_columns": model.text_columns,
        "label_column": model.label_column,
        "language": model.language,
        "about": model.about,
    }
    if model.task_settings:
        manifest["task"] = model.task_settings
    if model.kind not in KINDS:
        kind = type(model)
        path = f"{kind.__module__}.{kind.__qualname__}"
        manifest |= {"class": path, "files": kind.files, "libraries": kind.libraries}
    written = [file for file in files_under(folder) if file.stat().st_mtime_ns != others.get(file)]
    write_manifest(folder, manifest, written)


def save(model: Classifier, folder: str | os.PathLike[str]) -> None:
    with replacing(_path(folder)) as fresh:
        write_model(model, fresh)


def load(
    folder: str | os.PathLike[str],
    trust_layer: str | None = None,
    *,
    trust: str | None = None,
    device: str = "auto",
) -> Classifier:
    """Open a saved model. This needs no parser or network, and runs no stored code.

    A model with a class or a layer of its author's loads only if `trust`, or its other name
    `trust_layer`, is that import path. Otherwise, or if it is damaged, this raises GraphtextError.

    `device` is `auto`, `cpu`, `cuda` or `cuda:N`, for the encoder of a ConTextING or a blend.
    TensorGCN and the linear model always predict on the CPU. Under `auto`, so does a blend in int8.
    """
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", device := str(device)):
        raise GraphtextError(f"There is no device '{device}'. Use auto, cpu, cuda or cuda:N.")
    variables = map(os.environ.get, ("GRAPHTEXT_TRUST", "GRAPHTEXT_TRUST_LAYER"))
    trusted = ",".join(filter(None, (trust, trust_layer, *variables)))
    folder = _path(folder)
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise GraphtextError(
            f"{folder} is not a graphtext model: {cause}. Name the folder that "
            "`graphtext train --out` wrote."
        )
    try:
        return _read(folder, trusted, device)
    except (GraphtextError, ImportError, MemoryError):
        raise
    except Exception as error:  # the readers of weights and tokenizers raise no common class
        raise GraphtextError(
            f"The model in {folder} is damaged ({type(error).__name__}: {error}). "
            "Copy the whole folder again, or train it again."
        ) from error


def libraries_of(folder: Path) -> tuple[str, ...]:
    """Name what the model in `folder` needs beyond the numeric libraries."""
    manifest = read_json(folder / MANIFEST)
    kind = built_in_class(manifest.get("model", ""))
    return (
        kind.libraries_for(manifest["settings"]) if kind else tuple(manifest.get("libraries", ()))
    )


def _path(folder: str | os.PathLike[str]) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise GraphtextError(f"Expected the path of a model's folder, but got {folder!r:.60}.")
    return Path(folder).expanduser()


def _version_needed(model: Classifier) -> int:
    """A release that reads only version 2 would misread sets of labels, or an unlooped attachment.

    It would pass over a single label's curve, and be left with the temperature that it knows.
    """
    return model.format_version if model.task.exclusive else max(model.format_version, 3)


def _read(folder: Path, trusted: str, device: str) -> Classifier:
    manifest = read_json(folder / MANIFEST)
    if manifest["format"] != FORMAT:
        raise ValueError(f"{MANIFEST} is another program's")
    if manifest["format_version"] > FORMAT_VERSION:
        raise GraphtextError(
            f"The model in {folder} has format version {manifest['format_version']}, which is "
            f"newer than this graphtext reads ({FORMAT_VERSION}). Upgrade graphtext."
        )
    verify(folder, manifest)
    kind = built_in_class(manifest["model"])
    if kind is None and (path := manifest.get("class")):
        check_trusted("class", path, trusted)
        kind = import_object(path, "class")
    if kind is None:
        raise GraphtextError(
            f"The model in {folder} is of the kind '{manifest['model']}', which is newer than "
            "this graphtext. Upgrade graphtext."
        )
    abstains = "abstention.json" in manifest["sha256"]
    recalls = "trained_on.json" in manifest["sha256"]
    model = kind.read(
        folder,
        manifest["settings"],
        labels=read_json(folder / "labels.json"),
        temperature=manifest["temperature"],
        abstention=load_record(Abstention, folder, "abstention") if abstains else None,
        text_checksums=load_record(np.ndarray, folder, "trained_on") if recalls else None,
        task_settings=manifest.get("task", {}),
        text_columns=tuple(manifest["text_columns"]),
        label_column=manifest["label_column"],
        language=manifest.get("language", "en"),
        device=device,
        about=manifest["about"],
    )
    model.require_trust(trusted)
    trial = model.predict_proba(["a trial"])[0]
    if len({label for label in model.labels if isinstance(label, str)}) != len(trial):
        raise ValueError("labels.json does not match the weights")
    if not (model.temperature > 0 and np.isfinite(trial).all()):
        raise ValueError("its predictions are not finite")
    return model
