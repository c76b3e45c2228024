"""A saved model's manifest, `model.json`: which files belong to the model, and their checksums.

- `sha256` has the checksums of the files that predicting needs.
- `reports` has the checksums of the files for people to read, which users may edit or delete.
- `checksum` is the checksum of the rest of the manifest.

A manifest from graphtext 0.1.0 has only `sha256`, and lists only the weights in it.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..core.files import files_under, read_json, sha256, write_json

FORMAT, MANIFEST = "graphtext-model", "model.json"
CARD, PREDICTIONS = "README.md", "predictions.csv"

# The files of each kind of model, for when the manifest is lost, damaged or from 0.1.0.
WORD_FILES = ("vocabulary.json", "scorer.json", "scorer.safetensors")
ENCODER_FILES = ("encoder/config.json", "encoder/tokenizer.json", "encoder/model.safetensors")
ONNX_FILES = ("encoder/graph.onnx", "encoder/graph.json")
HEAD_FILES = ("head.json", "head.safetensors")
FILES_BY_KIND = {
    "tensorgcn": WORD_FILES,
    "linear": WORD_FILES,
    "contexting": (*ENCODER_FILES, "network.safetensors"),
    "blend": (*WORD_FILES, *ENCODER_FILES, *HEAD_FILES),
    "blend with a graph": (*WORD_FILES, *ENCODER_FILES, *HEAD_FILES, *ONNX_FILES),
    "blend that reads passages": (*HEAD_FILES, "passages.json", "passages.safetensors"),
    "blend in int8": (
        *WORD_FILES,
        *ENCODER_FILES[:2],
        "encoder/int8.safetensors",
        *HEAD_FILES,
        *ONNX_FILES,
    ),
}


def write_manifest(folder: Path, manifest: dict[str, Any], files: list[Path]) -> None:
    """Write `manifest` with the checksums of `files`.

    If it already has `sha256`, any other file is listed under `reports`. If it does not, only the
    model card is.
    """
    found = {file.relative_to(folder).as_posix(): sha256(file) for file in files}
    found.pop(MANIFEST, None)
    needed = manifest.get("sha256") or {name: found[name] for name in found.keys() - {CARD}}
    reports = {name: checksum for name, checksum in found.items() if name not in needed}
    manifest = manifest | {"sha256": dict(sorted(needed.items())), "reports": reports}
    write_json(folder / MANIFEST, manifest | {"checksum": _digest(manifest)})


def verify(folder: Path, manifest: dict[str, Any]) -> None:
    """Raise ValueError or OSError if a file that predicting needs is changed or missing."""
    has_own_checksum = "checksum" in manifest or "reports" in manifest
    if has_own_checksum and manifest.get("checksum") != _digest(manifest):
        raise ValueError(f"{MANIFEST} does not match its checksum")
    for name, checksum in manifest["sha256"].items():
        if not has_checksum(folder / name, checksum):
            raise ValueError(f"{name} does not match its checksum")


def has_checksum(file: Path, checksum: str) -> bool:
    """Compare a file with its checksum. Text may have other line endings, as Git converts them."""
    if sha256(file) == checksum:
        return True
    if file.suffix not in (".json", ".md", ".csv", ".html"):
        return False
    unix = file.read_bytes().replace(b"\r\n", b"\n")
    forms = (unix, unix.replace(b"\n", b"\r\n"))
    return any(hashlib.sha256(form).hexdigest() == checksum for form in forms)


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return the manifest, or {} if it is missing, unreadable or not written by graphtext."""
    try:
        manifest = read_json(folder / MANIFEST)
        return dict(manifest) if manifest["format"] == FORMAT else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def is_model(folder: Path) -> bool:
    """Return whether a model was saved in `folder`, even if it is now damaged."""
    return bool(read_manifest(folder) or _files_found(folder))


def model_files(folder: Path) -> set[str]:
    """Return the relative paths of the files that predicting needs, even if some are damaged."""
    manifest = read_manifest(folder)
    names = {MANIFEST, "labels.json", *_listed(manifest, "sha256")}
    if "reports" in manifest and manifest.get("checksum") == _digest(manifest):
        return names
    for name in _listed(manifest, "files"):  # a custom model lists its files and folders
        names |= {file.relative_to(folder).as_posix() for file in files_under(folder / name)}
    return names | set(FILES_BY_KIND.get(str(manifest.get("model"))) or _files_found(folder))


def untouched_reports(folder: Path) -> set[str]:
    """Return the reports that the user has not edited, which a new model may therefore replace."""
    reports = read_manifest(folder).get("reports")
    if not isinstance(reports, dict):
        # There are no checksums. A README.md or predictions.csv may be the user's, so it is kept.
        return {"metrics.json", "report.html"}
    present = (name for name in reports if (folder / name).is_file())
    return {name for name in present if has_checksum(folder / name, reports[name])}


def model_owning(file: Path) -> Path | None:
    """Return the folder of the model that `file` belongs to, if any. predictions.csv is exempt."""
    file = file.resolve()
    for folder in filter(is_model, file.parents if file.is_file() else ()):
        names = model_files(folder) | (untouched_reports(folder) - {PREDICTIONS})
        if any((folder / name).exists() and file.samefile(folder / name) for name in names):
            return folder
    return None


def _digest(manifest: dict[str, Any]) -> str:
    # Convert to JSON and back first: numeric keys become strings, which sort in another order.
    rest = json.loads(json.dumps({k: v for k, v in manifest.items() if k != "checksum"}))
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def _listed(manifest: dict[str, Any], key: str) -> list[str]:
    names = manifest.get(key)
    return [n for n in names if isinstance(n, str)] if isinstance(names, dict | list) else []


def _files_found(folder: Path) -> set[str]:
    """Recognise a model without its manifest: return the files of each kind that is complete."""
    kinds = (
        names for names in FILES_BY_KIND.values() if all((folder / n).is_file() for n in names)
    )
    return {name for names in kinds for name in names}
