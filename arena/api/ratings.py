"""The methods of `Arena` that compute ratings from the stored games."""

from contextlib import suppress
from typing import Unpack

from arena import entrants, ratings
from arena.api.calls import Methods
from arena.base.option_types import Name
from arena.base.parameters import checked
from arena.ratings.options import FitOptions, TableOptions
from records.db.lineage import lineages
from referee.support.errors import ArenaError
from referee.support.suggestions import command


class RatingMethods(Methods):
    """The part of `Arena` that computes ratings from the stored games."""

    @checked
    def elo(self, **options: Unpack[TableOptions]) -> "ratings.EloTable":
        """Compute the Elo table, with 95% confidence intervals. `Arena.elo` extends this method with a chart.

        Args:
            **options: See `TableOptions`. The main ones are `tournament`, `anchor`, `by_side` and `cross_table`.

        Returns:
            An `EloTable`, whose `players` are the rows.

        Raises:
            ArenaError: If there are no games to rate, or an option is invalid.
        """
        return self._table(self._standings(options), options)

    @checked
    def generations(self, *runs: Name, **options: Unpack[FitOptions]) -> "ratings.Generations":
        """List the checkpoints of training runs, with each one's rating, its gain over its parent and the run's trend.

        No games are played; call `rate` first.

        Args:
            *runs: Names or glob patterns of training runs. By default all runs are listed.
            **options: See `FitOptions`. The main ones are `tournament`, `exclude` and `anchor`.

        Returns:
            `Generations`, a list with a `Generation` for each checkpoint. Its `summary` gives the conclusions as
            sentences.

        Raises:
            UsageError: If a run is unknown.
            ArenaError: If no entrant has a run or a generation.

        Example:
            >>> for sentence in Arena().generations().summary:
            ...     print(sentence)
        """
        with self._calls.open("read") as context:
            found, standings = lineages(context.store), None
            if not found:
                raise ArenaError(f"no entrant has a run or a generation; {command('register')} finds them in paths")
            wanted = entrants.matching_runs(runs, [each.run for each in found.values() if each.run])
            with suppress(ratings.NoGames):
                standings = ratings.rate(context.store, ratings.scope_of(options), options["prior"], options["anchor"])
            gates = ratings.stored_gates(context.store, found)
        return ratings.describe_runs(standings, found, gates, wanted if runs else None)

    def _standings(self, options: TableOptions, *, with_gates: bool = False) -> "ratings.Standings":
        """Fit the ratings, and keep the rows that the options select. `with_gates` adds the results of
        gating matches.
        """
        with self._calls.open("read") as context:
            standings = ratings.rate(context.store, ratings.scope_of(options), options["prior"], options["anchor"])
            shown = entrants.shown_names(context.store, entrants.Choice.of((), options), options["hide_retired"])
            standings = standings.with_gates(context.store) if with_gates else standings
        return standings.showing(shown)

    def _table(self, standings: "ratings.Standings", options: TableOptions) -> "ratings.EloTable":
        return ratings.elo_table(
            standings,
            by_side=options["by_side"],
            cross_table=options["cross_table"],
            best_per_generation=options["best_per_generation"],
        )
