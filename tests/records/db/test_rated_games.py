"""`Filter.rated_with` selects in SQL the same games that `standings.rate` selects in numpy."""

import random
from collections import Counter
from pathlib import Path

import pytest

from arena.ratings.tables.standings import Scope, rate
from records.db import entrants, game_writer, games, tournaments
from records.db.database import open_store
from records.db.entrants import Entrant, EntrantKind
from records.record import GameFlags

NAMES = ("a", "b", "c", "d", entrants.UNKNOWN)
ENDINGS = [("doctor", "connection"), ("plague", "colonies"), (None, "turn_limit"), ("doctor", "time"), (None, None)]


def store_random_games(store, seed):
    """Store games of every kind, including repeats that differ in tournament, flags or being finished."""
    rng = random.Random(seed)
    players = [entrants.id_of(store, entrants.save(store, Entrant(name, EntrantKind.IMPORTED)).name) for name in NAMES]
    events = [tournaments.id_of(store, name, create=True) for name in ("x", "y", "z")]
    for _ in range(600):
        play_key = rng.randrange(16)
        winner, reason = ENDINGS[play_key % 4] if rng.random() < 0.9 else ENDINGS[-1]
        row = {"tournament": rng.choice(events), "doctor": rng.choice(players), "plague": rng.choice(players)}
        row |= {"kind": sum(flag for flag in GameFlags if rng.random() < 0.2), "winner": winner, "reason": reason}
        game_writer.insert(store, row | {"turns": 9, "setup": b"", "setup_key": play_key, "play_key": play_key}, "")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "scope",
    [
        Scope(),
        Scope(include=GameFlags.PERSON),
        Scope(include=GameFlags.PERSON | GameFlags.PLAYED_SETUP),
        Scope(tournaments=("x", "z")),
        Scope(exclude=("y",)),
    ],
)
def test_sql_and_numpy_agree_on_which_games_are_rated(scope, seed):
    with open_store(Path("arena.db"), "create") as store:
        with store.transaction():
            store_random_games(store, seed)
        selected = list(games.select(store, scope.rated_games(store), with_sgf=False))
        kinds = dict(store.execute("SELECT id, kind FROM games").fetchall())
        standings = rate(store, scope)

    def by_entrant(chosen):
        return Counter(name for game in chosen for name in (game.doctor, game.plague))

    assert standings.repeats
    assert {row.name: row.games for row in standings.rows} == by_entrant(selected)
    assert standings.gating_games == by_entrant(game for game in selected if kinds[game.id] & GameFlags.SEQUENTIAL)
