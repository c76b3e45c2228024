"""Time and peak memory, of a call in this process or of a whole `graphtext train`."""

import json
import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

SAMPLE_SECONDS = 0.25
CHECKOUT = Path(__file__).resolve().parents[1]
GRAPHTEXT = (sys.executable, "-c", "from graphtext.cli import cli; cli()")


@dataclass
class Cost:
    seconds: float = 0.0
    peak: int = 0  # bytes
    cpu_seconds: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:.4g} s, {self.peak / 1e9:.2f} GB"


@dataclass(frozen=True)
class Run:
    cost: Cost
    stages: dict[str, float]  # the seconds of each stage that it computed
    metrics: dict[str, Any]


@contextmanager
def watching(process: psutil.Process) -> Iterator[Cost]:
    """Measure the block's time, and the peak resident memory of a process with its children."""
    cost, stop = Cost(), threading.Event()

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            cost.peak = max(cost.peak, sum(member.memory_info().rss for member in family))

    def watch() -> None:
        while not stop.wait(SAMPLE_SECONDS):
            sample()

    thread, started = threading.Thread(target=watch), time.perf_counter()
    thread.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - started
        stop.set()
        thread.join()
        sample()


def call(work: Callable[[], Any], repeats: int) -> tuple[Any, Cost]:
    """Return the result, the median time, and the peak memory of this whole process."""
    costs = []
    for _ in range(repeats):
        with watching(psutil.Process()) as cost:
            result = work()
        costs.append(cost)
    return result, Cost(statistics.median(c.seconds for c in costs), max(c.peak for c in costs))


def train(home: Path, corpus: str, *options: str) -> Run:
    """Time `graphtext train`, with its data in `home` and its model in home/model."""
    home.mkdir(parents=True, exist_ok=True)
    ledger, log = home / "data" / "ledger", home / "log.txt"
    earlier = set(ledger.glob("*.json"))
    command = [*GRAPHTEXT, "train", corpus, "--out", "model", "--params", "device=cpu", *options]
    sources = os.pathsep.join(filter(None, (str(CHECKOUT / "src"), os.environ.get("PYTHONPATH"))))
    environment = {
        **os.environ,
        "GRAPHTEXT_HOME": str(home),
        "PYTHONPATH": sources,
    }
    with log.open("w") as output:
        process = psutil.Popen(command, cwd=home, env=environment, stdout=output, stderr=output)
        with watching(process) as cost:
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"graphtext train {corpus} failed:\n{log.read_text()[-2000:]}")
    cost.peak = max(cost.peak, usage.ru_maxrss * (1024 if psutil.LINUX else 1))
    cost.cpu_seconds = usage.ru_utime + usage.ru_stime
    entries = (json.loads(file.read_bytes()) for file in set(ledger.glob("*.json")) - earlier)
    stages = {entry["stage"]: entry["seconds"] for entry in entries}
    return Run(cost, stages, json.loads((home / "model" / "metrics.json").read_bytes()))
