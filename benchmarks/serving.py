"""Load-test `graphtext serve` and `mlflow models serve` on loopback, with one text a request."""

import argparse
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil

import graphtext
from graphtext.platform.serving import export_model

BIN = Path(sys.executable).parent
STARTING_SECONDS = 600


@contextmanager
def running(command: list[str]) -> Iterator[tuple[psutil.Process, int]]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    server = psutil.Popen(
        [BIN / command[0], *command[1:], "--port", str(port)],
        env={**os.environ, "PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        deadline = time.monotonic() + STARTING_SECONDS
        while not is_up(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"`{' '.join(command)}` did not start.")
            time.sleep(0.5)
        yield server, port
    finally:
        if server.poll() is None:
            for process in (*server.children(recursive=True), server):
                process.kill()


def is_up(port: int) -> bool:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False


def ask(port: int, route: str, bodies: list[str]) -> list[tuple[float, str | None]]:
    """Send requests in turn on one connection. Return the seconds and the label of each."""
    answers = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for body in bodies:
            started = time.perf_counter()
            connection.request("POST", route, body.encode(), {"Content-Type": "application/json"})
            reply = connection.getresponse()
            content, seconds = reply.read(), time.perf_counter() - started
            rows = json.loads(content)["predictions"] if reply.status == 200 else [{}]
            answers.append((seconds, rows[0].get("predicted_label")))
    return answers


def cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(p.cpu_times()[:2]) for p in (server, *server.children(recursive=True)))


def measure(command: list[str], route: str, bodies: list[str], labels: list, clients: int) -> str:
    with running(command) as (server, port), ThreadPoolExecutor(clients) as pool:
        ask(port, route, bodies[:20])
        used, started = cpu_seconds(server), time.perf_counter()
        shares = pool.map(lambda at: ask(port, route, bodies[at::clients]), range(clients))
        seconds, found = zip(*(answer for share in shares for answer in share), strict=True)
        wall, used = time.perf_counter() - started, cpu_seconds(server) - used
    expected = [label for at in range(clients) for label in labels[at::clients]]
    failed = sum(ours != theirs for ours, theirs in zip(found, expected, strict=True))
    return (
        f"{command[0]}: {len(bodies) / wall:.0f} requests a second, 99th percentile "
        f"{1000 * np.quantile(seconds, 0.99):.1f} ms, {1000 * used / len(bodies):.2f} ms of the "
        f"server's CPU a request, {failed} of {len(bodies):,} failed or wrong"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("texts", type=Path, help="a text on each line")
    parser.add_argument("--clients", type=int, default=4)
    options = parser.parse_args()
    texts = options.texts.read_text("utf-8").splitlines()
    labels = graphtext.load(options.model).predict_table(texts)["predicted_label"].tolist()
    ours = [json.dumps({"texts": [text]}) for text in texts]
    theirs = [json.dumps({"dataframe_records": [{"text": text}]}) for text in texts]
    with export_model(options.model) as logged:
        mlflow = ["mlflow", "models", "serve", "-m", logged, "--env-manager", "local"]
        for server in (
            (["graphtext", "serve", str(options.model)], "/predict", ours),
            (mlflow, "/invocations", theirs),
        ):
            print(measure(*server, labels, options.clients), flush=True)


if __name__ == "__main__":
    main()
