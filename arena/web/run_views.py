"""What the page of runs says about their ratings: the results of `generations` and `compare`, and a chart."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from arena.ratings.experiments.comparison import Comparison, compare
from arena.ratings.experiments.experiment import experiment_of
from arena.ratings.experiments.grouping import grouping_keys, run_settings
from arena.ratings.sprt.gates import stored_gates
from arena.ratings.tables.standings import NoGames, Scope, Standings, rate
from arena.ratings.trends.axes import BUDGETS, axis_keys, progress_axis
from arena.ratings.trends.conclusions import Generations, describe_runs
from arena.ratings.trends.generations import Generation, generations_of, rows_by_run
from arena.web.charts import Chart
from arena.web.comparison_chart import experiment_chart
from arena.web.elo_chart import elo_chart
from records.db.database import Store
from records.db.lineage import Lineage, lineages
from referee.support.errors import ArenaError


@dataclass(frozen=True, slots=True)
class RunsQuery:
    """What the reader has chosen on the page of runs.

    Attributes:
        scope: The games to rate.
        runs: The names of the chosen runs. If there are none, all are described.
        by: The attribute to group the runs by, or None.
        x: The name of the quantity on the x axis, such as `sims`. If None, it is the generation or the training step.
        at: The x value at which the runs are compared. If None, it is the largest that every group has reached.
    """

    scope: Scope
    runs: tuple[str, ...]
    by: str | None
    x: str | None
    at: float | None


@dataclass(frozen=True, slots=True)
class RunRow:
    """One run in the table of all runs.

    Attributes:
        checkpoints: Its number of checkpoints.
        newest: Its latest rated checkpoint, or None if none is rated.
        regressions: The names of its checkpoints that are flagged as regressions.
        is_retired: Whether all its checkpoints are retired.
    """

    checkpoints: int
    newest: Generation | None
    regressions: list[str]
    is_retired: bool


@dataclass
class RunsView:
    """The answer to a `RunsQuery`.

    Attributes:
        rows: Every run that has checkpoints, whether it is chosen or not, keyed by name.
        axis_keys: The values that `x` can have.
        grouping_keys: The values of `by` that tell runs apart.
        generations: The chosen runs' checkpoints and conclusions, as `Arena.generations` gives them.
        comparison: The result of `Arena.compare`, or None if nothing can be compared.
        chart: The chart of the chosen runs, or None if there is nothing to draw.
        problem: If the runs cannot be compared as asked, the message that says why.
    """

    rows: dict[str, RunRow]
    axis_keys: list[str]
    grouping_keys: list[str] = field(default_factory=list)
    generations: Generations = field(default_factory=Generations)
    comparison: Comparison | None = None
    chart: Chart | None = None
    problem: str = ""


def runs_view(query: RunsQuery, store: Store) -> RunsView:
    """Fit the ratings, and build the data for the page of training runs.

    If the query's `by`, `x` or `at` does not suit the runs, the result's `problem` says why, and the fields that were
    computed before the failure are still filled in.
    """
    standings = None
    with suppress(NoGames):
        standings = rate(store, query.scope).with_details(store).with_gates(store)
    found = standings.lineages if standings else lineages(store)
    gates = standings.gates if standings else stored_gates(store, found)
    by_run = rows_by_run(generations_of(standings.table if standings else None, found))
    view = RunsView({run: _row(own, found) for run, own in by_run.items() if run}, axis_keys(found))
    view.grouping_keys = grouping_keys(run_settings(standings)) if standings else []
    try:
        axis = None if query.x is None or query.x in BUDGETS else progress_axis(found, query.x)
        view.generations = describe_runs(standings, found, gates, query.runs or None, axis)
        if standings is None or not (rated := {row.name for row in view.generations if row.group}):
            return view
        if query.by is None and query.x not in BUDGETS:
            yardsticks = {row.name for row in standings.rows if row.name not in found}
            view.chart = elo_chart(standings.showing(rated | yardsticks), axis, frozenset(query.runs))
        _add_comparison(view, standings, query)
    except ArenaError as error:
        view.problem = str(error)
    return view


def _row(checkpoints: list[Generation], found: Mapping[str, Lineage]) -> RunRow:
    return RunRow(
        checkpoints=len(checkpoints),
        newest=next((each for each in reversed(checkpoints) if each.group), None),
        regressions=[each.name for each in checkpoints if each.flag == "regression"],
        is_retired=all(found[each.name].entrant.retired for each in checkpoints),
    )


def _add_comparison(view: RunsView, standings: Standings, query: RunsQuery) -> None:
    """Compare the chosen runs, and store the result in `view.comparison`.

    If `view` does not already have an Elo chart of the individual runs, it also gets a chart of the comparison.
    """
    chosen = {row.name for row in view.generations} if query.x in BUDGETS else query.runs
    experiment = experiment_of(standings, chosen if query.runs else None, query.by, query.x)
    view.comparison = compare(experiment, query.at)
    view.chart = view.chart or experiment_chart(experiment, view.comparison.at)
