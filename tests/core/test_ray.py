"""executor=ray on a real cluster of two nodes, on loopback."""

import json
import os
import secrets
import signal
import socket
import tempfile
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
from gpu.pretend import AWAY, PretendDevice, is_away
from support import BIN, QUICK, SMALL_LSTM, graphtext, random_tokens

from graphtext.core import ray_cluster
from graphtext.core.errors import GraphtextError
from graphtext.core.executors import map_shards, running_on
from graphtext.core.ray_cluster import RayCluster, RaySettings, connected
from graphtext.platform.session.executor import chosen_executor
from graphtext.tensorgcn.graphs import rows, semantic, syntactic
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.tensorgcn.graphs.settings import WindowSettings
from graphtext.text.parsers import parsing

os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex())  # read at import
ray = pytest.importorskip("ray", reason="needs the extra `ray`")

pytestmark = pytest.mark.xdist_group("ray")


def wait_for(condition):
    deadline = time.time() + 120
    while not condition():
        assert time.time() < deadline
        time.sleep(0.2)


@pytest.fixture(scope="module")
def cluster():
    """Each node has a home and a working folder of its own, and knows nothing of a run's.

    The second declares a GPU, which Ray hands out whether or not it exists.
    """
    if not psutil.LINUX:
        pytest.skip("Ray has clusters of several nodes only on Linux")
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # never listens, so it refuses every connection
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        address, nodes = f"127.0.0.2:{port}", []  # Ray would replace 127.0.0.1 by a public address

        def start(name, *options):
            home = Path(scratch) / name
            home.mkdir()
            # Even with statistics off, the head asks cloud metadata addresses where it is, unless
            # it has this file, and reports that they are off.
            (home / "ray_bootstrap_config.yaml").write_text("{}")
            environment = os.environ | {
                "HOME": str(home),
                "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
                "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}",
                "RAY_health_check_period_ms": "500",
                "RAY_worker_niceness": "0",  # or the other tests would starve the workers
            }
            common = "--block --disable-usage-stats --num-cpus=1"
            sizes = "--object-store-memory=200000000 --min-worker-port=0 --max-worker-port=0"
            with (log := home / "log").open("w") as output:
                command = [BIN / "ray", "start", *common.split(), *sizes.split(), *options]
                node = psutil.Popen(
                    command, cwd=home, env=environment, stdout=output, stderr=output
                )
            nodes.append(node)
            wait_for(lambda: "runtime started" in log.read_text("utf-8") or node.poll() is not None)
            assert node.poll() is None, log.read_text("utf-8")

        try:
            head = (f"--port={port}", "--include-dashboard=false", f"--temp-dir={scratch}/t")
            start("head", "--head", "--node-ip-address=127.0.0.2", "--num-gpus=0", *head)
            start("second", f"--address={address}", "--node-ip-address=127.0.0.3", "--num-gpus=1")
            yield SimpleNamespace(address=address, second=nodes[1])
        finally:
            for node in nodes:
                kill(node)


