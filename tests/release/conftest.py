import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import ROOT, TOPICS, tickets

RELEASES = ("f7e02c1", "3f5de92")


@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in RELEASES],
)
def release(request, tmp_path_factory):
    """A released commit's files."""
    try:
        command = ["git", "archive", request.param, "src", "conf"]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs git, and commit {request.param} in this checkout's history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def made(release, encoder, tmp_path_factory):
    """The project that the release made and trained in, and its account of it."""
    root = tmp_path_factory.mktemp("released-project")
    shutil.copy(Path(__file__).with_name("own_parts.py"), root)
    tickets(60).to_csv(root / "tickets.csv", index=False)
    vectors = [
        f"{word} {topic} {number} 1\n"
        for topic, words in enumerate(TOPICS.values())
        for number, word in enumerate(" ".join(words).split())
    ]
    (root / "vectors.txt").write_text("".join(vectors), encoding="utf-8")
    process = subprocess.run(
        [sys.executable, Path(__file__).with_name("use_release.py"), encoder],
        cwd=root,
        env={**os.environ, "PYTHONPATH": str(release / "src"), "NUMBA_OPT": "0"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    account = SimpleNamespace(root=root, **json.loads((root / "account.json").read_bytes()))
    assert Path(account.code).is_relative_to(release)
    return account


@pytest.fixture
def old_project(made, monkeypatch):
    """That project, as the working folder."""
    monkeypatch.chdir(made.root)
    monkeypatch.syspath_prepend(made.root)  # afterwards, it also undoes what MLflow adds
    return made
