"""`Arena`, the public entry point. It extends `Library` with plots, reports, the web server and the progress bar."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Unpack

from msgspec import Meta

from arena import entrants, ratings, terminal, web
from arena.api import Library
from arena.base.errors import UsageError
from arena.base.execution_options import OnEvent
from arena.base.option_types import File, Force, Name, Trust, with_suffix
from arena.base.parameters import checked
from arena.ratings.options import CompareOptions, FitOptions, Plot, TableOptions, Title, XKey
from players.option import Option
from referee.support.suggestions import for_pages, option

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
        plot: Plot = None,
        title: Title = None,
        x: XKey = None,
        by: Annotated[str | None, Option("In the chart, colour and average the runs by this attribute.", "KEY")] = None,
        force: Force = False,
        **options: Unpack[TableOptions],
    ) -> "ratings.EloTable":
        """Compute the Elo table from the stored games, with 95% confidence intervals. `plot` also saves a chart.

        `run`, `tag` and `hide_retired` only choose which rows are shown: the games of the other entrants still count.

        Args:
            **options: See `TableOptions`. The main ones are `tournament`, `anchor`, `by_side` and `cross_table`.

        Returns:
            An `EloTable`, whose `players` are the rows, and whose `difference` compares any two entrants.

        Raises:
            UsageError: If an option is invalid, or `plot` does not end in .png, .svg or .pdf.
            ArenaError: If there are no games to rate, or `plot` would overwrite a file that is not an earlier chart and
                `force` is not set.

        Example:
            >>> for row in Arena().elo(anchor="gen0").players:
            ...     print(f"{row.name}: {row.elo:.0f} ({row.low:.0f} to {row.high:.0f})")
        """
        if (path := self._plot_path(plot, force, title=title, x=x, by=by)) is None:
            return super().elo(**options)
        standings = self._standings(options, with_gates=True)
        table, chart = self._table(standings, options), web.ratings_chart(standings, x, by)
        web.save_chart(chart, standings, path, title)
        return table.carrying(caption=chart.caption)

    @checked
    def compare(
        self,
        *runs: Name,
        plot: Plot = None,
        title: Title = None,
        force: Force = False,
        **options: Unpack[CompareOptions],
    ) -> "ratings.Comparison":
        """Compare groups of training runs at equal progress, to find out which setting is better across seeds.

        The runs are grouped by the attribute `by`, and each group's trends are averaged at one point of the axis `x`.
        The intervals include the spread between runs as well as the noise of the games. If `x` is `sims` or
        `ms_per_turn`, it instead compares the networks that are rated at several budgets, such as `NAME@5` and
        `NAME@20`. No games are played; call `rate` first.

        Args:
            *runs: Names or glob patterns of training runs, or for `sims` and `ms_per_turn` also of networks. By default
                all that are not retired are compared.
            **options: See `CompareOptions`. The main ones are `by`, `x` and `at`.

        Returns:
            A `Comparison`, whose `leader` is the group that is surely ahead, or None.

        Raises:
            UsageError: If a run is unknown, or `by`, `x` or `at` does not fit the runs.
            ArenaError: If no run is rated, or `plot` would overwrite a file that is not an earlier chart and `force` is
                not set.

        Example:
            >>> comparison = Arena().compare(by="lr", plot="lr.pdf")
            >>> print(comparison.leader, *comparison.summary)
        """
        if (path := self._plot_path(plot, force, title=title)) is None:
            return super().compare(*runs, **options)
        standings, experiment = self._experiment(runs, options)
        comparison = ratings.compare(experiment, options["at"])
        chart = web.experiment_chart(experiment, comparison.at)
        web.save_chart(chart, standings, path, title)
        return comparison.carrying(caption=chart.caption)

    def _plot_path(self, plot: File | None, force: bool, **chart_options: str | None) -> Path | None:
        """Return the checked path of the chart to write. If there is none, no option of a chart may be given."""
        if plot is None:
            if given := [name for name, value in chart_options.items() if value is not None]:
                raise UsageError(f"{option(given[0])} only changes the chart; add {option('plot', 'chart.png')}")
            return None
        path = with_suffix(plot, *web.PLOT_SUFFIXES)
        self._calls.check_outputs(force, path, mark=web.PLOT_MARK)
        return path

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
