"""Saving and loading a classifier, as a folder of JSON and safetensors files."""

import os
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import numpy as np

from ..core.errors import GraphtextError
from ..core.files import files_under, read_json, write_json
from ..core.imports import check_trusted, import_object
from ..core.locking import read_whole
from ..core.records import load_record, save_record
from ..models.abstention import Abstention
from ..relations.model import Relations
from .card import model_card
from .manifest import CARD, FORMAT, MANIFEST, verify, write_manifest
from .model import Classifier
from .replacement import replacing
from .upgrades import with_old_tokens

# The version that models are saved in. Every earlier one can be loaded.
#   2 added word pairs.
#   3 added multi-label models, a blend's prompt and pooling, and TensorGCN without self-loops.
#   4 added encoders in int8.
#   5 added windows over long texts, layers after pooling,
#     tokens for emoji sequences, and Turkish capitals.
#   6 added links and columns. A model without them is still saved in version 5.
FORMAT_VERSION, VERSION_WITHOUT_RELATIONS = 6, 5
# The module and class of each built-in model. A module is imported only when it is needed.
KINDS = {
    "tensorgcn": ("..tensorgcn.predict", "WordClassifier"),
    "linear": ("..linear.predict", "LinearClassifier"),
    "contexting": ("..contexting.predict", "ContextualClassifier"),
    "blend": ("..blend.predict", "BlendClassifier"),
}


def built_in_class(
    kind: str, kinds: Mapping[str, tuple[str, str]] = KINDS
) -> type[Classifier] | None:
    """Return the class of the built-in model called `kind`, or None if there is no such model."""
    if kind not in kinds:
        return None
    module, name = kinds[kind]
    found: type[Classifier] = getattr(import_module(module, __package__), name)
    return found


def write_model(model: Classifier, folder: Path) -> None:
    """Write the model into an existing folder, with a checksum of every file that it writes."""
    existing = {file: file.stat().st_mtime_ns for file in files_under(folder)}
    settings = model.write(folder)
    write_json(folder / "labels.json", model.labels)
    if model.abstention:
        save_record(model.abstention, folder, "abstention")
    if model.relations:
        save_record(model.relations, folder, "relations")
    if model.text_checksums is not None:
        save_record(model.text_checksums, folder, "trained_on")
    (folder / CARD).write_text(model_card(model), encoding="utf-8")
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION if model.relations else VERSION_WITHOUT_RELATIONS,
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
    written = [
        file for file in files_under(folder) if file.stat().st_mtime_ns != existing.get(file)
    ]
    write_manifest(folder, manifest, written)


def remove_text_checksums(folder: Path) -> None:
    """Delete the checksums of the training texts from a copy of a model that is to be shipped.

    Only `evaluate` reads them, and they would let anyone confirm a guess at a short text.
    """
    manifest = read_json(folder / MANIFEST)
    for name in [name for name in manifest["sha256"] if name.startswith("trained_on.")]:
        (folder / name).unlink()
        del manifest["sha256"][name]
    if "checksum" in manifest:  # a manifest from 0.1.0 has neither those files nor that key
        write_manifest(folder, manifest, list(folder.glob(CARD)))


def save(model: Classifier, folder: str | os.PathLike[str]) -> None:
    """Save the model atomically. An earlier model in `folder` is replaced; other files are kept."""
    with replacing(_path(folder)) as fresh:
        write_model(model, fresh)


def load(
    folder: str | os.PathLike[str],
    trust_layer: str | None = None,
    *,
    trust: str | None = None,
    device: str = "auto",
) -> Classifier:
    """Load a saved model. This needs no parser or network, and runs no code from the folder.

    Args:
        folder: The folder that `graphtext train --out` or `GraphTextClassifier.save` wrote.
        trust_layer: Another name for `trust`.
        trust: The import path of the model's custom class or layer, if it has one. Loading imports
            that code, so it must be named here or in the environment variable `GRAPHTEXT_TRUST`.
            Separate several paths with commas.
        device: `auto`, `cpu`, `cuda` or `cuda:N`, for the encoder of a ConTextING or a blend.
            TensorGCN and the linear model always run on the CPU. With `auto`, so does a blend whose
            encoder is in int8.

    Returns:
        The model, ready to predict.

    Raises:
        GraphtextError: If the folder holds no model, or the model is damaged, is in a newer format,
            or needs code that is not trusted.

    Examples:
        >>> import graphtext
        >>> model = graphtext.load("model")
        >>> model.predict(["The courier lost my parcel"])
        ['delivery']
    """
    device = str(device)
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", device):
        raise GraphtextError(f"There is no device '{device}'. Use auto, cpu, cuda or cuda:N.")
    variables = map(os.environ.get, ("GRAPHTEXT_TRUST", "GRAPHTEXT_TRUST_LAYER"))
    trusted = ",".join(filter(None, (trust, trust_layer, *variables)))
    path = _path(folder)
    return read_whole(path, lambda: read_model(path, device, trusted))


