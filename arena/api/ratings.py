"""The methods of `Arena` that compute ratings from the stored games."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Unpack

from arena import entrants, ratings
from arena.api.calls import Methods
from arena.base.option_types import Name
from arena.base.parameters import checked
from arena.ratings.options import CompareOptions, FitOptions, TableOptions, XKey
from records.db.database import Store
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
    def generations(self, *runs: Name, x: XKey = None, **options: Unpack[FitOptions]) -> "ratings.Generations":
        """List the checkpoints of training runs, with each one's rating, its gain over its parent and the run's trend.

        A run's trend is a smooth curve fitted to its checkpoints' ratings. No games are played; call `rate` first.

        `x` names the measure of training progress, such as `step` or `hours`, and the summary compares the runs at the
        same value of it. If `x` is `sims` or `ms_per_turn`, there is instead one row for each search budget at which a
        network is rated, such as `NAME@5` and `NAME@20` (5 and 20 simulations per decision).

        Args:
            *runs: Names or glob patterns of training runs. By default all runs are listed.
            **options: See `FitOptions`. The main ones are `tournament`, `exclude` and `anchor`.

        Returns:
            `Generations`, a list with a `Generation` for each checkpoint. Its `summary` gives the conclusions as
            sentences.

        Raises:
            UsageError: If a run is unknown, or no checkpoint has a value for `x`.
            ArenaError: If no entrant has a run or a generation.

        Example:
            >>> for sentence in Arena().generations().summary:
            ...     print(sentence)
        """
        if x in ratings.BUDGETS:
            return ratings.describe_budgets(*self._experiment(runs, {**options, "by": None, "x": x, "at": None}))
        with self._calls.open("read") as context:
            found, standings = lineages(context.store), None
            if not found:
                raise ArenaError(
                    f"no entrant has a run or a generation; {command('register')} infers them from file paths"
                )
            wanted = entrants.matching_runs(runs, [each.run for each in found.values() if each.run])
            with suppress(ratings.NoGames):
                standings = _fitted(context.store, options)
            gates = ratings.stored_gates(context.store, found)
        axis = None if x is None else ratings.progress_axis(found, x)
        return ratings.describe_runs(standings, found, gates, wanted if runs else None, axis)

    @checked
    def compare(self, *runs: Name, **options: Unpack[CompareOptions]) -> "ratings.Comparison":
        """Compare the Elo of groups of training runs at the same point in training, such as the same step.

        The runs are grouped by the attribute `by`, such as `lr`. `Arena.compare` extends this method with a chart.

        Args:
            *runs: Names or glob patterns of training runs. By default all that are not retired are compared.
            **options: See `CompareOptions`. The main ones are `by`, `x` and `at`.

        Returns:
            A `Comparison`.

        Raises:
            ArenaError: If no run is rated, or an option does not fit the runs.
        """
        return ratings.compare(self._experiment(runs, options)[1], options["at"])

    def _experiment(
        self, runs: Sequence[str], options: CompareOptions
    ) -> "tuple[ratings.Standings, ratings.Experiment]":
        """Fit the ratings, and group the chosen training runs by the attribute in the `by` option.

        If the `x` option is a search budget (`sims` or `ms_per_turn`), `runs` may also name individual networks.
        """
        with self._calls.open("read") as context:
            standings = _fitted(context.store, options).with_gates(context.store)
        run_of = {name: lineage.run for name, lineage in standings.lineages.items() if lineage.run}
        if options["x"] in ratings.BUDGETS:
            networks = [name for name, each in standings.entrants.items() if each.model and not each.is_variant]
            chosen = set(entrants.matching_runs(runs, [*run_of.values(), *networks]))
            chosen |= {name for name, run in run_of.items() if run in chosen}
        else:
            chosen = set(entrants.matching_runs(runs, run_of.values()))
        return standings, ratings.experiment_of(standings, chosen if runs else None, options["by"], options["x"])

    def _standings(self, options: TableOptions, *, with_gates: bool = False) -> "ratings.Standings":
        """Fit the ratings, and keep the rows that the options select.

        `with_gates` also loads the results of gating matches, which test whether a checkpoint should replace the best
        network so far.
        """
        with self._calls.open("read") as context:
            standings = _fitted(context.store, options)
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


def _fitted(store: Store, options: FitOptions) -> "ratings.Standings":
    return ratings.rate(store, ratings.scope_of(options), options["prior"], options["anchor"]).with_details(store)
