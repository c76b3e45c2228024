"""Keeping other sites, and other people on the network, away from the page."""

from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
HEADERS = {
    # The web library compiles its templates in the browser, so it needs `unsafe-eval`.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware. With no `token`, only this machine's own names may be used to reach the page.

    The token arrives once, in the link, and is then kept in a cookie.
    """

    def __init__(self, app: ASGIApp, token: str | None, port: int) -> None:
        self._app, self._token, self._cookie = app, token, f"graphtext-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({k: v for k, v in HEADERS.items() if k not in headers})
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._intercept(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        is_link = request.url.path == "/" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or headers.get("origin", f"//{host}").partition("//")[2] != host:
            return PlainTextResponse("Other sites may not use this page.", 403)
        if self._token is None:
            # A site can point its own name at 127.0.0.1, and would then count as the same origin.
            is_local = urlsplit(f"//{host}").hostname in LOOPBACK_NAMES
            return None if is_local else PlainTextResponse("Open this page as 127.0.0.1.", 403)
        if self._is_token(request.query_params.get("token")):
            response = RedirectResponse("/", 303)
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
            return response
        if self._is_token(request.cookies.get(self._cookie)):
            return None
        return PlainTextResponse("Open the whole link that `graphtext label` printed.", 403)

    def _is_token(self, given: str | None) -> bool:
        return compare_digest((given or "").encode(), str(self._token).encode())
