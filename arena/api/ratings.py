"""The methods of `Arena` for ratings."""

from typing import Unpack

from arena import entrants, ratings
from arena.api.calls import Methods
from arena.base.option_types import as_names
from arena.base.parameters import checked
from arena.ratings.options import TableOptions


class RatingMethods(Methods):
    """The part of `Arena` for ratings."""

    @checked
    def elo(self, **options: Unpack[TableOptions]) -> "ratings.EloTable":
        """The Elo table, with 95% intervals."""
        return self._table(self._standings(options), options)

    def _standings(self, options: TableOptions) -> "ratings.Standings":
        with self._calls.open("read") as context:
            standings = ratings.rate(context.store, ratings.scope_of(options), options["prior"], options["anchor"])
            shown = entrants.shown_names(context.store, as_names(options["tag"]), options["hide_retired"])
        return standings.showing(shown)

    def _table(self, standings: "ratings.Standings", options: TableOptions) -> "ratings.EloTable":
        return ratings.elo_table(
            standings,
            by_side=options["by_side"],
            cross_table=options["cross_table"],
            best_per_generation=options["best_per_generation"],
        )
