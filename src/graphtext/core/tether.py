"""Child processes that end when their caller does, even if the caller is killed.

A killed process cannot stop its children. So this file also runs as a script between the two,
`python tether.py CALLER_PID COMMAND...`, which starts the command and watches the caller.

It watches a given process id, and not its own parent. On Windows, `python.exe` and `java.exe` may
be launchers that start the real program as a child, and an orphan keeps its dead parent's id.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def tethered(command: list[str]) -> list[str]:
    """Return a command line that runs `command`, and kills it when this process ends."""
    return [sys.executable, "-P", __file__, str(os.getpid()), *command]


def on_exit_of(pid: int, action: Callable[[], object]) -> None:
    """Call `action` in a background thread once the process `pid` has ended."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        action()

    threading.Thread(target=watch, daemon=True).start()


def kill_tree(root: subprocess.Popen[bytes]) -> None:
    """Kill a process and its descendants. On Windows, `terminate` would leave them running."""
    with suppress(psutil.NoSuchProcess):
        is_running = root.poll() is None
        descendants = psutil.Process(root.pid).children(recursive=True) if is_running else []
        for process in reversed(descendants):  # children first, so that parents can reap them
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                process.kill()
                process.wait(5)
    root.kill()
    root.wait()


def _run(caller: int, command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    child = subprocess.Popen(command)
    try:
        on_exit_of(caller, lambda: kill_tree(child))
        return child.wait()
    finally:
        kill_tree(child)


if __name__ == "__main__":
    sys.exit(_run(int(sys.argv[1]), sys.argv[2:]))
