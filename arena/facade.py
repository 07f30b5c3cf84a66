"""`Arena`: the library, with what the front ends add to it."""

from contextlib import ExitStack
from typing import Annotated, Unpack

from msgspec import Meta

from arena import entrants, ratings, terminal, web
from arena.api import Library
from arena.base.events import Emit
from arena.base.option_types import File, Force, Trust, with_suffix
from arena.base.parameters import checked
from arena.ratings.options import FitOptions, TableOptions
from players.option import Option
from referee.support.suggestions import for_pages

Port = Annotated[int, Meta(ge=0, le=65535)]


class Arena(Library):
    """A database of entrants and games, and everything that can be done with it.

    Each method has its command's name, and its keywords are the command's flags. It returns a frozen result whose
    attributes are the keys of the command's JSON, and raises `ArenaError` when it fails. Nothing is printed.

    Args:
        db: The database, by default `$ARENA_DB` or `arena.db`. The first call that stores something creates it.
        on_event: Is given each `Event`. Methods that take long accept one of their own too.
        progress: Whether to show a progress bar on standard error. Those methods can override it.
    """

    @staticmethod
    def _progress_display() -> "terminal.ProgressBar":
        return terminal.ProgressBar(keep_last_line=True)

    @checked
    def elo(
        self,
        *,
        plot: Annotated[File | None, Option("Save the chart too, as .png or .svg.")] = None,
        force: Force = False,
        **options: Unpack[TableOptions],
    ) -> "ratings.EloTable":
        """The Elo table, with 95% intervals. `plot` saves its chart too, as .png or .svg.

        `tag` and `hide_retired` choose the rows that are shown. The games of the others still count.
        """
        if plot is None:
            return super().elo(**options)
        path = with_suffix(plot, ".png", ".svg")
        self._calls.check_outputs(force, path, mark=web.PLOT_MARK)
        standings = self._standings(options, with_gates=True)
        web.save_elo_chart(standings, path)
        return self._table(standings, options)

    @checked
    def report(self, file: File, *, force: Force = False, **options: Unpack[FitOptions]) -> "web.ReportResult":
        """Write one offline HTML page with the ratings, charts and a game viewer."""
        path = with_suffix(file, ".html", ".htm")
        self._calls.check_outputs(force, path, mark=web.REPORT_MARK)
        with self._calls.open("read") as context, for_pages(self.path):
            return web.write_report(context.store, options, path)

    @checked
    def serve(
        self,
        *,
        port: Annotated[Port, Option("0 for any free one.")] = 6280,
        host: Annotated[
            str, Option("Address to bind. On a non-loopback address the site is read-only.", "ADDRESS")
        ] = "127.0.0.1",
        trust: Trust = False,
        wait: bool = True,
        on_event: Emit | None = None,
    ) -> "web.WebServer":
        """Serve the league, the games and a board to play on, until interrupted. `port=0` takes any free one.

        With `wait=False` it returns at once, and serves until the result is closed. On any address but loopback it is
        read-only. Every request needs the token that is in the result's `url`. `trust` covers the networks that are
        stored when it starts.
        """
        # Opening the database refuses a file of another kind now, and not on every page.
        with self._calls.open("look up", {"on_event": on_event}, trust=trust) as context:
            if trust:
                entrants.trust_networks(context.store)
            server = web.WebServer(self.path, host, port)
        with ExitStack() as stack, self._calls.events({"on_event": on_event}) as emit:
            stack.enter_context(server)
            emit(web.Serving(server.url))
            if wait:
                server.wait()
            stack.pop_all()
        return server
