"""A real MLflow server in this process, on loopback, whose requests a test can make fail."""

import logging
import threading
from contextlib import contextmanager

from werkzeug.serving import make_server
from werkzeug.wrappers import Response


class FlakyServer:
    """A test sets `fault`, which takes a request's path and says what happens to the request.

    It returns None to serve it, an HTTP status, "hang", or "lose the answer" after serving it.
    """

    def __init__(self, app):
        self._app = app
        self.fault = lambda path: None
        self.released = threading.Event()
        self.address = ""

    def __call__(self, environ, start_response):
        fault = self.fault(environ["PATH_INFO"])
        if fault is None:
            return self._app(environ, start_response)
        if fault == "hang":
            self.released.wait()
        if fault == "lose the answer":
            list(self._app(environ, lambda *_: None))
        return Response("No.", fault if isinstance(fault, int) else 502)(environ, start_response)


@contextmanager
def flaky_server(database, artifacts, monkeypatch):
    from mlflow.server import app, handlers

    monkeypatch.setenv("_MLFLOW_SERVER_FILE_STORE", f"sqlite:///{database}")
    monkeypatch.setenv("_MLFLOW_SERVER_ARTIFACT_ROOT", "mlflow-artifacts:/")
    monkeypatch.setenv("_MLFLOW_SERVER_ARTIFACT_DESTINATION", artifacts.as_uri())
    monkeypatch.setenv("_MLFLOW_SERVER_SERVE_ARTIFACTS", "true")
    for name in ("_tracking_store", "_model_registry_store", "_artifact_repo"):
        monkeypatch.setattr(handlers, name, None)
    # The handlers would make their database the whole process's store.
    monkeypatch.setattr(handlers.utils, "set_tracking_uri", lambda uri: None)
    monkeypatch.setattr(handlers.registry_utils, "set_registry_uri", lambda uri: None)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    flaky = FlakyServer(app)
    server = make_server("127.0.0.1", 0, flaky, threaded=True)
    flaky.address = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield flaky
    finally:
        flaky.released.set()
        server.shutdown()
