import io
import logging
import sys

import pytest

from graphtext.core import progress
from graphtext.core.progress import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("may_stop", [False, True])
@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
def test_the_time_left_is_a_limit_only_for_work_that_may_stop(monkeypatch, stream, may_stop):
    shown, log = stream(), logging.Logger("progress", logging.INFO)
    log.addHandler(logging.StreamHandler(shown))
    monkeypatch.setattr(sys, "stderr", shown)
    monkeypatch.setattr(progress, "log", log)
    with Progress("Seed 0", 1000, "epochs", may_stop=may_stop) as counter:
        counter.advance(8, "loss 0.5")
        counter._bar.refresh() if shown.isatty() else counter.report("loss 0.5")
    assert "loss 0.5" in shown.getvalue()
    assert ("at most" in shown.getvalue()) == may_stop
