"""A launcher, such as a venv's python.exe on Windows, runs the real program as its child."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from graphtext.core.tether import kill_tree, tethered

LAUNCHER = [sys.executable, "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"]
SLEEPER = "import os, time; print(os.getpid(), flush=True); time.sleep(300)"
PROGRAM = [*LAUNCHER, sys.executable, "-c", SLEEPER]
CALLERS = {
    "a tethered program": f"""
import subprocess
from graphtext.core.tether import tethered
subprocess.run([*{LAUNCHER}, *tethered({PROGRAM})])
""",
    "a worker": """
import os, time
from graphtext.core.executors import map_in_processes
def work(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(300)
list(map_in_processes(work, [0], 2))
""",
}


def assert_ends(process):
    deadline = time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                process.kill()
                pytest.fail("It was left running.")
            time.sleep(0.05)


@pytest.mark.parametrize("script", CALLERS.values(), ids=CALLERS)
def test_it_ends_when_its_caller_is_killed(script):
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as caller:
        program = psutil.Process(int(caller.stdout.readline()))
        caller.kill()
        assert_ends(program)  # before the caller is reaped


def test_a_program_behind_a_launcher_runs_to_its_end():
    program = [sys.executable, "-c", "import sys, time; time.sleep(1); sys.exit(7)"]
    assert subprocess.run([*LAUNCHER, *tethered(program)]).returncode == 7


def test_stopping_a_launcher_stops_what_it_started():
    with subprocess.Popen([*LAUNCHER, *tethered(PROGRAM)], stdout=subprocess.PIPE) as launcher:
        program = psutil.Process(int(launcher.stdout.readline()))
        kill_tree(launcher)
    assert_ends(program)
