"""Several writers and readers of one model's folder, or of one file."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Event

import pytest
from support import ROOT

from graphtext import load
from graphtext.classifier import folder
from graphtext.core.outputs import output_file

SAVED = ROOT / "tests/fixtures/model-v2-tuned"
WRITER = """
import dataclasses, sys
from graphtext.classifier.folder import load, save
model = dataclasses.replace(load(sys.argv[1]), labels=list(sys.argv[2]))
print(flush=True)
sys.stdin.read()
for _ in range(40):
    save(model, "model")
"""


@pytest.fixture
def model():
    model = replace(load(SAVED), labels=list("abc"))
    folder.save(model, "model")
    return model


@pytest.mark.slow
def test_processes_take_turns_and_a_reader_gets_a_whole_model(model):
    Path("model/notes.txt").write_text("mine")
    files = set(Path("model").iterdir())
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, SAVED, labels], **pipes)
        for labels in ("abc", "xyz")
    ]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor() as pool:
        ends = [pool.submit(writer.communicate) for writer in writers]
        while not all(end.done() for end in ends):
            assert "".join(load("model").labels) in ("abc", "xyz")
    assert [end.result()[1] for end in ends] == [b"", b""]
    assert set(Path("model").iterdir()) == files
    assert list(Path().iterdir()) == [Path("model")]


def test_a_model_that_is_replaced_after_its_checksums_passed_is_read_again(model, monkeypatch):
    verify, others = folder.verify, [replace(model, labels=list("xyz"), temperature=7.0)]

    def verify_and_lose(*arguments):
        verify(*arguments)
        while others:
            folder.save(others.pop(), "model")

    monkeypatch.setattr(folder, "verify", verify_and_lose)
    read = load("model")
    assert (read.labels, read.temperature) == (list("xyz"), 7.0)


def test_a_reader_waits_while_the_folder_is_between_two_models(model, monkeypatch):
    rename, read_model, has_failed, readers = Path.rename, folder.read_model, Event(), []

    def read_and_tell(*arguments):
        try:
            return read_model(*arguments)
        finally:
            has_failed.set()

    def rename_and_read(path, target):
        rename(path, target)
        if path.name == "model":
            readers.append(pool.submit(load, "model"))
            has_failed.wait()

    monkeypatch.setattr(folder, "read_model", read_and_tell)
    monkeypatch.setattr(Path, "rename", rename_and_read)
    with ThreadPoolExecutor() as pool:
        folder.save(replace(model, labels=list("xyz")), "model")
    assert readers[0].result().labels == list("xyz")


def test_two_writers_of_one_file_never_mix():
    target = Path("out.txt")
    with output_file(target) as first:
        first.write_text("first")
        with output_file(target) as second:
            second.write_text("second")
        assert target.read_text() == "second"
    assert (target.read_text(), list(Path().iterdir())) == ("first", [target])
