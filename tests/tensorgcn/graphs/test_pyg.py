"""The tensor as PyTorch Geometric's HeteroData."""

import json
import os
from dataclasses import replace

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array
from support import BIN, ROOT, random_tensor

from graphtext.core.errors import GraphtextError
from graphtext.core.records import load_record, save_record
from graphtext.tensorgcn.graphs.settings import TensorSettings
from graphtext.tensorgcn.graphs.tensor import GraphTensor, pack_graphs
from graphtext.tensorgcn.graphs.word_graph import WordGraph

# The graph's 14 documents are every other row. Only a test row has the class "new".
SPLITS = ["train"] * 6 + ["validation"] * 2 + ["unlabelled"] * 2 + ["test"] * 4
LABELS = ["b", "a", "NA"] * 2 + ["a", "b", "", "", "b", "NA", "new", ""]
ANSWERS = pd.DataFrame({"split": np.repeat(SPLITS, 2), "label": np.repeat(LABELS, 2)})
KNOWN = [2, 1, 0, 2, 1, 0, 1, 2, -1, -1]


@pytest.fixture
def tensor(tmp_path):
    random = np.random.default_rng(0)
    tokens, plain = random_tensor(random, "words", graphs=2)
    tokens = replace(tokens, rows=2 * tokens.rows)
    graphs = {name: WordGraph(tokens.words, graph) for name, graph in plain.graphs.items()}
    vectors = random.normal(size=(len(tokens.words), 5))
    packed, _ = pack_graphs(tokens, graphs, TensorSettings("words", None, 1), vectors, ANSWERS)
    save_record(packed, tmp_path, "tensor")
    return load_record(GraphTensor, tmp_path, "tensor")


def test_each_block_is_an_edge_type_with_its_weights(tensor):
    data = tensor.to_pyg()
    blocks = {("word", name, "word"): graph for name, graph in tensor.graphs.items()}
    blocks["document", "contains", "word"] = tensor.documents
    blocks["word", "rev_contains", "document"] = tensor.documents.T
    assert data.validate()
    assert data.edge_types == list(blocks)
    for kind, block in blocks.items():
        entries = (data[kind].edge_weight.numpy(), tuple(data[kind].edge_index.numpy()))
        assert_array_equal(coo_array(entries, block.shape).toarray(), block.toarray())
    assert data["word"].words == [f"w{word:03}" for word in range(12)]
    assert_array_equal(data["word"].x, tensor.features)
    data["document", "word"].edge_weight.zero_()
    assert tensor.documents.data.all()


def test_test_labels_come_only_from_the_answers(tensor):
    data = tensor.to_pyg()
    document = data["document"]
    assert data.classes == ["NA", "a", "b"]
    assert document.row_id.tolist() == list(range(0, 28, 2))
    assert document.y.tolist() == [*KNOWN, -1, -1, -1, -1]
    for mask, split in {"train": "train", "val": "validation", "test": "test"}.items():
        assert document[f"{mask}_mask"].tolist() == [name == split for name in SPLITS]
    assert tensor.to_pyg(ANSWERS)["document"].y.tolist() == [*KNOWN, 2, 0, -1, -1]


@pytest.mark.parametrize(
    "answers",
    [ANSWERS[:20], ANSWERS[::-1], ANSWERS[["label"]], ANSWERS.assign(split="train"), "answers"],
)
def test_another_table_is_refused(tensor, answers):
    with pytest.raises(GraphtextError, match="from the run that made the tensor"):
        tensor.to_pyg(answers)


def test_a_tensor_stored_without_words_and_labels_gives_its_edges(tensor, tmp_path, warnings_shown):
    file = tmp_path / "tensor.json"
    fields = json.loads(file.read_bytes())
    file.write_text(json.dumps({k: fields[k] for k in fields.keys() - {"words", "rows", "labels"}}))
    old = load_record(GraphTensor, tmp_path, "tensor")
    assert old.to_pyg().num_edges == tensor.to_pyg().num_edges
    assert ["kedro run" in warning for warning in warnings_shown] == [True]
    with pytest.raises(GraphtextError, match="holds no labels"):
        old.to_pyg(ANSWERS)


def test_a_tuned_run_stores_its_labels(trained):
    def stored(name):
        file = min(trained.root.glob(f"data/*/{name}/**/record.json"))
        return load_record(GraphTensor, file.parent, "record").to_pyg()

    scored, refit = stored("tensor"), stored("all_rows.tensor")
    assert len(scored.classes) == 3
    assert len(scored.edge_types) == 5
    assert not scored["document"].test_mask.any()
    assert scored["document"].train_mask.sum() < refit["document"].train_mask.sum()


@pytest.mark.slow
def test_the_notebook_trains_a_stock_model(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "notebooks" / "train_a_pyg_model.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    printed = "".join(output.get("text", "") for output in notebook.cells[-1].outputs)
    assert float(printed.partition("Test accuracy:")[2]) >= 0.9
