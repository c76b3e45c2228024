"""A classifier behind HTTP. No text is ever logged, or quoted in an error."""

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

MOST_BYTES, MOST_TEXTS, MOST_EXPLAINED = 8 * 2**20, 1000, 20_000
MOST_LABELS = 100  # for each text
LIMITS = f"A request may hold {MOST_BYTES // 2**20} MiB and {MOST_TEXTS:,} texts."


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class ToPredict(Body):
    """The options are those of `predict_table`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"texts": ["I was charged twice"]}]})

    texts: Annotated[
        list[Annotated[str, Field(max_length=MOST_BYTES)]],  # a limit also refuses broken Unicode
        Field(max_length=MOST_TEXTS, fail_fast=True),
    ]
    top_k: int = Field(1, ge=1, le=MOST_LABELS)
    min_confidence: float = Field(0.0, ge=0, le=1)
    precision: float | None = Field(None, gt=0, lt=1)
    reject_unknown: bool = False
    probabilities: bool = False


class ToExplain(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "I was charged twice"}]})

    text: str = Field(max_length=MOST_EXPLAINED)
    label: str | None = Field(None, max_length=MOST_EXPLAINED, examples=[None])


class Prediction(BaseModel):
    """Options, and some models, add more fields."""

    model_config = ConfigDict(extra="allow")

    predicted_label: str
    confidence: float
    prediction_note: str


class Predictions(BaseModel):
    predictions: list[Prediction]


def create_app(model: Classifier) -> FastAPI:
    app = FastAPI(title=f"graphtext: {model.title}", version="1", description=LIMITS)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_BYTES)
    app.exception_handler(RequestValidationError)(_malformed)
    turn = Lock()  # a model's caches are not made for threads

    @app.post("/predict")
    def predict(body: ToPredict) -> Predictions:
        """Label each text, in order."""
        with turn, _answering():
            table = model.predict_table(**dict(body))
            if body.precision:
                table = table.assign(**model.route(body.precision).columns)
            rows = table.to_numpy(dtype=object).tolist()
            names = table.columns.tolist()
            return Predictions(
                predictions=[Prediction(**dict(zip(names, r, strict=True))) for r in rows]
            )

    @app.post("/explain")
    def explain(body: ToExplain) -> Explanation:
        """Split the score of a label, by default the predicted one, among the text's words."""
        with turn, _answering():
            return model.explain(body.text, body.label)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Answer at once, even while the model is busy."""
        return {"status": "ok", "model": model.kind, "labels": model.labels}

    return app


def serve(model: Classifier, host: str, port: int, announce: Callable[[str], object]) -> None:
    """Answer requests until the process is told to stop. Port 0 is any free one."""
    is_ipv6 = ":" in host
    try:
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        raise GraphtextError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from None
    with listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # An access log would hold any text that a client put in the address.
        config = uvicorn.Config(create_app(model), access_log=False, log_level="error", ws="none")
        address = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"
        announce(f"Serving on {address}, which {address}/docs describes. Ctrl+C stops it.")
        uvicorn.Server(config).run([listener])


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except GraphtextError as error:
        raise HTTPException(422, str(error)) from None
    except Exception as error:  # its message may quote a text
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("A request failed with %s:\n%s", type(error).__name__, frames)
        raise HTTPException(500, "The model failed. The server's log says where.") from None


def _malformed(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the whole input."""
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "Send JSON, with Content-Type: application/json."}, 415)
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        detail = f"The body is not JSON: {first['ctx']['error']}, at character {first['loc'][1]}."
        return JSONResponse({"detail": detail}, 400)
    place = ".".join(map(str, first["loc"][1:])) or "The body"
    status = 413 if first["type"].endswith("too_long") else 422
    return JSONResponse({"detail": f"{place:.80}: {first['msg']}. See /docs."}, status)
