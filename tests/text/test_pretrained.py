"""The encoder is the one that was named, or loading stops. The Hub is a mock on loopback."""

import json
import shutil
import threading
import time
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, hf_hub_download
from safetensors.numpy import load_file, save_file
from support import ROOT

from graphtext import GraphtextError
from graphtext.text.encoders.pretrained import PretrainedEncoder

NAME = "someone/encoder"
MODULES = [("Transformer", ""), ("Pooling", "1_Pooling")]
FILES = {
    "config.json": {},
    "modules.json": [{"type": f"sentence_transformers.models.{m}", "path": p} for m, p in MODULES],
    "1_Pooling/config.json": {"pooling_mode_cls_token": True},
    "sentence_bert_config.json": {"max_seq_length": 9},
    "config_sentence_transformers.json": {"prompts": {"q": "ask: "}, "default_prompt_name": "q"},
}


@pytest.fixture
def mock_hub(tmp_path, monkeypatch):
    """It serves FILES, apart from those in `statuses`. The cache starts empty."""
    statuses = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.partition("/resolve/")[2].partition("/")[2]
            status = statuses.get(name, 200 if name in FILES else 404)
            body = json.dumps(FILES.get(name)).encode()
            self.send_response(status)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            if status == 404:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", lambda _: None)  # between its retries

    def stop():
        server.shutdown()
        server.server_close()

    yield SimpleNamespace(statuses=statuses, stop=stop)
    stop()


def settings():
    found = PretrainedEncoder(NAME).sentence_settings
    return found.modes, found.prompt, found.max_length


@pytest.mark.parametrize("file", list(FILES)[1:])
@pytest.mark.parametrize("status", [403, 503])
def test_a_failed_download_is_not_an_absent_file(mock_hub, file, status):
    mock_hub.statuses[file] = status
    with pytest.raises(GraphtextError, match=f"{file} is not in the cache.* answers {status}"):
        settings()
    mock_hub.statuses.clear()
    assert settings() == (("cls",), "ask: ", 9)


@pytest.mark.parametrize(
    ("absent", "expected"),
    [
        ("modules.json", (("mean",), "", None)),
        ("config_sentence_transformers.json", (("cls",), "", 9)),
    ],
)
def test_a_404_is_an_absent_file_and_is_remembered_offline(mock_hub, absent, expected):
    mock_hub.statuses[absent] = 404
    assert settings() == expected
    mock_hub.stop()
    assert settings() == expected


def test_a_cache_with_only_the_network_is_not_enough_offline(mock_hub):
    hf_hub_download(NAME, "config.json")
    mock_hub.stop()
    with pytest.raises(GraphtextError, match=r"modules\.json is not in the cache.* be reached"):
        settings()


def with_weights(change):
    folder = Path(shutil.copytree(ROOT / "tests/fixtures/model-v2-blend/encoder", "mine"))
    file = folder / "model.safetensors"
    save_file(change(load_file(file)), file, {"format": "pt"})
    return PretrainedEncoder("mine")


QUERY = "encoder.layer.0.attention.self.query.bias"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda w: {f"other.{k}": v for k, v in w.items()}, r"\d\d missing"),
        (lambda w: {k: v for k, v in w.items() if k != QUERY}, f"1 missing, such as {QUERY}"),
        (lambda w: w | {QUERY: w[QUERY][:3]}, f"1 of another shape, such as {QUERY}"),
        (lambda w: w | {QUERY.replace("0", "7"): w[QUERY]}, "1 left over"),
    ],
)
def test_weights_that_do_not_fit_are_refused(change, message):
    with pytest.raises(GraphtextError, match=message):
        with_weights(change).load()


def test_a_checkpoint_may_lack_the_pooler_and_hold_a_head():
    def pretraining(weights):
        kept = {f"bert.{k}": v for k, v in weights.items() if not k.startswith("pooler")}
        return kept | {"cls.predictions.bias": weights[QUERY].copy()}

    encoder = with_weights(pretraining)
    first, second = (encoder.load().state_dict() for _ in range(2))
    assert all(first[name].equal(second[name]) for name in first)


def test_a_folder_without_its_vocabulary_is_refused():
    encoder = with_weights(dict)
    Path("mine/tokenizer.json").unlink()
    with pytest.raises(GraphtextError, match="cannot be loaded"):
        encoder.tokenizer()
