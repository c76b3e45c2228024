import gc
import logging
import os
import shutil
from contextlib import chdir
from types import SimpleNamespace

# The tests run side by side, so each keeps to one thread. The libraries read this on import.
os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import pytest
from support import MINILM, SMALL_LSTM, graphtext, tickets

from graphtext.core.errors import GraphtextError
from graphtext.core.progress import show_progress
from graphtext.platform.mlflow_store import ENVIRONMENT

os.environ.update(ENVIRONMENT, GRAPHTEXT_VERBOSE="1")  # many tests read the list of stages
for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "GRAPHTEXT_MIRROR", "KEDRO_ENV"):
    os.environ.pop(variable, None)
gc.set_threshold(50_000)  # as the commands do

# A test that uses one of these runs a pipeline, a browser or a pretrained model.
SLOW_FIXTURES = {"project", "trained", "old_project", "browser", "hub", "real_corenlp"}


@pytest.hookimpl(tryfirst=True)  # before -m selects by marks
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAPHTEXT_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """MLflow takes seconds to make its tables, so projects start from a copy of these."""
    from mlflow import MlflowClient

    folder = tmp_path_factory.mktemp("store")
    with chdir(folder):
        MlflowClient(f"sqlite:///{folder}/mlflow.db").search_experiments()
    return folder / "mlflow.db"


@pytest.fixture
def project(tmp_path, monkeypatch, empty_store):
    """A new Kedro project, as the working folder, with tickets.csv in it."""
    folder = tmp_path / "project"
    graphtext("init", folder)
    (folder / "data" / "mlflow").mkdir()
    shutil.copy(empty_store, folder / "data" / "mlflow")
    tickets().to_csv(folder / "tickets.csv", index=False)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """One whole run: the real parser and vectors, all three graphs, two seeds, a messy table."""
    folder = tmp_path_factory.mktemp("trained")
    table = tickets().rename(columns={"text": "Body", "label": "Queue"})
    table.loc[0, "Queue"] = " BILLING"
    table.loc[len(table)] = ["...", "login"]
    table.loc[len(table)] = ["The courier left my parcel in the rain.", ""]
    table.insert(0, "Id", range(len(table)))
    table.to_csv(folder / "tickets.csv", index=False, sep=";")
    graphtext("init", folder)
    parameters = f"{SMALL_LSTM},seeds=2,training.epochs=60,tuning.trials=5"
    with chdir(folder):
        result = graphtext(
            "train", "--model=tensorgcn", "tickets.csv", "--out", "model", "--params", parameters
        )
    return SimpleNamespace(
        root=folder, model=folder / "model", output=result.output, parameters=parameters
    )


@pytest.fixture
def warnings_shown():
    """graphtext's own warnings. Its logger does not pass them on to pytest's."""
    show_progress()  # which adds its own handler only while there is no other
    shown, handler = [], logging.Handler(logging.WARNING)
    handler.emit = lambda record: shown.append(record.getMessage())
    logging.getLogger("graphtext").addHandler(handler)
    yield shown
    logging.getLogger("graphtext").removeHandler(handler)


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def hub():
    """Skip where Hugging Face is out of reach, except in CI, where these tests must run."""
    from transformers import AutoConfig

    try:
        AutoConfig.from_pretrained(MINILM)
    except OSError:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs {MINILM} from huggingface.co")


@pytest.fixture(scope="session")
def real_corenlp():
    """Skip where CoreNLP has not been fetched, except in CI, where these tests must run."""
    from graphtext.text.parsers.corenlp_server import find_jars

    try:
        find_jars()
    except GraphtextError:
        if os.environ.get("CI"):
            raise
        pytest.skip("needs CoreNLP: make corenlp")


@pytest.fixture(scope="session")
def encoder(hub, tmp_path_factory):
    """The first two layers of the real MiniLM, in a folder."""
    from transformers import AutoModel, AutoTokenizer

    folder = tmp_path_factory.mktemp("minilm")
    AutoModel.from_pretrained(MINILM, num_hidden_layers=2).save_pretrained(folder)
    AutoTokenizer.from_pretrained(MINILM).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny(encoder, tmp_path_factory):
    """An untrained encoder with no dropout, for tests of the machinery that need no accuracy."""
    import torch
    from transformers import AutoTokenizer, BertConfig, BertModel

    folder = tmp_path_factory.mktemp("tiny")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    still = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    torch.manual_seed(0)
    BertModel(BertConfig(num_attention_heads=2, **sizes, **still)).save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return str(folder)
