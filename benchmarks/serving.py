"""Load-test `graphtext serve` on loopback.

For each model this gives the requests a second, with one text a request. Then it sends heavy
requests, and gives the longest wait of `/health` and of a small request during each.

The client writes HTTP straight to sockets, because it shares the cores with the server.
"""

import argparse
import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import graphtext

BIN = Path(sys.executable).parent
SERVE = [sys.executable, "-c", "from graphtext.cli import cli; cli()", "serve"]
STARTING_SECONDS = 600
PROBE_PAUSE_SECONDS = 0.02


@contextmanager
def running(command: list[Any], **variables: str) -> Iterator[tuple[psutil.Process, int]]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    variables |= {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    server = psutil.Popen(
        [*command, "--port", str(port)],
        env={**os.environ, "MLFLOW_DISABLE_TELEMETRY": "true", **variables},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        deadline = time.monotonic() + STARTING_SECONDS
        while not asyncio.run(is_up(port)):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{command} did not start.")
            time.sleep(0.2)
        yield server, port
    finally:
        if server.poll() is None:
            for process in (*server.children(recursive=True), server):
                process.kill()


def request(route: str, body: Any = None) -> bytes:
    """Return the bytes of a request: a GET, or with a `body` a POST."""
    content = b"" if body is None else json.dumps(body, ensure_ascii=False).encode()
    head = f"{'POST' if content else 'GET'} {route} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    return head.encode() + content


class Client:
    def __init__(self, port: int) -> None:
        self.port = port

    async def __aenter__(self) -> "Client":
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        return self

    async def __aexit__(self, *error: object) -> None:
        self.writer.transport.abort()

    async def send(self, message: bytes) -> tuple[float, int, bytes]:
        """Return the seconds, the status and the body of the answer."""
        started = time.perf_counter()
        self.writer.write(message)
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.partition(b"content-length:")[2].split()[0])
        content = await self.reader.readexactly(length)
        return time.perf_counter() - started, int(head.split()[1]), content


async def is_up(port: int) -> bool:
    with suppress(ConnectionError):
        async with Client(port) as client:
            return (await client.send(request("/health")))[1] == 200
    return False


def cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(p.cpu_times()[:2]) for p in (server, *server.children(recursive=True)))


async def throughput(
    server: psutil.Process, port: int, cases: list[tuple[bytes, str]], clients: int, seconds: float
) -> str:
    """Send the requests of `cases` in a circle, and check each answer against its label."""
    pending, answers = cycle(cases), []

    async def ask(until: float) -> None:
        async with Client(port) as client:
            while time.perf_counter() < until:
                message, label = next(pending)
                answers.append((*await client.send(message), label))

    async with Client(port) as first:
        for message, _ in cases[:20]:
            await first.send(message)
    used, started = cpu_seconds(server), time.perf_counter()
    await asyncio.gather(*(ask(started + seconds) for _ in range(clients)))
    wall, used = time.perf_counter() - started, cpu_seconds(server) - used
    failed = sum(
        status != 200 or json.loads(content)["predictions"][0]["predicted_label"] != label
        for _, status, content, label in answers
    )
    slowest = np.quantile([answer[0] for answer in answers], 0.99)
    return (
        f"{len(answers) / wall:.0f} requests a second, 99th percentile {1000 * slowest:.1f} ms, "
        f"{1000 * used / len(answers):.2f} ms of the server's CPU a request, "
        f"{failed} of {len(answers):,} failed or wrong"
    )


