"""Serving the page, the model's report and the labelled file."""

import asyncio
import gc
import secrets
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import FileResponse
from filelock import FileLock, Timeout
from nicegui import app as nicegui_app
from nicegui import ui

from ..core.errors import GraphtextError
from ..core.temporary import TemporaryFolder
from ..corpus.output.writing import write_rows
from ..shipping.server import listen
from .desk import Desk
from .guard import Guard
from .window import Window

LOOPBACK, USUAL_PORT = "127.0.0.1", 8765
CATCH_UP_SECONDS = 0.5
RECONNECT_SECONDS = 30  # after which an absent page's row goes to someone else
ICON = "data:,"
MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def create_app(desk: Desk, token: str | None, port: int) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, token=token, port=port)

    @app.get("/report")
    async def report() -> Response:
        if not desk.training.report.is_file():
            raise HTTPException(404, "There is no report yet. Train the model first.")
        return FileResponse(desk.training.report, headers={"Cache-Control": "no-store"})

    @app.get("/labelled.{extension}")
    async def labelled(extension: str) -> Response:
        if extension not in MEDIA_TYPES:
            raise HTTPException(404)
        table = desk.store.labelled_table()
        with TemporaryFolder() as folder:
            file = Path(folder, f"labelled.{extension}")
            try:
                await asyncio.to_thread(write_rows, table, file)
            except GraphtextError as error:
                raise HTTPException(422, str(error)) from None
            headers = {"Content-Disposition": "attachment", "Cache-Control": "no-store"}
            return Response(file.read_bytes(), headers=headers, media_type=MEDIA_TYPES[extension])

    @ui.page("/", response_timeout=RECONNECT_SECONDS)
    def window() -> None:
        Window(desk)

    nicegui_app.on_startup(desk.start)
    nicegui_app.timer(CATCH_UP_SECONDS, desk.catch_up)
    ui.run_with(
        app,
        title="graphtext: labelling",
        favicon=ICON,
        dark=None,
        language="en-US",
        tailwind=False,
        reconnect_timeout=RECONNECT_SECONDS,
        show_welcome_message=False,
    )
    return app


def serve(desk: Desk, host: str | None, port: int | None, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` is given the link, which has a token if `host` is set."""
    token = secrets.token_urlsafe(24) if host else None
    with _listener(host or LOOPBACK, port) as listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            create_app(desk, token, port),
            access_log=False,  # it would record the token
            log_level="error",
            timeout_graceful_shutdown=1,
        )
        gc.freeze()
        sys.setswitchinterval(0.001)  # how long the page waits for the learner's thread each time
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host or LOOPBACK
        name = f"[{name}]" if ":" in name else name
        announce(f"http://{name}:{port}/" + (f"?token={token}" if token else ""))
        uvicorn.Server(config).run([listener])


def _listener(host: str, port: int | None) -> socket.socket:
    """By default, take the usual port, so that an open page finds a restarted server again."""
    if port is None:
        with suppress(GraphtextError):
            return listen(host, USUAL_PORT)
    return listen(host, port or 0)


@contextmanager
def only_writer(file: Path) -> Iterator[None]:
    """Refuse to start if another `graphtext label` is saving to `file`."""
    lock = FileLock(file.with_name(f".{file.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise GraphtextError(
            f"Another `graphtext label` is saving to {file}. Open its page, which several people "
            "can share, or choose another --out."
        ) from None
    except OSError as error:
        raise GraphtextError(
            f"Cannot save labels beside {file}: {error.strerror}. Choose another place with --out."
        ) from None
    try:
        yield
    finally:
        lock.release()
