"""Run a command for only as long as its caller lives: `python tether.py CALLER_PID COMMAND...`.

A caller that is killed cannot stop its own children.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def tethered(command: list[str]) -> list[str]:
    return [sys.executable, "-I", __file__, str(os.getpid()), *command]


def _run(caller: int, command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    child = subprocess.Popen(command)
    try:
        while os.getppid() == caller:
            with suppress(subprocess.TimeoutExpired):
                return child.wait(0.5)
        return 1
    finally:
        child.kill()
        child.wait()


if __name__ == "__main__":
    sys.exit(_run(int(sys.argv[1]), sys.argv[2:]))
