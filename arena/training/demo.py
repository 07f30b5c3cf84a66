"""`arena demo`: the whole product in a couple of minutes."""

from arena.cli.elo_output import show_ratings
from arena.cli.output import say, show
from arena.execution.types import RunOptions
from arena.ratings.standings import Scope, standings
from arena.scheduler.fixtures import TournamentSpec
from arena.scheduler.formats import pairings_of, play_pairs
from arena.scheduler.session import open_session
from arena.training.loop import Budget, train_run
from players.agents.builtins import YARDSTICKS
from records.store import Store

NAME = "demo"
GROWTH = 5.0
"""Strength grows with the logarithm of the games played, so this makes the steps about even."""


def run_demo(store: Store, generations: int, games: int, pairs: int, options: RunOptions) -> None:
    """`games` is for the last generation."""
    say(f"Training {generations} generations of a small network from nothing.")
    budget = Budget(generations=generations, games=games / GROWTH ** (generations - 1), pairs=0, growth=GROWTH)
    train_run(store, NAME, {"blocks": 2, "seed": 1, "batch_size": 128}, budget, options)
    say("Playing the league.")
    names = [*(f"{NAME}-{number}" for number in range(generations)), *YARDSTICKS]
    with open_session(store, TournamentSpec(NAME), names, options) as session:
        play_pairs(session, pairings_of(names), pairs)
    show()
    show_ratings(standings(store, Scope((NAME,))))
