"""`results.json`: the figures of each finished run, from which the page of results is written."""

import platform
import zlib
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from packaging.version import Version

from ...core.errors import GraphtextError
from ...core.files import atomic, read_json, write_json
from ...core.version import __version__
from ...models.targets import targets_of
from ...reports.metrics import with_answers
from ..session.session import Session
from .tables import Run

FORMAT, FORMAT_VERSION = "graphtext-results", 1

Record = dict[str, Any]
Records = dict[str, Record]  # by `Run.key`


def read_records(file: Path) -> Records:
    if not file.exists():
        return {}
    try:
        content = read_json(file)
        is_ours = content["format"] == FORMAT
        is_newer = content["format_version"] > FORMAT_VERSION
    except (ValueError, LookupError, TypeError):
        is_ours = False
    if not is_ours:
        raise GraphtextError(
            f"{file} is not a record of runs, so it is kept. Choose another --out."
        )
    if is_newer:
        raise GraphtextError(f"{file} is from a newer graphtext. Upgrade graphtext.")
    return dict(content["runs"])


def write_records(file: Path, records: Records) -> None:
    runs = dict(sorted(records.items()))
    with atomic(file) as partial:
        write_json(partial, {"format": FORMAT, "format_version": FORMAT_VERSION, "runs": runs})


def make_record(session: Session, more_params: str) -> Record:
    """Return a finished run's figures. Its time includes what its reused stages once took."""
    metrics = session.outputs["metrics"].load()
    graph = metrics["graph"] or {"documents": 0, "words": 0, "mean_length": 0, "edges": {}}
    return {
        "accuracy": [round(seed["accuracy"], 6) for seed in metrics["seeds"]],
        "baseline": round(metrics["baseline"]["accuracy"], 6),
        "documents": graph["documents"],
        "words": graph["words"],
        "mean_length": round(graph["mean_length"], 2),
        **{f"{name}_edges": edges for name, edges in graph["edges"].items()},
        "tuned": (metrics.get("tuning") or {}).get("chosen"),
        "seconds": round(sum(session.seconds.values())),
        "more_params": more_params,
        "hardware": _hardware(metrics["device"]),
        "graphtext": __version__,
        "right": _pack_correct(session.outputs),
    }


def is_outdated(record: Record, run: Run) -> bool:
    """Return whether the run's defaults have changed since it was recorded."""
    return run.since is not None and Version(record["graphtext"]) < Version(run.since)


def correct_documents(record: Record, classifier: str) -> list[np.ndarray]:
    """Return, for each seed, whether each test document was classified correctly.

    `classifier` is "accuracy" for the whole model, or the name of one part of it, such as
    "encoder". The list is empty if the record does not have it.
    """
    packed = record.get("right", {})
    correct = []
    for text in packed.get(classifier, ()):
        bits = np.frombuffer(zlib.decompress(b64decode(text)), np.uint8)
        correct.append(np.unpackbits(bits, count=packed["documents"]).astype(bool))
    return correct


def _pack_correct(outputs: dict[str, Any]) -> dict[str, Any]:
    """Return what `correct_documents` reads: a compressed bit for each seed and test document."""
    predictions, answers = outputs["test_predictions"].load(), outputs["answers"].load()
    task = targets_of(outputs["training_labels"].load()).task
    by_seed = [with_answers(rows, answers) for _, rows in predictions.groupby("seed")]
    columns = {"accuracy": "predicted_label"}
    for column in predictions.filter(like="label_by_"):
        columns[column.removeprefix("label_by_")] = column

    def pack(rows: Any, column: str) -> str:
        correct = task.matches(rows.assign(predicted_label=rows[column]))
        return b64encode(zlib.compress(np.packbits(correct).tobytes())).decode()

    packed = {name: [pack(rows, column) for rows in by_seed] for name, column in columns.items()}
    return {"documents": len(by_seed[0]), **packed}


def _hardware(device: str) -> str:
    import torch

    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    count = torch.get_num_threads()
    threads = "1 thread" if count == 1 else f"{count} threads"
    gpu = torch.cuda.get_device_name() if device == "cuda" else "no GPU"
    return f"{threads} of {processor}, {psutil.virtual_memory().total / 2**30:.0f} GiB, {gpu}"
