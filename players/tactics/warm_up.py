"""Running each of this package's kernels once, which compiles it or loads it from the cache."""

from players.tactics.actions import every_turn
from players.tactics.alphabeta import best_turn
from players.tactics.solver import solve
from referee.runtime.warm_up import warm_up as warm_up_referee


def warm_up() -> None:
    game = warm_up_referee()
    best_turn(game, 0, 1)
    every_turn(game)
    solve(game, 1)
