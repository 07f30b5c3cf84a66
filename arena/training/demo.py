"""`arena demo`, which trains and rates a small network."""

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
"""The ratio of games between consecutive generations. Strength grows with log(games), so the Elo gains are
about equal.
"""
RATED_SIMS = 20
"""The MCTS simulations of the demo's generations. It is lower than in `arena train`, to keep the tournament short."""
_CHOICES = ConfigChoices(
    {"blocks": 2, "encoding": "planes-1", "sims": 8, "batch_size": 128, "seed": 1}
    | {"teacher": False, "tactics": False}
)
"""The demo's hyperparameters: self-play only, as compiling alpha-beta and the solver takes longer than its training."""


def run_demo(context: Context, generations: int, games: int, pairs: int) -> EloTable:
    """Train a small network from scratch, and rate its generations in a round robin with built-in players.

    The round robin is extended after every second generation, and again at the end.

    Args:
        context: The call's database, event handler and execution options.
        generations: The number of generations to train.
        games: The number of training games for the last generation. Earlier generations get fewer.
        pairs: The number of pairs of games for each pairing in the round robin.

    Returns:
        The final rating table.
    """
    store, emit = context.store, context.emit

    def play_league() -> None:
        names = (*(entrant.name for entrant in runs.generations(store, NAME)), *YARDSTICKS)
        TournamentRequest(RoundRobin, Terms(NAME), Plan(names, pairs)).run(context)

    def rate_during_training(event: Event) -> None:
        if isinstance(event, GenerationFinished) and event.generation % 2 and event.generation < generations - 1:
            play_league()
            event = replace(event, tournament=NAME)
        emit(event)

    emit(Notice(f"Training {generations} generations of a small network from scratch."))
    first_games = games / GROWTH ** (generations - 1)
    budget = Budget(generations=generations, games=first_games, pairs=0, rated_sims=RATED_SIMS, growth=GROWTH)
    train_run(replace(context, emit=rate_during_training), NAME, _CHOICES, budget)
    play_league()
    return elo_table(rate(store, Scope((NAME,))))
