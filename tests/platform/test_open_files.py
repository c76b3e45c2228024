"""Windows cannot move or remove an open file. Linux can, so these tests watch for it."""

import os
import shutil
import stat
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support import QUICK, ROOT, graphtext

from graphtext import load
from graphtext.classifier.folder import save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

watchers = []


def open_files():
    """Yield the files that this process has open or mapped."""
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            if stat.S_ISREG(link.stat().st_mode):  # rmtree itself holds folders open
                yield str(link.readlink())
    for line in Path("/proc/self/maps").read_text("utf-8").splitlines():
        yield from line.split(maxsplit=5)[5:]


def audit(event, arguments):
    if not watchers or event not in ("os.rename", "os.remove", "os.rmdir"):
        return
    half = len(arguments) // 2  # the paths come first, then descriptors of their base folders
    for name, folder in zip(arguments[:half], arguments[half:], strict=True):
        path = Path(f"/proc/self/fd/{folder}" if folder >= 0 else "", os.fsdecode(name))
        path = path.parent.resolve() / path.name
        if path.match(".graphtext-*.lock"):  # it is removed while open, but never on Windows
            continue
        inside = (file for file in open_files() if f"{file}/".startswith(f"{path}/"))
        watchers[-1].extend(f"{event}: {file}" for file in set(inside))


@pytest.fixture(scope="module", autouse=True)
def hooked():
    sys.addaudithook(audit)


@contextmanager
def watching():
    """Yield a list of the open files that are moved, replaced or removed in the block."""
    watchers.append([])
    try:
        yield watchers[-1]
    finally:
        watchers.pop()


@pytest.mark.parametrize("held", ["open", "mapped", "closed"])
@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.unlink(),
        lambda file: file.rename("moved"),
        lambda file: Path("other").replace(file),
        lambda file: file.parent.rename("moved"),
        lambda file: shutil.rmtree(file.parent),
    ],
    ids=["removed", "renamed", "replaced", "folder renamed", "folder removed"],
)
def test_the_guard_sees_each_way_to_lose_an_open_file(change, held):
    import torch

    file = Path("a folder/file")
    file.parent.mkdir()
    file.write_bytes(b"content")
    Path("other").touch()
    with file.open("rb") as handle:
        # Unlike the mmap module, torch keeps no descriptor beside its map.
        view = torch.from_file(str(file), size=1, dtype=torch.uint8) if held == "mapped" else None
        if held != "open":
            handle.close()
        with watching() as faults:
            change(file)
    del view
    assert bool(faults) == (held != "closed")


def test_training_predicting_and_pruning_leave_open_files_alone(project):
    shutil.rmtree(project / "data/mlflow")
    with watching() as faults:
        for window in (2, 20):
            parameters = f"{QUICK},sequential.window={window},refit_on_all=false"
            graphtext(
                "train",
                "--model=tensorgcn",
                "tickets.csv",
                "--out",
                "model",
                "--params",
                parameters,
            )
            graphtext("predict", "model", "tickets.csv", "-o", "labelled.csv")
        graphtext("storage", "--prune", "--keep", 0)
    assert faults == []
    assert not list(project.glob("data/0[2-8]_*/*/*"))


@pytest.mark.parametrize("name", ["model-v2-tuned", "model-v1-contexting", "model-v2-blend"])
def test_a_loaded_model_can_replace_its_own_folder(name):
    model = load(shutil.copytree(ROOT / "tests/fixtures" / name, "model"))
    with watching() as faults:
        save(model, "model")
    assert faults == []
