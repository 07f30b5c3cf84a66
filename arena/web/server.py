"""The web server of `arena serve`: its routes, its middleware and the thread that runs it."""

import errno
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import uvicorn
from starlette import types
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Send

from arena.base.events import Event
from arena.ratings.tables.standings import Scope
from arena.web import entrant_pages, game_pages, league_pages, play_pages, puzzle_pages, run_pages, tournament_pages
from arena.web.access import RequireToken, new_token
from arena.web.cache import WaitFor
from arena.web.guard import Guard, is_loopback
from arena.web.site import Site, show_error
from referee.support.errors import ArenaError
from referee.support.suggestions import for_pages, option

_ROUTES = [
    Route("/", league_pages.league),
    Route("/entrant", entrant_pages.entrant),
    Route("/api/diagnosis", entrant_pages.diagnosis, methods=["POST"]),
    Route("/tournaments", tournament_pages.tournament_list),
    Route("/tournament", tournament_pages.tournament),
    Route("/runs", run_pages.run_list),
    Route("/api/elo", league_pages.elo_json),
    Route("/api/chances", league_pages.chances),
    Route("/games", game_pages.game_list),
    Route("/game/{id:int}", game_pages.game),
    Route("/game/{id:int}.sgf", game_pages.game_file),
    Route("/api/game/{id:int}/analysis", game_pages.analysis, methods=["POST"]),
    Route("/api/game/{id:int}/inspection", game_pages.inspection, methods=["POST"]),
    Route("/api/game/{id:int}/resume", play_pages.resume, methods=["POST"]),
    Route("/game/diagnostic:{diagnostic:int}", game_pages.diagnostic_game),
    Route("/api/game/diagnostic:{diagnostic:int}/analysis", game_pages.analysis, methods=["POST"]),
    Route("/api/game/diagnostic:{diagnostic:int}/inspection", game_pages.inspection, methods=["POST"]),
    Route("/play", play_pages.new_game),
    Route("/play/{token}", play_pages.game),
    Route("/api/play", play_pages.start, methods=["POST"]),
    Route("/api/play/{token}/{command}", play_pages.command, methods=["POST"]),
    Route("/puzzles", puzzle_pages.puzzle_list),
    Route("/puzzle/{number:int}", puzzle_pages.puzzle),
    Route("/api/puzzle/{number:int}/attempt", puzzle_pages.attempt, methods=["POST"]),
    Route("/api/puzzle/{number:int}/hint", puzzle_pages.hint, methods=["POST"]),
    Route("/api/puzzle/{number:int}/solution", puzzle_pages.solution, methods=["POST"]),
    Mount("/static", StaticFiles(packages=[("arena.web", "static")])),
]


class _CommandSuggestions:
    """ASGI middleware that makes suggested commands in the pages' messages name this server's database.

    The suggestions are then the same whether the server was started from the command line or from Python.
    """

    def __init__(self, app: ASGIApp, database: Path) -> None:
        self._app, self._database = app, database

    async def __call__(self, scope: types.Scope, receive: Receive, send: Send) -> None:
        with for_pages(self._database):
            await self._app(scope, receive, send)


def make_app(database: Path, host: str, token: str) -> Starlette:
    """Build the Starlette application.

    Args:
        database: The path of the database, which need not exist yet.
        host: The address that the server is bound to. Unless it is a loopback address, the site is read-only.
        token: The secret that every request must carry.
    """
    site = Site(database, is_read_only=not is_loopback(host))

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        site.warm_up(lambda: league_pages.rated_in(site, Scope(), WaitFor.ANY))
        yield
        await run_in_threadpool(site.close)

    app = Starlette(
        routes=_ROUTES,
        middleware=[
            Middleware(Guard, host=host),
            Middleware(RequireToken, token=token),
            Middleware(_CommandSuggestions, database=database),
        ],
        exception_handlers=dict.fromkeys((ArenaError, HTTPException), show_error),
        lifespan=lifespan,
    )
    app.state.site = site
    return app


@dataclass(frozen=True, slots=True)
class Serving(Event):
    """The event that `Arena.serve` emits when the server is ready for requests.

    Attributes:
        url: The URL of the home page, including the access token.
    """

    url: str


class WebServer:
    """A web server that runs in a background thread. Create it with `Arena.serve`.

    Call `close`, or use it as a context manager, to stop the server and any game that is still being played.

    Attributes:
        url: The URL of the home page, including the access token.
        token: The secret that a request must carry as `?token=`, unless it has the cookie from an earlier request. Each
            server generates a new one.
        is_read_only: Whether playing and analysis are disabled, because the server is bound to a non-loopback address.
    """

    def __init__(self, database: Path, host: str, port: int) -> None:
        listener = _listen(host, port)
        # Connections inherit TCP_NODELAY. Without it, a response's body waits 40 ms for the ACK of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.is_read_only = not is_loopback(host)
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.token = new_token()
        self.url = f"http://{shown}:{listener.getsockname()[1]}/?token={self.token}"
        config = uvicorn.Config(
            make_app(database, host, self.token), log_config=None, access_log=False, ws="none", proxy_headers=False
        )
        self._server = uvicorn.Server(config)
        self._stopped = threading.Event()
        # In a separate thread, uvicorn does not touch the caller's signal handlers or event loop.
        threading.Thread(target=self._run, args=(listener,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def wait(self) -> None:
        """Block until the server has stopped, or until a keyboard interrupt."""
        while not self._stopped.wait(0.5):
            pass

    def close(self) -> None:
        """Stop the server and any games in progress, and wait until they have stopped."""
        self._server.should_exit = True
        self.wait()

    def _run(self, listener: socket.socket) -> None:
        try:
            with listener:
                self._server.run([listener])
        finally:
            self._stopped.set()


def _listen(host: str, port: int) -> socket.socket:
    """Open the listening socket. Raise `ArenaError` if the address cannot be bound."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            remedy = f"give another {option('port')}, or {option('port', 0)} for any free one"
            raise ArenaError(f"port {port} is taken, perhaps by another `arena serve`; {remedy}") from None
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise ArenaError(
            f"cannot listen on {host}, port {port} ({cause}); check {option('host')} and {option('port')}"
        ) from None
