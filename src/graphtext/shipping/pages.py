"""The server's two pages: one to try a text on, and one that describes the API.

They load nothing from any other address. Their files are in the folder `web`.
"""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Response

FOLDER = Path(__file__).parent / "web"
FILES = {  # by path. The media type is given because Windows may have a wrong one for .js
    "/": ("try.html", "text/html"),
    "/try.js": ("try.js", "text/javascript"),
    "/docs": ("docs.html", "text/html"),
    "/docs.js": ("docs.js", "text/javascript"),
    "/style.css": ("style.css", "text/css"),
}
HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:"}


def add_pages(app: FastAPI) -> None:
    for path, (name, media_type) in FILES.items():
        app.get(path, include_in_schema=False)(_sender((FOLDER / name).read_bytes(), media_type))


def _sender(content: bytes, media_type: str) -> Callable[[], Awaitable[Response]]:
    async def send() -> Response:
        return Response(content, headers=HEADERS, media_type=media_type)

    return send
