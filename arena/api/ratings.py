"""The methods of `Arena` for ratings."""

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
    """The part of `Arena` for ratings."""

    @checked
    def elo(self, **options: Unpack[TableOptions]) -> "ratings.EloTable":
        """The Elo table, with 95% intervals."""
        return self._table(self._standings(options), options)

    @checked
    def generations(self, *runs: Name, **options: Unpack[FitOptions]) -> "ratings.Generations":
        """The checkpoints of these runs, or of all, each with its gain over its parent and its run's trend.

        The list's `summary` has the conclusions, as sentences.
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
