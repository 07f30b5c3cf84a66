"""The result of `arena best`: the entrant picked as strongest, and the estimates for every entrant considered."""

from dataclasses import dataclass

import numpy as np

from arena import ratings
from arena.base.results import Result, Results
from arena.base.text import listed
from arena.execution.types import ResolvedEntrants
from arena.scheduler.result import TournamentResult
from referee.support.errors import ArenaError


@dataclass(frozen=True, kw_only=True)
class Contender(Result):
    """One of the entrants that `Arena.best` compared, with its final estimates.

    Attributes:
        name: The entrant's name.
        run: The name of its training run, if it has one.
        elo: Its rating on the scale of `Arena.elo`, corrected for the winner's curse: the posterior mean, which is
            shrunk towards what its run and the rest of the field predict.
        low: The lower end of the 95% credible interval of `elo`, measured against the mean of the contenders.
        high: The upper end of that interval.
        table_elo: The uncorrected rating that `Arena.elo` shows. None if no games connect it to the pick.
        chance_best: The probability, from 0 to 1, that it is the strongest contender.
        games: Its number of rated games, in all tournaments.
    """

    name: str
    run: str | None
    elo: float
    low: float
    high: float
    table_elo: float | None
    chance_best: float
    games: int


@dataclass(frozen=True, kw_only=True)
class BestResult(TournamentResult):
    """The result of `Arena.best`.

    Its `reached` says whether the picked entrant is expected to be within the tolerance, in Elo, of the strongest.

    Attributes:
        best: The name of the pick, which is the contender with the highest corrected rating.
        expected_loss: The expected Elo by which the truly strongest contender leads the pick.
        contenders: All contenders that were not withdrawn: the pick, and then the others by falling `elo`.
    """

    best: str
    expected_loss: float
    contenders: list[Contender]


def best_result(
    summary: TournamentResult,
    state: "ratings.RaceState",
    table: "ratings.RatingTable | None",
    entrants: ResolvedEntrants,
) -> BestResult:
    """Build the result of `Arena.best` from the summary of play, the final posterior and the Elo table.

    Raises:
        ArenaError: If no contender that remains has a rated game.
    """
    if table is None or not state.games.any():
        why = f"{listed(summary.withdrawn)} had to be withdrawn" if summary.withdrawn else "none was played"
        raise ArenaError(f"there are no games to choose the best from, since {why}")
    pick, rows = state.pick, {row.name: row for row in table.rows}
    group = rows[state.names[pick]].group
    in_table = {name: row.rating.elo for name, row in rows.items() if row.group == group}
    # Games fix only differences. Shrinking leaves the mean that is weighted by games in place, so that sets the level.
    weights = state.games * [name in in_table for name in state.names]
    level = np.average([in_table.get(name, 0.0) for name in state.names] - state.means, weights=weights)
    low, high = np.quantile(state.samples, [0.025, 0.975], axis=0) + level
    contenders = Results(
        Contender(
            name=state.names[k],
            run=entrants[state.names[k]].entrant.run_name,
            elo=float(state.means[k] + level),
            low=float(low[k]),
            high=float(high[k]),
            table_elo=in_table.get(state.names[k]),
            chance_best=float(state.chances[k]),
            games=int(state.games[k]),
        )
        for k in sorted(range(len(state.names)), key=lambda k: (k != pick, -state.means[k]))
    )
    return BestResult(**vars(summary), best=state.names[pick], expected_loss=state.expected_loss, contenders=contenders)
