"""Keeping other accounts out. Anybody on the machine can connect, so every request must show the server's token."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_REFUSAL = "This server needs its token. Open the address that it printed when it started, which ends in ?token=."
_REFUSAL_PAGE = f'<!doctype html><meta charset="utf-8"><title>Pathogen Arena</title><p id="message">{_REFUSAL}</p>'


def new_token() -> str:
    return secrets.token_hex(24)


class RequireToken:
    """Middleware that refuses a request unless it has the token, as `?token=` or in a cookie.

    A request that has it in its query is given the cookie, so links between the pages need none.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        # A browser sends a host's cookies to all its ports, so each server on it needs a name of its own.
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
    headers = {"WWW-Authenticate": "Token"}  # By this an open page tells a restart from any other refusal.
    if path.startswith("/api/"):
        return JSONResponse({"error": _REFUSAL}, 403, headers)
    return HTMLResponse(_REFUSAL_PAGE, 403, headers)
