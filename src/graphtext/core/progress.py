"""Progress of long work: a bar on a terminal, an occasional line anywhere else."""

import logging
import os
import sys
import time
from contextlib import AbstractContextManager

from tqdm import tqdm

from .printing import printable_lines

log = logging.getLogger(__name__)

VERBOSE_VARIABLE = "GRAPHTEXT_VERBOSE"  # the environment variable that --verbose sets
SECONDS_BETWEEN_LINES = 10.0
LONG_STAGE_SECONDS = 3.0
BAR_TO_A_LIMIT = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}, at most {remaining} left{postfix}]"


def show_progress() -> None:
    """Print graphtext's messages on standard error. Those at DEBUG need --verbose."""
    logger = logging.getLogger("graphtext")
    is_verbose = os.environ.get(VERBOSE_VARIABLE, "").lower() not in ("", "0", "false", "no")
    logger.setLevel(logging.DEBUG if is_verbose else logging.INFO)
    logger.propagate = False
    if not logger.handlers:
        logger.addHandler(_StandardError())


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + printable_lines(record.getMessage()), file=sys.stderr)


class StageProgress(AbstractContextManager["StageProgress"]):
    """Shows the stage that is running: in one line on a terminal, or as a list if verbose."""

    def __init__(self, total: int) -> None:
        self._total, self._started = total, 0
        is_shown = sys.stderr.isatty() and log.getEffectiveLevel() == logging.INFO
        self._line = tqdm(bar_format="{desc}", leave=False, disable=not is_shown)

    def start(self, name: str, note: str = "") -> None:
        self._started += 1
        title = f"[{self._started}/{self._total}] {name}"
        self._line.set_description_str(title)
        log.debug("%s", f"{title}: {note}" if note else title)

    def finish(self, name: str, seconds: float) -> None:
        if seconds >= LONG_STAGE_SECONDS:
            log.info("  %s took %.0f s", name, seconds)

    def __exit__(self, *error: object) -> None:
        self._line.close()


class Progress(AbstractContextManager["Progress"]):
    """Counts `unit`s towards `total`. Silent unless the `graphtext` logger shows INFO.

    Work that `may_stop` early has `total` only as a limit, so its time left is worded as one.
    """

    def __init__(
        self, description: str, total: int | None, unit: str, done: int = 0, may_stop: bool = False
    ) -> None:
        self._description, self._total, self._unit = description, total, unit
        self._bound = "at most " if may_stop else ""
        self._done = self._done_before = done
        self._started = self._last_line = time.monotonic()
        self._bar = None
        if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
            title = f"  {description}"
            self._bar = tqdm(None, title, total, False, unit=f" {unit}", initial=done, delay=0.5)
            self._bar.bar_format = BAR_TO_A_LIMIT if may_stop else None

    def advance(self, steps: int = 1, status: str = "") -> None:
        self._done += steps
        if self._bar is not None:
            self._bar.set_postfix_str(status, refresh=False)
            self._bar.update(steps)
        elif time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self.report(status)

    def report(self, status: str = "") -> None:
        """Print a line now."""
        self._last_line = time.monotonic()
        parts = [f"{self._done:,} {self._unit}", status]
        if self._total is not None:
            pace = (self._last_line - self._started) / max(1, self._done - self._done_before)
            left = tqdm.format_interval(pace * (self._total - self._done))
            count = f"{self._done:,} of {self._total:,} {self._unit}"
            parts = [count, status, f"{self._bound}{left} left"]
        log.info("  %s: %s", self._description, ", ".join(filter(None, parts)))

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()
