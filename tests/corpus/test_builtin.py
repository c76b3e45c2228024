import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT, SHARED, needs_shared

from graphtext.core.errors import GraphtextError
from graphtext.corpus.sources import Download, open_corpus
from graphtext.corpus.table import ReadOptions
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.corpus_dataset import CorpusDataset
from graphtext.tensorgcn.graphs.sequential import sequential_graph
from graphtext.text.vocabulary import tokenize

FILES = {
    "/data/toy.txt": b"0\ttrain\ta\n1\ttrain\tb\n2\ttest\ta\n",
    "/data/corpus/toy.txt": b"caf\xe9 one\r\ntwo \x85 parts\r\nthree\r\n",
}


@pytest.fixture
def mirror(monkeypatch):
    state = SimpleNamespace(fault=None, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            body = FILES[self.path]
            self.send_response(404 if state.fault == "missing" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"cut": body[:9], "wrong": body[::-1]}.get(state.fault, body))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("GRAPHTEXT_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        yield state
        server.shutdown()


def open_toy(folder):
    index, texts = (hashlib.sha256(body).hexdigest() for body in FILES.values())
    source = Download("unused", "data/toy.txt", index, "data/corpus/toy.txt", texts, "latin-1")
    return open_corpus("Toy", None, ReadOptions(), {"toy": source}, folder)


def test_a_corpus_downloads_once_and_again_if_damaged(mirror, tmp_path):
    rows = open_toy(tmp_path).rows
    assert rows["split"].tolist() == ["train", "train", "test"]
    assert rows["text"][0] == "café one"
    open_toy(tmp_path)
    assert mirror.requests == 2
    (tmp_path / "data/toy.txt").write_text("damaged")
    assert open_toy(tmp_path).rows.equals(rows)


@pytest.mark.parametrize(
    ("fault", "cause"), [("cut", "failed"), ("missing", "404"), ("wrong", "checksum")]
)
def test_a_bad_download_leaves_nothing_and_can_be_retried(mirror, tmp_path, fault, cause):
    mirror.fault = fault
    with pytest.raises(GraphtextError, match=rf"{cause}.*GRAPHTEXT_MIRROR"):
        open_toy(tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    mirror.fault = None
    assert len(open_toy(tmp_path).rows) == 3


@pytest.mark.parametrize("as_url", [False, True])
def test_the_mirror_may_be_a_folder(tmp_path, monkeypatch, as_url):
    folder = tmp_path / "mirror"
    monkeypatch.setenv("GRAPHTEXT_MIRROR", folder.as_uri() if as_url else str(folder))
    with pytest.raises(GraphtextError, match=r"failed.*GRAPHTEXT_MIRROR"):
        open_toy(tmp_path / "downloads")
    (folder / "data/corpus").mkdir(parents=True)
    for name, body in FILES.items():
        (folder / name.lstrip("/")).write_bytes(body)
    assert len(open_toy(tmp_path / "downloads").rows) == 3


def built_in(name, folder):
    loader = ConfigLoader(ROOT / "conf", "base", {"corpus": name})
    entry = {**loader["catalog"]["corpus"], "path": folder}
    del entry["type"]
    return CorpusDataset(**entry).load().rows, loader.parameters


def test_pydocs_has_nine_packages(tmp_path):
    rows, _ = built_in("pydocs", tmp_path)
    assert rows["label"].nunique() == 9
    assert 1200 < len(rows) < 1800


@needs_shared
@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("mr", (10_662, 3_554, 18_764, 20.39, 1_504_598)),
        ("r8", (7_674, 2_189, 7_688, 65.72, 2_841_760)),
        ("r52", (9_100, 2_568, 8_892, 69.82, 3_574_162)),
        ("ohsumed", (7_400, 4_043, 14_157, 135.82, 6_867_490)),
        ("20ng", (18_846, 7_532, 42_757, 221.26, 22_413_246)),
    ],
)
@pytest.mark.slow
def test_benchmarks_give_the_published_counts(name, published, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHTEXT_MIRROR", str(SHARED / "benchmarks"))
    rows, parameters = built_in(name, tmp_path)
    tokens = tokenize(rows["text"].tolist(), np.arange(len(rows)), parameters.tokens)
    assert published == (
        len(tokens),
        (rows["split"] == "test").sum(),
        len(tokens.words),
        round(len(tokens.ids) / len(tokens), 2),
        sequential_graph(tokens, parameters.sequential).nnz,
    )
