import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import graphtext, tickets

from graphtext.core.temporary import TemporaryFolder, clear_abandoned_folders

UNPACK_AND_WAIT = """
import pathlib, sys
from graphtext.corpus.formats.archives import decompressed
with decompressed(pathlib.Path("texts.csv.gz"), []) as file:
    print(file, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def test_any_command_clears_the_texts_of_a_killed_run_and_none_of_a_living_one(scratch):
    tickets().to_csv("plain.csv", index=False)
    Path("texts.csv.gz").write_bytes(gzip.compress(Path("plain.csv").read_bytes()))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", UNPACK_AND_WAIT], **pipes) as run:
        unpacked = Path(run.stdout.readline().strip())
        graphtext("inspect", "plain.csv")
        assert unpacked.is_relative_to(scratch)
        assert unpacked.exists()
        run.kill()
    assert unpacked.exists()
    graphtext("inspect", "plain.csv")
    assert not list(scratch.iterdir())


def test_folders_of_one_process_do_not_clear_each_other(scratch):
    kept = TemporaryFolder()
    with TemporaryFolder() as first, TemporaryFolder() as second:
        assert all(folder.is_dir() for folder in (kept.path, first, second))
    del kept
    assert not list(scratch.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_link_or_a_folder_of_another_kind_is_left_alone(scratch, tmp_path):
    theirs = [tmp_path / "elsewhere" / "files", scratch / "graphtext-notes" / "files"]
    for folder in theirs:
        folder.mkdir(parents=True)
    (scratch / "graphtext-temporary-link").symlink_to(theirs[0].parent)
    clear_abandoned_folders()
    assert all(folder.is_dir() for folder in theirs)
