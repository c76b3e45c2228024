"""Running `graphtext train` for the page, in a process of its own."""

import asyncio
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..labelling.spelling import NO_ENCODER
from .store import LabelStore

PROGRAM = (sys.executable, "-P", "-c", "from graphtext.cli import cli; cli()")
FLAG_NAMES = {"label_files": "labels", "keep_labels": "keep-label"}


class Training:
    """`options` are those of `graphtext label`, which are passed on.

    Attributes:
        lines: What the last run has printed.
        state: "", "running", "done" or "failed".
    """

    def __init__(self, store: LabelStore, files: list[str], options: Mapping[str, Any]) -> None:
        self._store, self._files, self._options = store, files, options
        self.folder = store.file.with_name(f"{store.file.stem.removesuffix('.labels')}-model")
        self.lines: list[str] = []
        self.state = ""

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def arguments(self) -> list[str]:
        store, options = self._store, dict(self._options)
        if (options.get("encoder") or "").lower() == NO_ENCODER:
            options |= {"encoder": None, "model": "linear"}
        elif store.classes_file.exists() and store.classes:
            options["classes"] = str(store.classes_file)
        if store.entries or store.renames:
            options["label_files"] = [*options.get("label_files", ()), str(store.file)]
        flags = [flag for name, value in options.items() for flag in _flags(name, value)]
        return ["train", *flags, f"--out={self.folder}", "--", *self._files]

    async def run(self) -> None:
        if self.state == "running":
            return
        self.state, self.lines = "running", []
        pipes: dict[str, Any] = {
            "stdout": asyncio.subprocess.PIPE,
            "stderr": asyncio.subprocess.STDOUT,
        }
        process = await asyncio.create_subprocess_exec(*PROGRAM, *self.arguments(), **pipes)
        try:
            assert process.stdout is not None
            async for line in process.stdout:
                self.lines.append(line.decode(errors="replace").rstrip())
            await process.wait()
        finally:
            self.state = "done" if process.returncode == 0 else "failed"
            with suppress(ProcessLookupError):
                process.terminate()


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = FLAG_NAMES.get(name, name.replace("_", "-"))
    if isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
    elif value:
        yield from (f"--{flag}={one}" for one in ([value] if isinstance(value, str) else value))
