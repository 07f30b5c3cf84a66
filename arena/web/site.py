"""The state and helpers that all request handlers share: the database, the cache, searches and error pages."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from arena.api import Library
from arena.base.events import ignore
from arena.execution.compiling import ensure_compiled
from arena.housekeeping import listing
from arena.ratings.tables.standings import Scope
from arena.web.cache import ResultCache
from arena.web.links import Permalinks
from arena.web.rendering import render
from arena.web.sessions import PlaySessions
from arena.web.short_names import ShortNames
from records.db import entrants
from records.db.database import Store, open_store
from records.files.writing import printable
from records.trust import UntrustedCode
from referee.support.errors import ArenaError
from referee.support.suggestions import command
from referee.warm_up import warm_up

T = TypeVar("T")
SEARCH_THREADS, MAX_WAITING_SEARCHES = 2, 8


class Site:
    """The shared state of one web server. On a read-only site, playing games and running searches are disabled."""

    def __init__(self, database: Path, is_read_only: bool) -> None:
        self.arena, self.is_read_only = Library(database), is_read_only
        self.cache = ResultCache(database, always_kept=(Scope(), "tournaments"))
        self.sessions, self.permalinks = PlaySessions(self.arena), Permalinks()
        self._searches, self._waiting = ThreadPoolExecutor(SEARCH_THREADS), 0

    @property
    def has_database(self) -> bool:
        return self.arena.path.exists()

    def warm_up(self, fit_ratings: Callable[[], object]) -> None:
        """Fit the league's ratings and then load the compiled rules in the background, to speed up the
        first requests.
        """

        def run() -> None:
            with suppress(ArenaError):  # The error is shown when a page needs the ratings.
                fit_ratings()
            warm_up()

        self._searches.submit(copy_context().run, run)

    def close(self) -> None:
        self.sessions.close()
        self.cache.close()
        self._searches.shutdown(cancel_futures=True)

    def store(self) -> AbstractContextManager[Store]:
        """Open the database as a context manager. Raise a 404 error if it does not exist yet."""
        if not self.has_database:
            raise HTTPException(404, f"Nothing is stored yet. Run {command('tournament')} to play some games.")
        return open_store(self.arena.path)

    def tournaments(self) -> list[listing.TournamentInfo] | None:
        """Return the cached list of tournaments, or None while it is being computed for the first time.

        Whether each tournament is running is never cached, because that can change without any write to the database.
        """
        if not self.has_database:
            return []
        if (found := self.cache.get("tournaments", listing.list_tournaments)) is None:
            return None
        with self.store() as store:
            return [listing.with_activity(store, each) for each in found]

    def short_names(self) -> ShortNames:
        """Return a name shortener for the database's entrants and training runs, and update `permalinks` with them."""
        # Errors are ignored, because the page being rendered may be the one that reports them.
        with suppress(ArenaError, HTTPException), self.store() as store:
            self.permalinks.update(identities := entrants.identities_by_name(store))
            return ShortNames(identities, entrants.run_names(store))
        return ShortNames()

    def page(self, template: str, status: int = 200, /, *, short: ShortNames | None = None, **values: Any) -> Response:
        """Render a template as an HTML response.

        Args:
            template: The template's file name.
            status: The HTTP status code.
            short: The result of `short_names`, if the caller already has it. This saves reading the names again.
            **values: The template's variables.
        """
        values |= {"short": short or self.short_names(), "permalink": self.permalinks}
        text = render(template, database=printable(self.arena.path.name), is_read_only=self.is_read_only, **values)
        return HTMLResponse(text.encode(errors="replace"), status)

    def without_folder(self, text: str) -> str:
        """Remove the database's folder from the paths in a message, because other people may see the page."""
        for folder in {self.arena.path.resolve().parent, self.arena.path.parent}:
            # A command in backquotes keeps its full paths, because the user needs them to run or to check it.
            text = re.sub(rf"(`[^`]*`)|{re.escape(f'{folder}/')}", lambda found: found[1] or "", text)
        return text

    def check_playable(self) -> None:
        """Raise a 403 error if the site is read-only."""
        if self.is_read_only:
            raise HTTPException(
                403,
                "Playing and analysing are off, as this server listens on an address that other machines can reach.",
            )

    async def search(self, job: Callable[[], T]) -> T:
        """Run a search job in a dedicated thread pool, and return its result.

        The compiled search releases the GIL, so other pages are served meanwhile.

        Raises:
            HTTPException: With status 429, if `MAX_WAITING_SEARCHES` jobs are already queued or running.
        """
        if self._waiting >= MAX_WAITING_SEARCHES:
            raise HTTPException(429, "Too many searches are waiting. Try again in a moment.")

        def run() -> T:
            ensure_compiled(ignore, with_tactics=True)
            return job()

        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._searches.submit(copy_context().run, run))
        finally:
            self._waiting -= 1


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def body_of(request: Request, kind: type[T]) -> T:
    """Decode a request's JSON body as the type `kind`. Raise a 400 error if the body is malformed."""
    try:
        return msgspec.json.decode(await request.body(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HTTPException(400, f"That request is malformed: {error}") from None


def refusal_in_browser(error: UntrustedCode) -> str:
    """Return the message that a page shows for an untrusted model.

    It tells the user to restart the server with `--trust`, because a page cannot grant trust.
    """
    return f"{error.cause}. If you trust it, start the server again with {command('serve', trust=True)}"


def show_error(request: Request, error: Exception) -> Response:
    """Convert an exception to an error page, or to a JSON error for an API path.

    An `ArenaError` in a GET request gives status 404, since the usual cause is a wrong name or id.
    """
    site = site_of(request)
    status = error.status_code if isinstance(error, HTTPException) else 404 if request.method == "GET" else 400
    text = str(error) if isinstance(error, ArenaError) else getattr(error, "detail", "")
    if isinstance(error, UntrustedCode):
        status, text = 403, refusal_in_browser(error)
    text = site.without_folder(text)
    text = "There is no such page." if text == "Not Found" else printable(text[:1].upper() + text[1:])
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": text}, status)
    return site.page("error.html", status, message=text)