def heavy_requests(texts: list[str]) -> Iterator[tuple[str, bytes, int]]:
    """Yield each heavy request's name and bytes, and how many clients send it at once."""
    prose = " ".join(texts).encode("ascii", "ignore").decode()
    prose *= 1 + 250_000 // len(prose)
    chinese = "".join(map(chr, np.random.default_rng(0).integers(0x4E00, 0x9FA5, 250_000)))
    for name, body in {
        "100,000 combining marks": {"texts": ["a" + "\u0301\u0316" * 50_000]},
        "2,700,000 ligatures": {"texts": ["\ufdfa" * 2_700_000]},
        "ligatures up to the limit": {"texts": ["\ufdfa" * 13_800] * 33},
        "550,000 unknown keys": {"texts": [], **dict.fromkeys(range(550_000), 0)},
        "10 Chinese texts at the limit": {"texts": [chinese] * 10},
        "100 long texts": {"texts": [prose[:20_000]] * 100},
        "1,000 texts with probabilities": {"texts": texts[:1000], "probabilities": True},
    }.items():
        yield name, request("/predict", body), 1
    yield "explain 20,000 characters", request("/explain", {"text": prose[:20_000]}), 1
    yield "32 requests of 8 MB", request("/predict", {"texts": [prose[:250_000]] * 32}), 32


async def waits(
    server: psutil.Process, port: int, heavy: bytes, clients: int, small: bytes, seconds: float
) -> str:
    """Probe the server until the `heavy` requests are answered, or their clients give up."""
    memory = [server.memory_info().rss]

    async def send_heavy() -> str:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), Client(port) as client:
                return f"status {(await client.send(heavy))[1]}"
        return "left"

    async def probe(message: bytes) -> float:
        longest = 0.0
        async with Client(port) as client:
            while not (longest and outcomes.done()):
                wait, status, _ = await client.send(message)
                longest = max(longest, wait if status == 200 else np.inf)
                memory.append(server.memory_info().rss)
                await asyncio.sleep(PROBE_PAUSE_SECONDS)
        return longest

    started, outcomes = time.perf_counter(), asyncio.gather(*(send_heavy() for _ in range(clients)))
    health, prediction = await asyncio.gather(probe(request("/health")), probe(small))
    ends = ", ".join(f"{count} {end}" for end, count in Counter(await outcomes).items())
    return (
        f"/health waits {1000 * health:.0f} ms and a small request {1000 * prediction:.0f} ms; "
        f"{ends} by {time.perf_counter() - started:.1f} s; {max(memory) / 1e6:.0f} MB"
    )


def measure(model: Path, texts: list[str], options: argparse.Namespace) -> Iterator[str]:
    labels = graphtext.load(model).predict(texts)
    pairs, load = list(zip(texts, labels, strict=True)), (options.clients, options.seconds)
    cases = [(request("/predict", {"texts": [text]}), label) for text, label in pairs]
    if options.baseline:
        with running([*SERVE, model], PYTHONPATH=str(options.baseline)) as server:
            yield f"baseline: {asyncio.run(throughput(*server, cases, *load))}"
    with running([*SERVE, model]) as server:
        yield f"graphtext: {asyncio.run(throughput(*server, cases, *load))}"
        for name, heavy, clients in heavy_requests(texts) if options.patience else ():
            found = asyncio.run(waits(*server, heavy, clients, cases[0][0], options.patience))
            yield f"  {name}: {found}"
    if options.mlflow:
        from graphtext.platform.serving import export_model

        cases = [
            (request("/invocations", {"dataframe_records": [{"text": text}]}), label)
            for text, label in pairs
        ]
        command = [BIN / "mlflow", "models", "serve", "--env-manager", "local", "-m"]
        with export_model(model) as logged, running([*command, logged]) as server:
            yield f"mlflow: {asyncio.run(throughput(*server, cases, *load))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="single-label models")
    parser.add_argument("texts", type=Path, help="a text on each line; 1,000 are used")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=4, help="of load on each server")
    parser.add_argument(
        "--patience", type=float, default=3, help="seconds until a heavy client leaves; 0 for none"
    )
    parser.add_argument("--baseline", type=Path, help="the src folder of a release to compare with")
    parser.add_argument("--mlflow", action="store_true", help="also test `mlflow models serve`")
    options = parser.parse_args()
    texts = options.texts.read_text("utf-8").splitlines()[:1000]
    for model in options.models:
        print(model.name, flush=True)
        for line in measure(model, texts, options):
            print(line, flush=True)


if __name__ == "__main__":
    main()
