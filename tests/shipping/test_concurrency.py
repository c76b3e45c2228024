"""Many requests at once. These go by the order of events and by counted work, not by the clock."""

import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from threading import Event

import httpx2
import pytest
import uvicorn
from support import ROOT, tickets

from graphtext import load
from graphtext.shipping import connections, lanes
from graphtext.shipping.server import create_app

FIXTURES = ROOT / "tests/fixtures"
SAVED = FIXTURES / "model-v2-tuned"
PATIENCE = 60  # seconds, after which a test has hung
HALF_SENT = b"POST /predict HTTP/1.1\r\nContent-Length: 99\r\nExpect: 100-continue\r\n\r\n{"
LONG = "slow " + " ".join(f"parcel{n}" for n in range(1500))


class Watched:
    """Records a model's batches. Until `go` is set, it holds any that has the word "slow"."""

    def __init__(self, monkeypatch, folder=SAVED):
        self.model, self.batches = load(folder, device="cpu"), []
        self.is_held, self.go = Event(), Event()
        self.app = create_app(self.model)
        features = type(self.model).features

        def watch(model, texts):
            self.batches.append(texts)
            if any("slow" in text for text in texts):
                self.is_held.set()
                assert self.go.wait(PATIENCE)
            assert "poison" not in texts
            return features(model, texts)

        monkeypatch.setattr(type(self.model), "features", watch)

    async def held(self):
        assert await asyncio.to_thread(self.is_held.wait, PATIENCE)

    @asynccontextmanager
    async def serving(self):
        """Yield a client of a real server on loopback."""
        config = uvicorn.Config(self.app, http=connections.BoundedHeaders, log_config=None)
        self.server = uvicorn.Server(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address = listener.getsockname()
            running = asyncio.create_task(self.server.serve([listener]))
            url = f"http://127.0.0.1:{self.address[1]}"
            try:
                async with (
                    asyncio.timeout(PATIENCE),
                    httpx2.AsyncClient(base_url=url, trust_env=False, timeout=None) as client,
                ):
                    yield client
            finally:
                self.go.set()
                self.server.should_exit = True
                await running

    async def until_in_progress(self, count):
        while len(self.server.server_state.tasks) != count:
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    "name",
    [
        "model-v2-tuned",
        pytest.param("model-v2-blend", marks=pytest.mark.slow),
        pytest.param("model-v1-contexting", marks=pytest.mark.slow),
    ],
)
def test_batched_answers_are_those_of_one_request_at_a_time(monkeypatch, name):
    monkeypatch.setattr(lanes, "MIN_TURN_SIZE", 4000)
    watched = Watched(monkeypatch, FIXTURES / name)
    options = [{}, {"top_k": 2}, {"min_confidence": 0.9, "probabilities": True}]
    bodies = [{"texts": [text], **options[n % 3]} for n, text in enumerate(tickets(18)["text"])]
    expected = [watched.model.predict_table(**body).to_dict("records") for body in bodies]
    bad = [{"texts": ["poison"], "top_k": 2}, {"texts": ["parcel"], "reject_unknown": True}]

    async def scenario():
        async with watched.serving() as client:
            first = asyncio.create_task(client.post("/predict", json={"texts": ["slow"]}))
            await watched.held()
            watched.batches.clear()
            answers = asyncio.gather(*(client.post("/predict", json=b) for b in bodies + bad))
            await watched.until_in_progress(1 + len(bodies + bad))
            watched.go.set()
            await first
            return await answers

    *answers, poisoned, impossible = asyncio.run(scenario())
    assert (poisoned.status_code, impossible.status_code) == (500, 422)
    for answer, (row,) in zip(answers, expected, strict=True):
        assert answer.json()["predictions"] == [pytest.approx(row, abs=1e-5)]
    assert sum(len(batch) >= 4 for batch in watched.batches) == len(options)


@pytest.mark.parametrize(
    ("name", "route", "body"),
    [
        ("model-v2-tuned", "/predict", {"texts": [LONG] * 100}),
        pytest.param("model-v2-blend", "/explain", {"text": LONG}, marks=pytest.mark.slow),
    ],
    ids=["predict", "explain"],
)
def test_small_requests_pass_a_large_one_which_stops_when_its_client_leaves(
    monkeypatch, name, route, body
):
    watched = Watched(monkeypatch, FIXTURES / name)

    async def scenario():
        async with watched.serving() as client:
            large = asyncio.create_task(client.post(route, json=body))
            await watched.held()
            assert (await client.get("/health")).is_success
            assert (await client.post("/predict", json={"texts": ["parcel " * 200]})).is_success
            assert (await client.post("/explain", json={"text": "late parcel"})).is_success
            assert not large.done()
            large.cancel()
            await watched.until_in_progress(0)
            watched.batches.clear()
            watched.go.set()
            for _ in range(2):  # in the same lane, so they follow whatever is left of it
                assert (await client.post("/predict", json={"texts": ["a " * 9000]})).is_success

    asyncio.run(scenario())
    assert watched.batches == [["a " * 9000]] * 2


def test_a_lane_works_in_slices_and_lets_a_small_job_pass_without_starving_a_large_one():
    done = []

    def work(items):
        done.append(items)
        return items

    async def scenario():
        lane = lanes.Lane(1000)

        async def chatter():
            while True:
                await lane.map(lambda items: work(items), ["small"], [100])

        large = lane.map(work, list(range(30)), [400] * 30)
        large, *_ = map(asyncio.create_task, (large, *(chatter() for _ in range(30))))
        assert await asyncio.wait_for(large, PATIENCE) == list(range(30))

    asyncio.run(scenario())
    assert done[0] == ["small"]
    assert max(map(len, done)) <= 2


def test_large_requests_are_turned_away_while_others_hold_the_memory(monkeypatch):
    watched, body = Watched(monkeypatch), {"texts": [LONG] * 30}
    monkeypatch.setattr(connections, "MAX_HELD_BYTES", 1.5 * len(json.dumps(body)))

    async def scenario():
        async with watched.serving() as client:
            first = asyncio.create_task(client.post("/predict", json=body))
            await watched.held()
            refused = await client.post("/predict", json=body)
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            assert (await client.post("/predict", json={"texts": ["parcel"]})).is_success
            watched.go.set()
            assert (await first).is_success
            assert (await client.post("/predict", json=body)).is_success

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("sent", "reply"),
    [(HALF_SENT, b"408"), (b"GET /health HTTP/1.1\r\nX: " + b"a" * 2**16, b"headers are too")],
    ids=["body", "headers"],
)
def test_a_request_that_never_ends_is_refused(monkeypatch, sent, reply):
    monkeypatch.setattr(connections, "TRANSFER_SECONDS", 0.01)
    watched = Watched(monkeypatch)

    async def scenario():
        async with watched.serving():
            reader, writer = await asyncio.open_connection(*watched.address)
            writer.write(sent)
            assert reply in await reader.read()
            writer.close()

    asyncio.run(scenario())


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_sigterm_does_not_wait_for_a_half_sent_body():
    program = (
        "from graphtext.shipping import server; server.STOPPING_SECONDS = 0.1; "
        "from graphtext.cli import cli; cli()"
    )
    command = [sys.executable, "-c", program, "serve", SAVED, "--port", "0"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
            client.sendall(HALF_SENT)
            assert b"100 Continue" in client.recv(1000)
            server.send_signal(signal.SIGTERM)
            assert "Traceback" not in server.communicate(timeout=PATIENCE)[0]
            assert b"408" not in client.recv(1000)  # so it did not wait for the body's time limit
    finally:
        server.kill()
