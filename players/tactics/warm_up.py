"""JIT warm-up: calling each tactics kernel once, so that numba compiles it or loads it from the cache."""

from players.tactics.actions import every_turn
from players.tactics.alphabeta import TurnSearch, best_turn
from players.tactics.kernels.turn_facts import turn_facts
from players.tactics.solver import solve
from referee.warm_up import warm_up as warm_up_referee


def warm_up_alphabeta() -> None:
    """Compile or load the kernels of the alpha-beta search."""
    best_turn(warm_up_referee(), 0, 1)


def warm_up_solver() -> None:
    """Compile or load the kernels of the solver, turn enumeration, `turn_facts` and action scoring."""
    game = warm_up_referee()
    solve(game, 1)
    every_turn(game)
    turn_facts(game.state())
    TurnSearch(game, 0, 1).action_scores(game)
