"""An HTTP server for a classifier. It never logs a text, or quotes one in an error."""

import gc
import logging
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import Any, TypeVar

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response

from ..classifier.explanation import Explanation
from ..classifier.model import Classifier
from ..core.errors import GraphtextError
from ..relations.model import Rows
from .answers import Answers
from .bodies import LIMITS, ExplainRequest, Predictions, PredictRequest
from .command import UNROUTED, Routing
from .connections import SMALL_BYTES, BoundedHeaders, BoundedRequests
from .lanes import Lane
from .pages import add_pages
from .related_bodies import RelatedExplainRequest, RelatedPredictRequest

log = logging.getLogger(__name__)

JSON = "application/json"
STOPPING_SECONDS = 5  # how long requests in progress get, after SIGTERM or Ctrl+C
INLINE_BYTES = 4096  # a body up to this size is quicker to parse than to hand to a thread

Parsed = TypeVar("Parsed")


def create_app(model: Classifier, routing: Routing = UNROUTED) -> FastAPI:
    title = f"graphtext: {model.title}"
    app = FastAPI(title=title, version="1", description=LIMITS, docs_url=None, redoc_url=None)
    app.add_middleware(BoundedRequests)
    answers, parsing = Answers(model, routing), Lane(SMALL_BYTES)
    to_predict: type[PredictRequest] = PredictRequest
    to_explain: type[ExplainRequest] = ExplainRequest
    if model.relations:
        to_predict, to_explain = RelatedPredictRequest, RelatedExplainRequest

    def parse_prediction(content: bytes) -> tuple[PredictRequest, list[int], Rows | None]:
        body = to_predict.parse(content)
        return body, body.lengths(), body.rows(model.relations)

    def parse_explanation(content: bytes) -> tuple[ExplainRequest, Rows | None]:
        body = to_explain.parse(content)
        return body, body.rows(model.relations)

    async def read(request: Request, parse: Callable[[bytes], Parsed]) -> Parsed:
        content = request.scope["upload"].content
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type != JSON and not media_type.endswith("+json"):
            raise HTTPException(415, f"Send JSON, with Content-Type: {JSON}.")
        if len(content) <= INLINE_BYTES:
            return parse(content)
        return await parsing.call(partial(parse, content), len(content))

    @app.post("/predict", response_model=Predictions, openapi_extra=to_predict.openapi())
    async def predict(request: Request) -> Response:
        """Label each text, in order."""
        with _as_http_errors():
            body, lengths, rows = await read(request, parse_prediction)
            request.scope["upload"].hold(answers.answer_bytes(body))
            return Response(await answers.predict(body, lengths, rows), media_type=JSON)

    @app.post("/explain", response_model=Explanation, openapi_extra=to_explain.openapi())
    async def explain(request: Request) -> Response:
        """Show how much each word counts for or against a label, by default the predicted one."""
        with _as_http_errors():
            body, row = await read(request, parse_explanation)
            return Response(await answers.explain(body, body.length(), row), media_type=JSON)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Give the model's kind, labels and routing. It answers even while the model is busy."""
        return {
            "status": "ok",
            "model": model.kind,
            "labels": model.labels,
            "multi_label": not model.task.exclusive,
            "routing": asdict(routing),
        }

    add_pages(app)
    return app


def serve(
    model: Classifier, host: str, port: int, routing: Routing, announce: Callable[[str], object]
) -> None:
    """Answer requests until interrupted. `announce` is given a message with the address."""
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        config = uvicorn.Config(
            create_app(model, routing),
            http=BoundedHeaders,
            ws="none",
            access_log=False,  # it would record any text that a client put in the URL
            log_level="error",
            timeout_graceful_shutdown=STOPPING_SECONDS,
        )
        gc.freeze()  # a full collection would stop every thread while it walks the libraries
        sys.setswitchinterval(0.001)  # how long a small request waits for the GIL each time
        url_host = f"[{host}]" if ":" in host else host
        address = f"http://{url_host}:{listener.getsockname()[1]}"
        announce(f"Serving on {address} (open it to try a text). Press Ctrl+C to stop.")
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # TypeError: the host name cannot be encoded
        raise GraphtextError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _as_http_errors() -> Iterator[None]:
    try:
        yield
    except HTTPException:
        raise
    except GraphtextError as error:
        raise HTTPException(422, str(error)) from None
    except Exception as error:  # log only its type and location: its message may quote a text
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("A request failed with %s:\n%s", type(error).__name__, frames)
        raise HTTPException(500, "The model failed. The server's log says where.") from None
