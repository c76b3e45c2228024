"""Bounding the memory and the time that the server's clients can take up."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .bodies import LIMITS, MAX_BYTES, MIB

MAX_HELD_BYTES = 64 * MIB  # the bodies and answers of all the requests in progress
SMALL_BYTES = 2**18  # a request that holds no more than this is never turned away
MAX_HEADER_BYTES = 2**16
TRANSFER_SECONDS = 60  # for a client to send a body, or to take an answer


@dataclass
class Upload:
    """A request's body, and a way to count the bytes that its answer will hold."""

    content: bytes
    hold: Callable[[int], None]


class BoundedRequests:
    """Middleware that reads each POST's body into `scope["upload"]`, within the limits.

    It cancels the work on a request whose client has left.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._held: dict[object, int] = {}  # bytes, by request

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            await self._app(scope, receive, send)
            return
        request, is_answered = object(), False

        async def send_in_parts(message: Message) -> None:
            """Wait for a slow client here, where the answer still counts as held."""
            nonlocal is_answered
            if not is_answered and not deadline.expired():
                deadline.reschedule(asyncio.get_running_loop().time() + TRANSFER_SECONDS)
            is_answered, body = True, memoryview(message.get("body", b""))
            while len(body) > SMALL_BYTES:
                await send({**message, "body": bytes(body[:SMALL_BYTES]), "more_body": True})
                body = body[SMALL_BYTES:]
            await send({**message, "body": bytes(body)} if "body" in message else message)

        async def stop_when_client_leaves() -> None:
            await receive()
            if not is_answered:
                deadline.reschedule(0)

        try:
            async with asyncio.timeout(TRANSFER_SECONDS) as deadline:
                hold = partial(self._hold, request)
                upload = Upload(await _read_body(scope, receive, hold), hold)
                deadline.reschedule(None)
                watcher = asyncio.create_task(stop_when_client_leaves())
                try:
                    await self._app({**scope, "upload": upload}, receive, send_in_parts)
                    return
                finally:
                    watcher.cancel()
        except HTTPException as error:
            refusal = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        except TimeoutError:
            detail = f"The body did not arrive within {TRANSFER_SECONDS} seconds."
            refusal = JSONResponse({"detail": detail}, 408, {"Connection": "close"})
        except asyncio.CancelledError:  # uvicorn would log it with a traceback
            refusal = JSONResponse({"detail": "The server is stopping."}, 503)
        finally:
            self._held.pop(request, None)
        if not is_answered:
            await refusal(scope, receive, send)

    def _hold(self, request: object, size: int) -> None:
        self._held[request] = held = self._held.get(request, 0) + size
        if held > SMALL_BYTES and sum(self._held.values()) > MAX_HELD_BYTES:
            detail = "The server is busy with other large requests. Try again in a moment."
            raise HTTPException(503, detail, {"Retry-After": "1"})


async def _read_body(scope: Scope, receive: Receive, hold: Callable[[int], None]) -> bytes:
    stated_size, content = int(Headers(scope=scope).get("content-length", 0)), bytearray()
    while max(stated_size, len(content)) <= MAX_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The body is incomplete.")
        content += (part := message.get("body", b""))
        hold(len(part))
        if not message.get("more_body") and len(content) <= MAX_BYTES:
            return bytes(content)
    raise HTTPException(413, f"Content Too Large. {LIMITS}")


class BoundedHeaders(HttpToolsProtocol):
    """uvicorn's fast HTTP parser, with the limit on headers that only its slow one has."""

    _header_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are too large.")

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()
