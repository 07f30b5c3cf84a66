"""`arena demo`: the whole product in a couple of minutes."""

from arena.events import Emit, Notice
from arena.execution.types import RunOptions
from arena.ratings.results import EloTable, elo_table
from arena.ratings.standings import Scope, rate
from arena.scheduler.formats import run_tournament
from arena.scheduler.spec import TournamentSpec
from arena.training.budget import Budget
from arena.training.loop import train_run
from arena.training.start import ConfigChoices
from players.agents.builtins import YARDSTICKS
from records.store import Store
from records.tournaments import Plan

NAME = "demo"
GROWTH = 5.0
"""Strength grows with the logarithm of the games played, so this makes the steps about even."""


def run_demo(store: Store, generations: int, games: int, pairs: int, options: RunOptions, emit: Emit) -> EloTable:
    """`games` is for the last generation."""
    emit(Notice(f"Training {generations} generations of a small network from nothing."))
    budget = Budget(generations=generations, games=games / GROWTH ** (generations - 1), pairs=0, growth=GROWTH)
    train_run(store, NAME, ConfigChoices(blocks=2, seed=1, batch_size=128), budget, options, emit)
    names = (*(f"{NAME}-{number}" for number in range(generations)), *YARDSTICKS)
    run_tournament(store, TournamentSpec(NAME, openings_if_new="balanced"), Plan(names, pairs), options, emit)
    return elo_table(rate(store, Scope((NAME,))))
