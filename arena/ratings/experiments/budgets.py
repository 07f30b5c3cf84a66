"""The rows of `Arena.generations` when the x axis is a search budget: simulations, or CPU time per turn.

Each row is one network at one budget, such as `NAME@20` for 20 simulations.
"""

import numpy as np

from arena.ratings.experiments.comparison import compare
from arena.ratings.experiments.experiment import Experiment
from arena.ratings.tables.standings import Standings
from arena.ratings.trends.conclusions import Generations
from arena.ratings.trends.generations import Generation, with_gains


def describe_budgets(standings: Standings, experiment: Experiment) -> Generations:
    """List each network's search budgets in rising order, each with its Elo gain, and compare the networks."""
    rated, rows = {row.name: row for row in standings.table.rows}, []
    for curve in experiment.curves:
        network, previous = standings.entrants[curve.name], None
        trends = curve.ratings_at(np.array(list(curve.points.values())))
        for (name, x), trend in zip(curve.points.items(), trends, strict=True):
            rating = rated[name].rating
            row = Generation(
                run=network.run_name,
                name=name,
                generation=network.generation,
                step=network.step,
                group=curve.table_group,
                elo=rating.elo,
                low=rating.low,
                high=rating.high,
                bound=rating.bound,
                rests_on_gates=standings.rests_on_gates(rated[name]),
                trend=trend.elo,
                trend_low=trend.low,
                trend_high=trend.high,
                previous=previous,
                x=x,
            )
            rows.append(row)
            previous = name
    rows = with_gains(standings.table, rows)
    for row in rows:
        row.carrying(row_above=row.previous, details=standings.details_of(row.name))
    return Generations(rows, compare(experiment).summary)
