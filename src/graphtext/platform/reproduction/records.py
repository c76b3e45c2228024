"""The finished runs that a page of results is written from, as one JSON file."""

import platform
from pathlib import Path
from typing import Any

import psutil
from packaging.version import Version

from ...core.errors import GraphtextError
from ...core.files import atomic, read_json, write_json
from ...core.version import __version__

FORMAT, FORMAT_VERSION = "graphtext-results", 1

Records = dict[str, dict[str, Any]]  # by each run's description


def read_records(file: Path) -> Records:
    if not file.exists():
        return {}
    try:
        content = read_json(file)
        ours, newer = content["format"] == FORMAT, content["format_version"] > FORMAT_VERSION
    except (ValueError, LookupError, TypeError):
        ours = False
    if not ours:
        raise GraphtextError(
            f"{file} is not a record of runs, so it is kept. Choose another --out."
        )
    if newer:
        raise GraphtextError(f"{file} is from a newer graphtext. Upgrade graphtext.")
    return dict(content["runs"])


def write_records(file: Path, records: Records) -> None:
    runs = dict(sorted(records.items()))
    with atomic(file) as partial:
        write_json(partial, {"format": FORMAT, "format_version": FORMAT_VERSION, "runs": runs})


def record_of(metrics: dict[str, Any], seconds: float, more_params: str) -> dict[str, Any]:
    """`seconds` counts every stage, also those that an earlier run computed."""
    graph = metrics["graph"] or {"documents": 0, "words": 0, "mean_length": 0, "edges": {}}
    return {
        "accuracy": [round(seed["accuracy"], 6) for seed in metrics["seeds"]],
        "baseline": round(metrics["baseline"]["accuracy"], 6),
        **{name: graph[name] for name in ("documents", "words")},
        "mean_length": round(graph["mean_length"], 2),
        **{f"{name}_edges": edges for name, edges in graph["edges"].items()},
        "tuned": (metrics.get("tuning") or {}).get("chosen"),
        "seconds": round(seconds),
        "more_params": more_params,
        "hardware": _hardware(metrics["device"]),
        "graphtext": __version__,
    }


def predates(record: dict[str, Any], version: str | None) -> bool:
    return version is not None and Version(record["graphtext"]) < Version(version)


def _hardware(device: str) -> str:
    import torch

    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    threads, memory = torch.get_num_threads(), psutil.virtual_memory().total / 2**30
    gpu = torch.cuda.get_device_name() if device == "cuda" else "no GPU"
    return f"{threads} thread{'s' * (threads > 1)} of {processor}, {memory:.0f} GiB, {gpu}"
