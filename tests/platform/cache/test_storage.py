from concurrent.futures import ThreadPoolExecutor
from pathlib import PureWindowsPath

import pytest

from graphtext.core.errors import GraphtextError
from graphtext.core.files import write_json
from graphtext.platform.cache.storage import Storage
from graphtext.platform.datasets import JsonDataset


@pytest.fixture
def storage(tmp_path):
    return Storage(tmp_path / "data")


def test_a_dataset_on_a_windows_drive_keeps_its_root(monkeypatch):
    monkeypatch.setattr("graphtext.platform.cache.versions.Path", PureWindowsPath)
    assert JsonDataset(filepath="C:/mine/data/metrics").location == r"C:\mine\data\metrics"


def test_a_stage_has_one_owner_at_a_time_and_leaves_no_lock(storage):
    def compete(_):
        owned = 0
        for _ in range(40):
            with storage.scratch("key", resume=True) as folder:
                if folder is not None:
                    folder.mkdir(parents=True)  # fails beside a second owner
                    owned += 1
        return owned

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(compete, range(4))) > 0
    assert not list(storage.data.glob("running/*.lock"))


def test_a_failed_stage_keeps_its_checkpoints_and_its_rival_gets_none(storage):
    def fail():
        with storage.scratch("key", resume=True) as folder:
            folder.mkdir(parents=True)
            with storage.scratch("key", resume=False) as rival:
                assert rival is None
            with pytest.raises(GraphtextError, match="A run is using"):
                storage.prune(1)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    with storage.scratch("key", resume=True) as folder:
        assert folder.is_dir()
    assert not folder.exists()


def test_only_the_note_of_an_ended_run_is_abandoned(storage):
    with storage.running() as ended:
        ended.write_text("ended")
    with storage.running() as going:
        going.write_text("going")
        assert list(storage.abandoned()) == ["ended"]
        assert list(storage.abandoned()) == []


def test_pruning_forgets_only_the_stages_whose_local_outputs_it_removed(storage):
    version = storage.data / "04_feature/graph/v1"
    version.mkdir(parents=True)
    (version / "manifest.json").touch()
    storage.ledger.mkdir()
    entries = {
        "local": {"graph": "v1"},
        "remote": {"on_s3": "v1"},
        "both": {"graph": "v1", "on_s3": "v1"},
    }
    for name, versions in entries.items():
        write_json(storage.ledger / f"{name}.json", {"versions": versions})
    for keep, left in ((1, set(entries)), (0, {"remote"})):
        storage.prune(keep)
        assert {entry.stem for entry in storage.ledger.iterdir()} == left
