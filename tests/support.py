"""Small corpora and models that the tests make for themselves."""

import json
import os
import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import requests
from click.testing import CliRunner
from scipy.sparse import csr_array

from graphtext.cli import cli
from graphtext.shipping import trial
from graphtext.tensorgcn.graphs.settings import TensorSettings
from graphtext.tensorgcn.graphs.tensor import build_tensor
from graphtext.tensorgcn.graphs.word_graph import as_word_graph
from graphtext.tensorgcn.settings import ModelSettings
from graphtext.text.vocabulary import Tokens

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
STANZA_TINY = SHARED / "parsers" / "stanza-tiny"
BIN = Path(sys.executable).parent

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="needs the corpora in ../shared, which are not part of the project"
)

# No parser, vectors, LSTM or tuning, and few epochs.
QUICK = "graphs=sequential,tensor.vector_weight=0,tuning.trials=0,training.epochs=40"
SMALL_LSTM = "lstm.hidden=16,lstm.epochs=2"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

TOPICS = {
    "billing": ("invoice refund payment charge receipt price", "doubled overdue unpaid costly"),
    "delivery": ("parcel courier package driver shipment truck", "late lost delayed damaged"),
    "login": ("password account username code session token", "locked expired invalid blocked"),
}
FRAMES = (
    "My {0} is {1} and the {2} looks {3}.",
    "Why was the {0} {1}? Please check my {2} {4}.",
    "The {0} seems {1}, so I need a new {2} {4}.",
    "I can't accept a {1} {0} {4}.",
)
TIMES = ("today", "again", "this week", "right now", "before Monday", "as usual")


def tickets(count=150, seed=0):
    """Distinct support tickets of three classes, with `text` and `label`."""
    choose, rows = random.Random(seed).choice, {}
    while len(rows) < count:
        label = list(TOPICS)[len(rows) % 3]
        things, states = (words.split() for words in TOPICS[label])
        parts = (choose(things), choose(states), choose(things), choose(states), choose(TIMES))
        rows.setdefault(choose(FRAMES).format(*parts), label)
    return pd.DataFrame({"text": list(rows), "label": list(rows.values())})


def _every_ticket(frames, topics):
    rows = [
        (frame.format(thing, state), label)
        for label, (things, states) in topics.items()
        for frame, thing, state in product(frames, things.split(), states.split())
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


GERMAN = _every_ticket(
    ("Warum ist das Ding mit Größe und {0} schon wieder {1}?", "Ich glaube, die {0} ist {1}."),
    {
        "Rechnung": ("Überweisung Gebühr Mahnung Quittung", "überhöht doppelt fällig"),
        "Lieferung": ("Päckchen Sendung Zustellung Straße", "verspätet beschädigt verloren"),
    },
)
CHINESE = _every_ticket(
    ("为什么我的{0}又{1}了？", "请帮我查一下，{0}好像{1}了。"),
    {
        "账单": ("发票 账单 退款 费用 收据", "算错 重复 多收"),
        "物流": ("包裹 快递 货物 司机 订单", "迟到 丢失 损坏"),
    },
)


def conllu(text):
    """One sentence, in which each word hangs from the one before it."""
    words = enumerate(text.split(), 1)
    return "".join(f"{n}\t{word}\t_\t_\t_\t_\t{n - 1}\tdep\t_\t_\n" for n, word in words) + "\n"


def random_tokens(random, words=12, documents=14, longest=30):
    """Documents of skewed words, the first one empty and the second a single word."""
    lengths = np.concatenate([[0, 1], random.integers(0, longest, documents - 2)])
    odds = 1 / np.arange(1, words + 1)
    ids = random.choice(words, lengths.sum(), p=odds / odds.sum()).astype(np.int32)
    names = [f"w{word:03}" for word in range(words)]
    return Tokens(names, ids, np.append(0, lengths.cumsum()), np.arange(documents), "unicode")


def documents_of(tokens):
    return [part.tolist() for part in np.split(tokens.ids, tokens.offsets[1:-1])]


def random_tensor(random, layout, graphs=3, extras=False):
    """`extras` are word vectors and word pairs."""
    tokens = random_tokens(random)
    size = len(tokens.words)
    edges = {
        f"graph{g}": as_word_graph(
            "random",
            csr_array(random.random((size, size)) * (random.random((size, size)) < 0.2)),
            tokens.words,
        )
        for g in range(graphs)
    }
    settings = TensorSettings(layout, None, 1.5 * extras, 0.7 * extras)
    return tokens, build_tensor(tokens, edges, settings, random.normal(size=(size, 5)))


def model_settings(**changes):
    settings = ModelSettings(
        exchange=True,
        shared_weights=False,
        merge=None,
        last_activation=False,
        hidden=7,
        dropout=0.3,
        hidden_dropout=0.0,
    )
    return replace(settings, **changes)


def graphtext(*arguments, succeeds=True):
    """Run a command in this process. A failure must be a message, never an exception."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code == 0) == succeeds, result.output
    return result


def start(program, *arguments, folder, **environment):
    """Start `kedro`, `graphtext` or `mlflow` as a real process."""
    return subprocess.Popen(
        [BIN / program, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@contextmanager
def serving(program, *arguments, folder, ready="", **environment):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    process = start(program, *arguments, "--port", port, folder=folder, **environment)
    address, deadline = f"http://127.0.0.1:{port}", time.time() + 180
    try:
        while True:
            assert process.poll() is None, process.stdout.read()
            assert time.time() < deadline
            try:
                requests.get(f"{address}/{ready}", timeout=60)
                break
            except requests.ConnectionError:
                time.sleep(0.5)
        yield address
    finally:
        if process.poll() is None:
            for member in (*psutil.Process(process.pid).children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):  # a launcher ends with its child
                    member.kill()
        process.communicate()


def finish(process):
    output = process.communicate(timeout=600)[0]
    return process.returncode, output


def stages(output):
    """Return the names of the stages that a run computed, and of those that it reused."""
    lines = [line.split("] ", 1)[1] for line in output.splitlines() if line.startswith("[")]
    reused = {line.split(":")[0] for line in lines if ": reused" in line}
    return {line for line in lines if ":" not in line}, reused


def mlflow_runs(root, nested=False):
    """Return a client of the store under `root`, and its runs, the newest first.

    The runs of single seeds and trials are left out, unless `nested`.
    """
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{root}/data/mlflow/mlflow.db")
    experiment = client.get_experiment_by_name("graphtext")
    runs = client.search_runs([experiment.experiment_id])
    return client, [run for run in runs if nested or "mlflow.parentRunId" not in run.data.tags]


def run_isolated(program, folder, *modules):
    """Run `program` with `folder` on its path, where only `modules` can be imported."""
    prefix = f"import runpy, sys; runpy.run_path({trial.__file__!a})['restrict_imports']"
    command = [sys.executable, "-c", f"{prefix}(*sys.argv[1:])\n{program}", folder, *modules]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
