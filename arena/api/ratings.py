"""The methods of `Arena` for ratings and their pages."""

from __future__ import annotations

from contextlib import ExitStack

from arena import (
    defaults,
    entrants,
    ratings,
    web,
)
from arena.api.calls import Methods
from arena.arguments import (
    Names,
    StrPath,
    as_names,
    checked,
    text,
    with_suffix,
)
from arena.events import Emit, Serving


class RatingMethods(Methods):
    """The part of `Arena` for ratings and their pages."""

    @checked()
    def elo(
        self,
        *,
        tournament: Names = (),
        include: Names = (),
        exclude: Names = (),
        anchor: ratings.Anchors | None = None,
        prior: float | None = None,
        tag: Names = (),
        hide_retired: bool = False,
        by_side: bool = False,
        cross_table: bool = False,
        best_per_generation: bool = False,
        plot: StrPath | None = None,
        force: bool = False,
    ) -> ratings.EloTable:
        """The Elo table, with 95% intervals. `plot` saves its chart too, as .png or .svg.

        `tag` and `hide_retired` choose the rows that are shown. The games of the others still count.
        """
        chart = with_suffix(plot, ".png", ".svg") if plot else None
        if chart:
            self._calls.check_outputs(force, chart, mark=web.PLOT_MARK)
        with self._calls.job("read") as (store, _):
            standings = ratings.rate(
                store, ratings.Scope.of(as_names(tournament), as_names(include), as_names(exclude)), prior, anchor
            )
            standings = standings.showing(entrants.shown_names(store, as_names(tag), hide_retired))
        table = ratings.elo_table(
            standings, by_side=by_side, cross_table=cross_table, best_per_generation=best_per_generation
        )
        if chart:
            web.save_elo_chart(standings, chart)
        return table

    @checked(host=text, wait=bool)
    def serve(
        self, *, host: str = "127.0.0.1", port: int = defaults.WEB_PORT, wait: bool = True, on_event: Emit | None = None
    ) -> web.WebServer:
        """Serve the league, the games and a board to play on, until interrupted. `port=0` takes any free one.

        With `wait=False` it returns at once, and serves until the result is closed. On any address but loopback it is
        read-only.
        """
        if self.path.exists():
            with self._calls.job("read"):
                pass  # So that a file that is not a database is refused now, and not on every page.
        server = web.WebServer(self.path, host, port)
        with ExitStack() as stack, self._calls.events(on_event) as emit:
            stack.enter_context(server)
            emit(Serving(server.url))
            if wait:
                server.wait()
            stack.pop_all()
        return server

    @checked()
    def report(
        self,
        file: StrPath,
        *,
        tournament: Names = (),
        include: Names = (),
        exclude: Names = (),
        anchor: ratings.Anchors | None = None,
        prior: float | None = None,
        force: bool = False,
    ) -> web.ReportResult:
        """Write one offline HTML page with the ratings, charts and a game viewer."""
        path, scope = (
            with_suffix(file, ".html", ".htm"),
            ratings.Scope.of(as_names(tournament), as_names(include), as_names(exclude)),
        )
        self._calls.check_outputs(force, path, mark=web.REPORT_MARK)
        with self._calls.job("read") as (store, _):
            return web.write_report(store, scope, prior, anchor, path)
