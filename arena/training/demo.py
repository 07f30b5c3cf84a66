"""`arena demo`: the whole product in under two minutes, compiling included."""

from dataclasses import replace

from arena.base.context import Context
from arena.base.events import Event, Notice
from arena.ratings.tables.results import EloTable, elo_table
from arena.ratings.tables.standings import Scope, rate
from arena.scheduler.kinds import RoundRobin
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms
from arena.training.budget import Budget
from arena.training.events import GenerationFinished
from arena.training.loop import train_run
from arena.training.start import ConfigChoices
from players.agents.builtins import YARDSTICKS
from records.db import runs
from records.db.tournaments import Plan

NAME = "demo"
GROWTH = 3.0
"""Strength grows with the logarithm of the games played, so this makes the steps about even."""
RATED_SIMS = 20
"""Fewer than `arena train` gives its generations, which keeps the league short."""
_CHOICES = ConfigChoices(
    {"blocks": 2, "encoding": "planes-1", "sims": 8, "batch_size": 128, "reuse": 3.0, "seed": 1}
    | {"teacher": False, "tactics": False}
)
"""Self-play alone. Alpha-beta and the solver would take longer to compile than the demo takes to train."""


def run_demo(context: Context, generations: int, games: int, pairs: int) -> EloTable:
    """The league is played on after every second generation, and at the end. `games` is for the last generation."""
    store, emit = context.store, context.emit

    def play_league() -> None:
        names = (*(entrant.name for entrant in runs.generations(store, NAME)), *YARDSTICKS)
        TournamentRequest(RoundRobin, Terms(NAME), Plan(names, pairs)).run(context)

    def rate_as_it_goes(event: Event) -> None:
        if isinstance(event, GenerationFinished) and event.generation % 2 and event.generation < generations - 1:
            play_league()
            event = replace(event, tournament=NAME)
        emit(event)

    emit(Notice(f"Training {generations} generations of a small network from nothing."))
    first_games = games / GROWTH ** (generations - 1)
    budget = Budget(generations=generations, games=first_games, pairs=0, rated_sims=RATED_SIMS, growth=GROWTH)
    train_run(replace(context, emit=rate_as_it_goes), NAME, _CHOICES, budget)
    play_league()
    return elo_table(rate(store, Scope((NAME,))))
