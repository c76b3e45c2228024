import os
import subprocess
import sys

import pytest
from support import ROOT

SCRIPT = """
import multiprocessing, torch
from support import tickets
from graphtext import GraphTextClassifier

def train():
    table = tickets(60)
    quick = {"tensor.vector_weight": 0, "tuning.trials": 0, "training.epochs": 5}
    model = GraphTextClassifier(model="tensorgcn", graphs="sequential", device="cpu", params=quick)
    probabilities = model.fit(table["text"], table["label"]).predict_proba(table["text"])
    total = torch.ones(1_000_000).exp().sum()  # large enough for torch to use its threads
    return probabilities.tolist(), float(total), torch.get_num_threads()

torch.set_num_threads(2)
first = train()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(train).get(timeout=240) == first
assert train() == first
assert first[-1] == 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
@pytest.mark.slow
def test_a_child_forked_after_a_fit_trains_the_same_model():
    path = os.pathsep.join([str(ROOT / "src"), str(ROOT / "tests")])
    threads = {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    environment = {**os.environ, **threads, "PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True, timeout=600)


@pytest.mark.slow
def test_the_kernels_keep_to_omp_num_threads():
    script = (
        "import numba, torch; from graphtext.tensorgcn.sparse import multiply;"
        "matrix = torch.sparse_csr_tensor(*torch.tensor([[0, 2], [0, 1]]).int(), [1., 1.]);"
        "multiply(matrix, torch.ones(2, 2));"
        "assert torch.get_num_threads() == numba.get_num_threads() == 1"
    )
    threads = {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2"}
    environment = {**os.environ, **threads, "PYTHONPATH": str(ROOT / "src")}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=600)
