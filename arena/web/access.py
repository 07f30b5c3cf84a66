"""Token authentication for the web server.

Any user of the machine can connect to the server's port, so every request must carry the server's secret token.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_REFUSAL = "This server needs its token. Open the address that it printed when it started, including ?token=."
_REFUSAL_PAGE = f'<!doctype html><meta charset="utf-8"><title>Pathogen Arena</title><p id="message">{_REFUSAL}</p>'


def new_token() -> str:
    return secrets.token_hex(24)


class RequireToken:
    """ASGI middleware that refuses a request unless it carries the token, as `?token=` or in a cookie.

    The response to a request with `?token=` sets the cookie, so links between the pages need no token.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        # Browsers share cookies between all ports of a host, so the cookie's name includes the port.
        port = request.headers.get("host", "").rpartition(":")[2]
        name = f"arena-token-{port if port.isascii() and port.isdecimal() else 80}"

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookie = f"{name}={self._token}; Path=/; HttpOnly; SameSite=Lax"
                MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        if self._is_token(request.query_params.get("token", "")):
            await self._app(scope, receive, send_with_cookie)
        elif self._is_token(request.cookies.get(name, "")):
            await self._app(scope, receive, send)
        else:
            await _refusal(scope["path"])(scope, receive, send)

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._token.encode())


def _refusal(path: str) -> Response:
    """Return the 403 response for a request without the token: JSON for an API path, and otherwise an HTML page."""
    # This header tells an open page that its token is out of date, which means that the server was restarted.
    headers = {"WWW-Authenticate": "Token"}
    if path.startswith("/api/"):
        return JSONResponse({"error": _REFUSAL}, 403, headers)
    return HTMLResponse(_REFUSAL_PAGE, 403, headers)
