"""Do the intervals hold on real games? `python -m tests.arena.ratings.real_play` prints its figure in validation.md.

It plays 100 short matches, each with its own seed, and counts the intervals that cover the Elo of one long match with
another seed. The matches share one set of processes, since starting them would take longer than the games.
"""

from collections import defaultdict

import numpy as np

from arena.base.execution_options import execution_settings
from arena.entrants import roster
from arena.execution.schedule import Schedule
from arena.execution.unstored import play_unstored
from arena.ratings.fit.model import Games
from arena.ratings.sprt.verdicts import doctor_points
from arena.ratings.tables.table import RatingTable
from arena.scheduler.fixtures import fixture_of
from records.db.tournaments import Tournament

FIRST, SECOND = "alphabeta-2", "alphabeta-1"
SHORT_MATCHES, SHORT_PAIRS, LONG_PAIRS = 100, 25, 2500


def rating_of(played):
    doctor = np.array([game.fixture.doctor == SECOND for game in played], int)
    scores = np.array([doctor_points(game.ended.winner) / 2 for game in played])
    setups = np.array([game.fixture.number for game in played])
    table = RatingTable([FIRST, SECOND], Games(2, doctor, 1 - doctor, scores, setups), anchor=SECOND)
    return next(row.rating for row in table.rows if row.name == FIRST)


def main():
    pairs = {0: LONG_PAIRS} | dict.fromkeys(range(1, SHORT_MATCHES + 1), SHORT_PAIRS)
    schedule = Schedule(
        fixture_of(Tournament("match", seed, seed, None, False, book="balanced-1"), doctor, plague, number)
        for seed, count in pairs.items()
        for number in range(count)
        for doctor, plague in ((FIRST, SECOND), (SECOND, FIRST))
    )
    by_seed = defaultdict(list)
    for played in play_unstored(
        roster.resolve_all(None, [FIRST, SECOND]), schedule, execution_settings(), lambda _event: None
    ):
        by_seed[played.fixture.seed].append(played)
    long, *short = (rating_of(by_seed[seed]) for seed in pairs)
    print(f"The long match gives {long.elo:+.0f} ({long.low:+.0f} to {long.high:+.0f}).")
    print(f"{sum(each.low <= long.elo <= each.high for each in short)} of {len(short)} short matches cover that.")


if __name__ == "__main__":
    main()
