"""A saved model's `model.json`: which files are the model's, and whether they are as written.

`sha256` has the checksums of the files that predicting needs, and `checksum` is the manifest's
own. `reports` has those of the files for people, which may be edited or deleted.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..core.files import files_under, read_json, sha256, write_json

FORMAT, MANIFEST = "graphtext-model", "model.json"
CARD, PREDICTIONS = "README.md", "predictions.csv"

# How to know the files of a model whose manifest is lost, or was written before it listed them.
WORDS = ("vocabulary.json", "scorer.json", "scorer.safetensors")
ENCODER = ("encoder/config.json", "encoder/tokenizer.json", "encoder/model.safetensors")
GRAPH = ("encoder/graph.onnx", "encoder/graph.json")
HEAD = ("head.json", "head.safetensors")
UNLISTED = {
    "tensorgcn": WORDS,
    "linear": WORDS,
    "contexting": (*ENCODER, "network.safetensors"),
    "blend": (*WORDS, *ENCODER, *HEAD),
    "blend with a graph": (*WORDS, *ENCODER, *HEAD, *GRAPH),
    "blend in int8": (*WORDS, *ENCODER[:2], "encoder/int8.safetensors", *HEAD, *GRAPH),
}
CARD_PROSE = {
    "3c85e7eb508485d1eb18bff044b2d43139c771b850b84c2839f60a2b8f3b9fcc",
}
PREDICTIONS_HEADER = b"origin,split,text,label,predicted_label,confidence,prediction_note"
WRITTEN_TOGETHER_SECONDS = 10


def write_manifest(folder: Path, manifest: dict[str, Any], files: list[Path]) -> None:
    """Add the checksums of `files`. What the manifest's own `sha256` leaves out is a report."""
    found = {file.relative_to(folder).as_posix(): sha256(file) for file in files}
    found.pop(MANIFEST, None)
    needed = manifest.get("sha256") or {name: found[name] for name in found.keys() - {CARD}}
    reports = {name: checksum for name, checksum in found.items() if name not in needed}
    manifest = manifest | {"sha256": dict(sorted(needed.items())), "reports": reports}
    write_json(folder / MANIFEST, manifest | {"checksum": _digest(manifest)})


def verify(folder: Path, manifest: dict[str, Any]) -> None:
    """Raise ValueError or OSError unless all that predicting reads is as it was written."""
    is_signed = "checksum" in manifest or "reports" in manifest
    if is_signed and manifest.get("checksum") != _digest(manifest):
        raise ValueError(f"{MANIFEST} does not match its checksum")
    for name, checksum in manifest["sha256"].items():
        if not has_checksum(folder / name, checksum):
            raise ValueError(f"{name} does not match its checksum")


def has_checksum(file: Path, checksum: str) -> bool:
    """Git changes the line ends of text between Windows and the rest, which is no damage."""
    if sha256(file) == checksum:
        return True
    if file.suffix not in (".json", ".md", ".csv", ".html"):
        return False
    unix = file.read_bytes().replace(b"\r\n", b"\n")
    forms = (unix, unix.replace(b"\n", b"\r\n"))
    return any(hashlib.sha256(form).hexdigest() == checksum for form in forms)


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return nothing if the manifest is missing, unreadable or another program's."""
    try:
        manifest = read_json(folder / MANIFEST)
        return dict(manifest) if manifest["format"] == FORMAT else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def is_model(folder: Path) -> bool:
    """Say whether a model was saved here, even if it is now damaged."""
    return bool(read_manifest(folder) or _files_found(folder))


def model_files(folder: Path) -> set[str]:
    """Name the files that predicting needs, whole or not."""
    manifest = read_manifest(folder)
    names = {MANIFEST, "labels.json", *_listed(manifest, "sha256")}
    if "reports" in manifest and manifest.get("checksum") == _digest(manifest):
        return names
    for name in _listed(manifest, "files"):  # of a kind from outside; some may be folders
        names |= {file.relative_to(folder).as_posix() for file in files_under(folder / name)}
    return names | set(UNLISTED.get(str(manifest.get("model"))) or _files_found(folder))


def untouched_reports(folder: Path) -> set[str]:
    """Name the reports that are still as graphtext wrote them. Any other is the user's."""
    if isinstance(reports := read_manifest(folder).get("reports"), dict):
        present = (name for name in reports if (folder / name).is_file())
        return {name for name in present if has_checksum(folder / name, reports[name])}
    judges = {CARD: _is_card, PREDICTIONS: _is_trainings_table}
    ours = (
        name for name, is_ours in judges.items() if (folder / name).is_file() and is_ours(folder)
    )
    return {"metrics.json", "report.html", *ours}


def model_owning(file: Path) -> Path | None:
    """Return the folder of the model that `file` is part of. Predictions are no part of one."""
    file = file.resolve()
    for folder in filter(is_model, file.parents if file.is_file() else ()):
        names = model_files(folder) | untouched_reports(folder) - {PREDICTIONS}
        if any((folder / name).exists() and file.samefile(folder / name) for name in names):
            return folder
    return None


def _digest(manifest: dict[str, Any]) -> str:
    # Through JSON and back, as a key that is a number comes back as text and sorts otherwise.
    rest = json.loads(json.dumps({k: v for k, v in manifest.items() if k != "checksum"}))
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def _listed(manifest: dict[str, Any], key: str) -> list[str]:
    names = manifest.get(key)
    return [n for n in names if isinstance(n, str)] if isinstance(names, dict | list) else []


def _files_found(folder: Path) -> set[str]:
    kinds = (names for names in UNLISTED.values() if all((folder / n).is_file() for n in names))
    return {name for names in kinds for name in names}


def _is_card(folder: Path) -> bool:
    """Its facts and labels are bullets, and all else under the title is the same in every card."""
    lines = (folder / CARD).read_bytes().splitlines()[1:]
    prose = b"".join(line + b"\n" for line in lines if not line.startswith((b"- **", b"- `")))
    return hashlib.sha256(prose).hexdigest() in CARD_PROSE


def _is_trainings_table(folder: Path) -> bool:
    table, metrics = folder / PREDICTIONS, folder / "metrics.json"
    with table.open("rb") as handle:
        if not metrics.is_file() or handle.read(len(PREDICTIONS_HEADER)) != PREDICTIONS_HEADER:
            return False
    return table.stat().st_mtime - metrics.stat().st_mtime < WRITTEN_TOGETHER_SECONDS
