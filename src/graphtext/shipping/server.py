"""An HTTP server for a classifier. It never logs a text, or quotes one in an error."""

import logging
import socket
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from ..classifier.model import Classifier, Explanation
from ..core.errors import GraphtextError

log = logging.getLogger(__name__)

MAX_BYTES = 8 * 2**20
MAX_TEXTS = 1000
MAX_EXPLAINED_CHARACTERS = 20_000
MAX_TOP_K = 100
LIMITS = f"A request may hold {MAX_BYTES // 2**20} MiB and {MAX_TEXTS:,} texts."


class StrictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class PredictRequest(StrictRequest):
    """The texts to label. The options mean the same as in `Classifier.predict_table`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"texts": ["I was charged twice"]}]})

    # Any length limit on a string makes pydantic reject invalid Unicode in it.
    texts: Annotated[
        list[Annotated[str, Field(max_length=MAX_BYTES)]],
        Field(max_length=MAX_TEXTS, fail_fast=True),
    ]
    top_k: int = Field(1, ge=1, le=MAX_TOP_K)
    min_confidence: float = Field(0.0, ge=0, le=1)
    precision: float | None = Field(None, gt=0, lt=1)
    reject_unknown: bool = False
    probabilities: bool = False


class ExplainRequest(StrictRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "I was charged twice"}]})

    text: str = Field(max_length=MAX_EXPLAINED_CHARACTERS)
    label: str | None = Field(None, max_length=MAX_EXPLAINED_CHARACTERS, examples=[None])


class Prediction(BaseModel):
    """The prediction for one text. Some options and models add more fields."""

    model_config = ConfigDict(extra="allow")

    predicted_label: str
    confidence: float
    prediction_note: str


class Predictions(BaseModel):
    predictions: list[Prediction]


def create_app(model: Classifier) -> FastAPI:
    app = FastAPI(title=f"graphtext: {model.title}", version="1", description=LIMITS)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BYTES)
    app.exception_handler(RequestValidationError)(_reject_invalid_request)
    model_lock = Lock()  # a model's caches are not thread-safe

    @app.post("/predict")
    def predict(body: PredictRequest) -> Predictions:
        """Label each text, in order."""
        with model_lock, _as_http_errors():
            table = model.predict_table(**dict(body))
            if body.precision:
                table = table.assign(**model.route(body.precision).columns)
            rows = table.to_numpy(dtype=object).tolist()
            names = table.columns.tolist()
            return Predictions(
                predictions=[Prediction(**dict(zip(names, row, strict=True))) for row in rows]
            )

    @app.post("/explain")
    def explain(body: ExplainRequest) -> Explanation:
        """Show how much each word counts for or against a label, by default the predicted one."""
        with model_lock, _as_http_errors():
            return model.explain(body.text, body.label)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Answer at once, even while the model is busy."""
        return {"status": "ok", "model": model.kind, "labels": model.labels}

    return app


def serve(model: Classifier, host: str, port: int, announce: Callable[[str], object]) -> None:
    """Answer requests until interrupted. `announce` is given a message with the address."""
    is_ipv6 = ":" in host
    try:
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # TypeError: the host name cannot be encoded
        raise GraphtextError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from None
    with listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # An access log would record any text that a client put in the URL.
        config = uvicorn.Config(create_app(model), access_log=False, log_level="error", ws="none")
        url_host = f"[{host}]" if is_ipv6 else host
        address = f"http://{url_host}:{listener.getsockname()[1]}"
        announce(f"Serving on {address} (API description: {address}/docs). Press Ctrl+C to stop.")
        uvicorn.Server(config).run([listener])


@contextmanager
def _as_http_errors() -> Iterator[None]:
    try:
        yield
    except GraphtextError as error:
        raise HTTPException(422, str(error)) from None
    except Exception as error:  # log only its type and location: its message may quote a text
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("A request failed with %s:\n%s", type(error).__name__, frames)
        raise HTTPException(500, "The model failed. The server's log says where.") from None


def _reject_invalid_request(request: Request, error: RequestValidationError) -> JSONResponse:
    """Describe an invalid request. FastAPI's default response would quote the whole input."""
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "Send JSON, with Content-Type: application/json."}, 415)
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        detail = f"The body is not JSON: {first['ctx']['error']}, at character {first['loc'][1]}."
        return JSONResponse({"detail": detail}, 400)
    field = ".".join(map(str, first["loc"][1:])) or "The body"
    status = 413 if first["type"].endswith("too_long") else 422
    return JSONResponse({"detail": f"{field:.80}: {first['msg']}. See /docs."}, status)
