"""Protection against cross-site request forgery and DNS rebinding.

A page on another site can make the user's browser send requests to this server, so every request's headers are checked.
"""

import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 4096
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


class Guard:
    """ASGI middleware that refuses requests with a foreign Host or Origin header, and adds security headers.

    Methods other than GET and HEAD are accepted only from this server's own pages, and only if the server is bound to a
    loopback `host`.
    """

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app, self._host = app, host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["method"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, send_with_headers)

    def _refusal(self, method: str, headers: Headers) -> str | None:
        """Return the reason for refusing a request, or None if it is allowed."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_ours(host):
            return "The Host header does not name this server. Open the address that it printed when it started."
        if origin not in (None, f"http://{host}"):
            return "This server refuses requests that come from other sites' pages."
        if method in ("GET", "HEAD"):
            return None
        if not is_loopback(self._host):
            return "This server is read-only, because it listens on an address that other machines can reach."
        if origin is None or headers.get("content-type", "").partition(";")[0] != "application/json":
            return "This server accepts changes only as JSON requests from its own pages."
        length = headers.get("content-length", "")
        return None if length.isdecimal() and int(length[:9]) <= MAX_BODY_BYTES else "That request is too large."

    def _is_ours(self, host: str) -> bool:
        """Return whether a Host header names this server.

        Any port is accepted, because a tunnel may change the port. An unknown domain name is refused even if it
        resolves to this machine, since that is how DNS rebinding works.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if any(sign in host for sign in "@/\\"):
            return False
        if is_loopback(self._host):
            return is_loopback(name)
        own = socket.gethostname().lower()
        return _is_address(name) or name in ("localhost", self._host, own, f"{own}.local")
