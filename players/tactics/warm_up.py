"""Running each of this package's kernels once, which compiles it or loads it from the cache."""

from players.tactics.actions import every_turn
from players.tactics.alphabeta import TurnSearch, best_turn
from players.tactics.kernels.turn_facts import turn_facts
from players.tactics.solver import solve
from referee.warm_up import warm_up as warm_up_referee


def warm_up_alphabeta() -> None:
    best_turn(warm_up_referee(), 0, 1)


def warm_up_solver() -> None:
    game = warm_up_referee()
    solve(game, 1)
    every_turn(game)
    turn_facts(game.state())
    TurnSearch(game, 0, 1).action_scores(game)
