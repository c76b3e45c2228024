"""`graphtext mlflow`: MLflow's UI for a project's store, served on loopback."""

import json
import os
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from threading import Event, Thread
from typing import Any

from ...core.errors import GraphtextError
from ..mlflow_store import is_server, open_store, store_uri

HOST = "127.0.0.1"
VIEW_KEY = "graphtext"
SCORE_COLUMNS = (
    "micro_f1",
    "accuracy",
    "macro_f1",
    "baseline.micro_f1",
    "baseline.accuracy",
    "validation.accuracy",
    "validation.r_precision",
)


def serve_ui(data: Path, port: int, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl+C. The address is announced once the server answers there."""
    if is_server(store_uri(data)):
        announce("The runs are on the server at MLFLOW_TRACKING_URI. Open that address.")
        return
    _check_port(port)
    announce("Starting MLflow...")
    client, experiment = open_store(data)
    page = f"http://{HOST}:{port}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    with suppress(Exception):  # a read-only store opens in MLflow's default view
        client.set_experiment_tag(
            experiment, f"mlflow.sharedViewState.{VIEW_KEY}", _saved_view(client, experiment)
        )
        page += f"&viewStateShareKey={VIEW_KEY}"
    from mlflow.cli import server

    ended = Event()

    def announce_when_ready() -> None:
        while not ended.wait(0.2):
            if _is_healthy(port):
                announce(f"Open {page} (Ctrl+C stops it).")
                return

    options = {
        "--backend-store-uri": client.tracking_uri,
        "--registry-store-uri": client.tracking_uri,
        "--host": HOST,
        "--port": str(port),
        "--workers": "1",
        "--uvicorn-opts": "--log-level error",
    }
    os.environ.setdefault("PYTHONWARNINGS", "ignore")  # the server warns about its own libraries
    _check_port(port)  # again, because the imports took seconds
    Thread(target=announce_when_ready, daemon=True).start()
    try:
        server([word for pair in options.items() for word in pair], "mlflow server")
    finally:
        ended.set()


def _check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise GraphtextError(
            f"Cannot listen on port {port}: {cause}. Choose another with --port, or stop the "
            "program that uses it, which may be another `graphtext mlflow`."
        ) from None


def _is_healthy(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=5)) as http:
        http.request("GET", "/health")
        return http.getresponse().status == 200
    return False


def _saved_view(client: Any, experiment: str) -> str:
    """Return the view "Changes and scores", as the JSON that MLflow's UI keeps in a tag.

    It has a column for each score that a recent run has, and the latest run's scores come first.
    """
    runs = client.search_runs([experiment], max_results=100)
    logged = {name for run in runs for name in run.data.metrics}
    scored = [run.data.metrics for run in runs if "baseline.accuracy" in run.data.metrics]
    latest = scored[0] if scored else logged
    names = [name for name in SCORE_COLUMNS if name in logged]
    names.sort(key=lambda name: name not in latest)
    scores = [f"metrics.`{name}`" for name in names]
    name, dataset, source, models = (
        f"attributes.`{title}`" for title in ("Run Name", "Dataset", "Source", "Models")
    )
    columns = [*scores, "tags.`changed`", dataset, source, models]
    state = {
        "selectedColumns": columns,
        "columnOrder": [name, "runDateAndNestInfo", *columns],
        "columnWidths": {name: 340, "tags.`changed`": 340, **dict.fromkeys(scores, 120)},
    }
    now = int(time.time() * 1000)
    return json.dumps({"name": "Changes and scores", "createdAt": now, "state": json.dumps(state)})