def kill(node):
    with suppress(psutil.NoSuchProcess):
        for process in [node, *node.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    node.wait()


def test_a_run_equals_the_local_one_though_workers_are_killed(cluster, project, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_ROWS", 16)
    monkeypatch.setattr(parsing, "SHARD_CHARACTERS", 2500)
    monkeypatch.setattr(syntactic, "SHARD_DEPENDENCIES", 300)
    import_module("graphtext.tensorgcn.graphs.lstm")  # before the patch, which it would keep
    monkeypatch.setattr(semantic, "BATCH_TOKENS", 64)
    marks, own = project.parent / "marks", RayCluster.map
    marks.mkdir()

    def traced(name, work, shard):
        (marks / f"{name} {ray.get_runtime_context().get_node_id()}").touch()
        if name in ("rows", "parsing") and not (marks / f"killed-{name}").exists():
            (marks / f"killed-{name}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return work(shard)

    def spied(self, work, shards, on_device):
        function = getattr(work, "func", work)
        is_private = function.__name__.startswith("_")
        name = function.__module__.rpartition(".")[2] if is_private else function.__name__
        return own(self, partial(traced, name, work), shards, on_device)

    monkeypatch.setattr(RayCluster, "map", spied)
    settings = f"{SMALL_LSTM},seeds=2,training.epochs=9,refit_on_all=false,reuse=false,device=cpu"
    settings += ",tuning.trials=2"
    for executor in ("local", f"ray,ray.address={cluster.address}"):
        graphtext(
            "train",
            "--model=tensorgcn",
            "tickets.csv",
            "-o",
            "out",
            "--params",
            f"{settings},executor={executor}",
        )

    for name in ("dependencies", "sequential_graph", "syntactic_graph", "semantic_graph", "fits"):
        local, remote = project.glob(f"data/*/{name}/*/manifest.json")
        assert json.loads(local.read_bytes()) == json.loads(remote.read_bytes()), name
    work, nodes = zip(*(mark.name.split() for mark in marks.glob("* *")), strict=True)
    assert set(work) == {"parsing", "rows", "syntactic", "semantic", "validate", "fit"}
    assert len(set(nodes)) == len(list(marks.glob("killed-*"))) == 2
    assert not ray.is_initialized()


@pytest.mark.slow
def test_few_results_wait_at_once_and_failures_name_their_fix(cluster, monkeypatch):
    taken = []

    def refuse(_):
        raise GraphtextError("No such model.")

    with connected(RaySettings(cluster.address), gpu=False) as joined, running_on(joined):
        results = map_shards(abs, (taken.append(n) or -n for n in range(30)))
        assert (next(results), len(taken)) == (0, 4)
        assert list(results) == list(range(1, 30))
        with pytest.raises(GraphtextError, match=r"^On a Ray worker: No such model\.$"):
            list(map_shards(refuse, [0]))
        with pytest.raises(GraphtextError, match=r"No module named 'support'.*every node"):
            list(map_shards(random_tokens, [0]))
        monkeypatch.setattr(ray_cluster, "MAX_RETRIES", 0)
        with pytest.raises(GraphtextError, match="gave up on a shard"):
            list(map_shards(os._exit, [1]))
        monkeypatch.setattr(ray_cluster, "_source_checksums", dict)
        with pytest.raises(GraphtextError, match="Its graphtext differs"):
            list(map_shards(abs, [0]))


@pytest.mark.slow
def test_a_head_with_no_gpu_sends_work_to_a_workers_and_frees_it(cluster):
    asked = torch.device("cuda:1")

    def where(_):
        return os.getpid(), len(ray.get_gpu_ids()), str(asked)

    settings = {"executor": "ray", "ray": RaySettings(cluster.address), "device": "auto"}
    with chosen_executor(SimpleNamespace(**settings)):
        first, second = map_shards(where, range(2), on_device=True)
        assert first[0] != second[0]
        assert first[1:] == second[1:] == (1, "cuda" if torch.cuda.is_available() else "cpu")
        assert [gpus for _, gpus, _ in map_shards(where, [0])] == [0]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a head with no GPU")
def test_cuda_on_a_head_with_no_gpu_is_left_to_the_workers(cluster, project):
    settings = f"{QUICK},executor=ray,ray.address={cluster.address},device=cuda:1"
    result = graphtext(
        "train", "--model=tensorgcn", "tickets.csv", "-o", "o", "--params", settings, succeeds=False
    )
    # The run gets as far as the worker, whose GPU is only declared.
    assert "On a Ray worker: device=cuda was asked for" in " ".join(result.output.split())


def test_work_moves_to_the_device_of_the_process_that_runs_it(monkeypatch):
    from graphtext.core import portable

    lstm, offset, device = torch.nn.LSTM(2, 3), torch.ones(3), torch.device("cuda:1")
    names, x = [], torch.rand(4, 2)
    work = portable.PortableWork(lambda x: lstm(x.to(device))[0] + offset, "cuda")
    monkeypatch.setattr(portable, "resolve_device", lambda name: names.append(name) or AWAY)
    expected = lstm(x)[0] + offset
    with PretendDevice():
        found = work(x)
        assert (names, is_away(found)) == (["cuda"], True)
    assert torch.equal(found, expected)


@pytest.mark.slow
def test_a_graph_survives_the_loss_of_a_whole_node(cluster, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_ROWS", 4)
    tokens = random_tokens(np.random.default_rng(0), words=200, documents=300)
    local, collected, map_on_ray = sequential_graph(tokens, WindowSettings(5)), [], RayCluster.map

    def map_and_kill(*arguments):
        for result in map_on_ray(*arguments):
            collected.append(result)
            if len(collected) == 10:
                kill(cluster.second)
            yield result

    monkeypatch.setattr(RayCluster, "map", map_and_kill)
    with connected(RaySettings(cluster.address), gpu=False) as joined, running_on(joined):
        remote = sequential_graph(tokens, WindowSettings(5))
        wait_for(lambda: sum(node["Alive"] for node in ray.nodes()) == 1)
        with pytest.raises(GraphtextError, match="device=cpu"), connected(RaySettings(), gpu=True):
            pass
    assert len(collected) == 50
    assert local.nnz > 0 == (local != remote).nnz


def test_no_cluster_is_a_quick_message(project, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in ("null", f"127.0.0.1:{deaf.getsockname()[1]}"):
            settings = f"{QUICK},executor=ray,ray.address={address}"
            output = graphtext(
                "train",
                "--model=tensorgcn",
                "tickets.csv",
                "-o",
                "o",
                "--params",
                settings,
                succeeds=False,
            )
            assert "ray start --head" in output.output
