"""`Arena`, the public entry point. It extends `Library` with plots, reports, the web server and the progress bar."""

from contextlib import ExitStack
from typing import Annotated, Unpack

from msgspec import Meta

from arena import entrants, ratings, terminal, web
from arena.api import Library
from arena.base.execution_options import OnEvent
from arena.base.option_types import File, Force, Trust, with_suffix
from arena.base.parameters import checked
from arena.ratings.options import FitOptions, TableOptions
from players.option import Option
from referee.support.suggestions import for_pages

Port = Annotated[int, Meta(ge=0, le=65535)]


class Arena(Library):
    """A database of Pathogen players and their games, with methods to register, play, rate and train the players.

    A player that gets a rating is called an entrant. Each method is named after a command of the `arena` program, and
    takes that command's flags as keywords. It returns a frozen result whose attributes are the keys of the command's
    `--json` output. A failure raises `ArenaError`, and invalid arguments raise its subclass `UsageError`. Nothing is
    printed. `help(Arena.rate)`, for example, describes every keyword of a method.

    Args:
        db: The path of the SQLite database, by default `$ARENA_DB` or `arena.db`. The constructor does not open it; the
            first call that stores something creates it.
        on_event: A function to call with each `Event` of every call. Long-running methods also accept their own.
        progress: Whether to show a progress bar on standard error. Long-running methods can override this.

    Attributes:
        path: The absolute path of the database.
        setups: The methods for generating and evaluating starting positions.
        puzzles: The methods for scoring entrants on puzzles and generating puzzles.

    Example:
        >>> arena = Arena("arena.db", progress=True)
        >>> registrations = arena.register_all("checkpoints/")
        >>> result = arena.rate()
        >>> print(*arena.generations().summary)
    """

    @staticmethod
    def _progress_display() -> "terminal.ProgressBar":
        return terminal.ProgressBar(keep_last_line=True)

    @checked
    def elo(
        self,
        *,
        plot: Annotated[File | None, Option("Also save a chart of the ratings to this .png or .svg file.")] = None,
        force: Force = False,
        **options: Unpack[TableOptions],
    ) -> "ratings.EloTable":
        """Compute the Elo table from the stored games, with 95% confidence intervals. `plot` also saves a chart.

        `run`, `tag` and `hide_retired` only choose which rows are shown: the games of the other entrants still count.

        Args:
            **options: See `TableOptions`. The main ones are `tournament`, `anchor`, `by_side` and `cross_table`.

        Returns:
            An `EloTable`, whose `players` are the rows.

        Raises:
            UsageError: If an option is invalid, or `plot` does not end in .png or .svg.
            ArenaError: If there are no games to rate, or `plot` would overwrite a file that is not an earlier chart and
                `force` is not set.

        Example:
            >>> for row in Arena().elo(anchor="gen0").players:
            ...     print(f"{row.name}: {row.elo:.0f} ({row.low:.0f} to {row.high:.0f})")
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
        """Write a self-contained HTML page with the ratings, charts and a game viewer. The page works offline.

        Args:
            file: The .html file to write. An earlier report is overwritten; any other file needs `force`.
            **options: See `FitOptions`. The main ones are `tournament`, `exclude` and `anchor`.

        Returns:
            A `ReportResult` with the file's path and size.

        Raises:
            UsageError: If `file` does not end in .html or .htm.
            ArenaError: If the database does not exist, or the file cannot be written.
        """
        path = with_suffix(file, ".html", ".htm")
        self._calls.check_outputs(force, path, mark=web.REPORT_MARK)
        with self._calls.open("read") as context, for_pages(self.path):
            return web.write_report(context.store, options, path)

    @checked
    def serve(
        self,
        *,
        port: Annotated[Port, Option("Port to listen on; 0 picks a free port.")] = 6280,
        host: Annotated[
            str, Option("Address to bind. On a non-loopback address the site is read-only.", "ADDRESS")
        ] = "127.0.0.1",
        trust: Trust = False,
        wait: bool = True,
        on_event: OnEvent = None,
    ) -> "web.WebServer":
        """Start a web server for browsing the ratings and games, and for playing against entrants.

        The server listens on `host` and `port`. On a non-loopback address the site is read-only. Every request needs
        the
        token in the server's `url`, which is also sent as a `Serving` event. `trust` applies to the networks that are
        in the
        database when the server starts.

        Args:
            wait: If True, block until interrupted. If False, return at once, and serve until the result is closed.

        Returns:
            The `WebServer`, which is a context manager.

        Raises:
            ArenaError: If the address cannot be bound, or the database file is invalid.

        Example:
            >>> with Arena().serve(port=0, wait=False) as server:
            ...     print(server.url)
        """
        # Open the database first, so that an invalid file raises an error here instead of on every page.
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
