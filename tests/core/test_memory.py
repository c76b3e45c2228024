import subprocess
import sys

import numpy as np
import psutil
import pytest
from support import QUICK, SMALL_LSTM, graphtext, random_tokens, stages

from graphtext.core import memory
from graphtext.core.errors import GraphtextError
from graphtext.core.memory import free_memory, require_memory
from graphtext.platform.session.train import run_pipeline
from graphtext.tensorgcn.graphs import rows, semantic, sequential
from graphtext.tensorgcn.graphs.settings import SemanticSettings, WindowSettings


def test_the_message_names_the_fewest_settings_that_make_room(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 3e9)
    require_memory("It", {"lower a": 2e9, "lower b": 1e9})
    with pytest.raises(
        GraphtextError, match=r"7\.5 GB .* 3\.0 GB is free.* lower b \(6\.0 GB\)\. "
    ):
        require_memory("It", {"lower a": 1e9, "lower b": 6e9, "lower c": 5e8})
    with pytest.raises(GraphtextError, match=r"lower b .*, and lower a \(4\.0 GB\)\. "):
        require_memory("It", {"lower a": 4e9, "lower b": 6e9, "lower c": 5e8})


def test_a_container_or_the_user_can_set_a_lower_limit(tmp_path, monkeypatch):
    used = psutil.Process().memory_info().rss
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / "limit"])
    (tmp_path / "limit").write_text("max\n")
    assert free_memory() > 4e8
    (tmp_path / "limit").write_text(f"{used + 3 * 10**8}\n")
    assert free_memory() == pytest.approx(3e8, abs=3e7)
    monkeypatch.setenv("GRAPHTEXT_MEMORY_GB", str(used / 1e9 + 0.1))
    assert free_memory() == pytest.approx(1e8, abs=3e7)
    monkeypatch.setenv("GRAPHTEXT_MEMORY_GB", "8 gigs")
    with pytest.raises(GraphtextError, match="Write 8 for 8 GB"):
        free_memory()


@pytest.mark.parametrize("graph", ["sequential", "semantic"])
def test_a_graphs_size_is_estimated_from_a_few_rows(graph, monkeypatch):
    import torch

    tokens = random_tokens(np.random.default_rng(0), words=3000, documents=2000, longest=60)
    vectors, asked = torch.randn(3000, 3, generator=torch.manual_seed(0)), []
    monkeypatch.setattr(rows, "free_memory", lambda: 0)
    monkeypatch.setattr(rows, "require_memory", lambda _, parts: asked.extend(parts.values()))
    if graph == "sequential":
        built, copies = sequential.sequential_graph(tokens, WindowSettings(10)), 1
    else:
        settings = SemanticSettings("ratio", 0.3, 32)
        built, copies = semantic.semantic_graph(tokens, vectors.__getitem__, settings), 2
    assert asked == [pytest.approx(built.nnz * 8 * copies, rel=0.1)]


@pytest.mark.parametrize(
    ("free", "settings", "stage", "advice"),
    [
        (1e3, QUICK, "build_sequential_graph", "lower sequential.window"),
        (1e3, "graphs=syntactic", "parse", "graphs=sequential+semantic"),
        (2e7, f"{SMALL_LSTM},graphs=semantic,vectors=null", "train_lstm", "lstm.hidden"),
        (5e6, f"{QUICK},model.hidden=4096", "train", "lower model.hidden"),
    ],
)
def test_a_stage_that_cannot_fit_stops_at_once(project, monkeypatch, free, settings, stage, advice):
    # This stage comes first and checks its memory too. Once it has run, it is reused.
    run_pipeline("tensorgcn", {"corpus": "tickets.csv"}, to_nodes=["review_labels"])
    usage = psutil.virtual_memory()._replace(available=free)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: usage)
    command = ("train", "--model=tensorgcn", "tickets.csv", "--out", "out", "--params", settings)
    output = graphtext(*command, succeeds=False).output
    assert advice in output.splitlines()[-1]
    assert {stage, f"draft_{stage}"} & stages("\n".join(output.splitlines()[-2:]))[0]


TRAINING = """
import numpy as np, psutil, torch
from support import model_settings, random_tokens
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.tensorgcn.graphs.settings import TensorSettings, WindowSettings
from graphtext.tensorgcn.graphs.tensor import build_tensor
from graphtext.tensorgcn.graphs.word_graph import as_word_graph
from graphtext.tensorgcn.footprint import tensorgcn_footprint
from graphtext.tensorgcn.settings import TrainingSettings
from graphtext.models.targets import Targets
from graphtext.tensorgcn.train import Trainer

tokens = random_tokens(np.random.default_rng(0), words=20000, documents=3000, longest=80)
graph = as_word_graph("", sequential_graph(tokens, WindowSettings(20)), tokens.words)
tensor = build_tensor(tokens, dict.fromkeys("abc", graph), TensorSettings("words", 100))
targets = Targets(list("abcd"), np.arange(3000) % 4, np.arange(2700), np.arange(2700, 3000))
training = TrainingSettings("squared_hinge", "nesterov", None, False, (1,), 2, 0, 6, 6)
for hidden in (2, 96):  # the first loads the libraries
    before, model = psutil.Process().memory_info().rss, model_settings(hidden=hidden)
    Trainer(tensor, targets, model, training, torch.device("cpu")).fit(0)
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print((1024 * int(peak) - before) / sum(tensorgcn_footprint(tensor, model, 4).values()))
"""


@pytest.mark.skipif(not psutil.LINUX, reason="reads the peak from /proc")
@pytest.mark.slow
def test_the_estimate_for_training_is_near_what_it_takes(request):
    folder = request.config.rootpath / "tests"
    ratio = subprocess.check_output([sys.executable, "-c", TRAINING], cwd=folder)
    assert 0.6 < float(ratio) < 1.5, ratio