def read_model(
    folder: Path, device: str, trusted: str = "", kinds: Mapping[str, tuple[str, str]] = KINDS
) -> Classifier:
    """Load a model, using the classes in `kinds`. Any failure to read it is reported as damage."""
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise GraphtextError(
            f"{folder} is not a graphtext model: {cause}. Name the folder that "
            "`graphtext train --out` wrote."
        )
    try:
        return _read(folder, device, trusted, kinds)
    except (GraphtextError, ImportError, MemoryError):
        raise
    except Exception as error:  # errors from safetensors and tokenizers have no common class
        raise GraphtextError(
            f"The model in {folder} is damaged ({type(error).__name__}: {error}). "
            "Copy the whole folder again, or train it again."
        ) from error


def libraries_of(folder: Path) -> tuple[str, ...]:
    """Return the libraries that the model in `folder` needs, besides those that all models do."""
    manifest = read_json(folder / MANIFEST)
    kind = built_in_class(manifest.get("model", ""))
    if kind is None:
        return tuple(manifest.get("libraries", ()))
    return kind.libraries_for(manifest["settings"])


def relations_of(folder: Path) -> Relations | None:
    """Return the links and columns of the model in `folder`, if it has any."""
    has_relations = "relations.json" in read_json(folder / MANIFEST)["sha256"]
    return load_record(Relations, folder, "relations") if has_relations else None


def _path(folder: str | os.PathLike[str]) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise GraphtextError(f"Expected the path of a model's folder, but got {folder!r:.60}.")
    return Path(folder).expanduser()


def _read(
    folder: Path, device: str, trusted: str, kinds: Mapping[str, tuple[str, str]]
) -> Classifier:
    manifest = read_json(folder / MANIFEST)
    if manifest["format"] != FORMAT:
        raise ValueError(f"{MANIFEST} was not written by graphtext")
    if manifest["format_version"] > FORMAT_VERSION:
        raise GraphtextError(
            f"The model in {folder} has format version {manifest['format_version']}, which is "
            f"newer than this graphtext reads ({FORMAT_VERSION}). Upgrade graphtext."
        )
    verify(folder, manifest)
    kind = built_in_class(manifest["model"], kinds)
    if kind is None and (path := manifest.get("class")):
        check_trusted("class", path, trusted)
        kind = import_object(path, "class")
    if kind is None:
        raise GraphtextError(
            f"The model in {folder} is of the kind '{manifest['model']}', which is newer than "
            "this graphtext. Upgrade graphtext."
        )
    has_abstention = "abstention.json" in manifest["sha256"]
    has_checksums = "trained_on.json" in manifest["sha256"]
    settings = manifest["settings"]
    abstention = load_record(Abstention, folder, "abstention") if has_abstention else None
    if manifest["format_version"] < 5:
        settings, abstention = with_old_tokens(settings, abstention)
    relations = relations_of(folder)
    model = kind.read(
        folder,
        settings,
        labels=read_json(folder / "labels.json"),
        temperature=manifest["temperature"],
        abstention=abstention,
        text_checksums=load_record(np.ndarray, folder, "trained_on") if has_checksums else None,
        task_settings=manifest.get("task", {}),
        text_columns=tuple(manifest["text_columns"]),
        label_column=manifest["label_column"],
        language=manifest.get("language", "en"),
        device=device,
        about=manifest["about"],
        **({"relations": relations} if relations else {}),  # a custom `read` may not take it
    )
    model.require_trust(trusted)
    _check_prediction(model)
    return model


def _check_prediction(model: Classifier) -> None:
    """Predict once, to find damage in files that have no checksum, as in a model from 0.1.0."""
    trial = model.predict_proba(["a trial"])[0]
    if len({label for label in model.labels if isinstance(label, str)}) != len(trial):
        raise ValueError("labels.json does not match the weights")
    if not (model.temperature > 0 and np.isfinite(trial).all()):
        raise ValueError("its predictions are not finite")
