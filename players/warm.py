"""The process that compiles kernels into the cache, once, before any worker needs them."""

from referee.control import Private
from referee.lifeline import Lifeline

PARTS = ("search", "rules and planes")
"""They take about equally long, and compile side by side."""


class Compile(Private):
    part: str


def _compile_search() -> None:
    import numpy as np

    from players.search.search import decide, obvious
    from players.search.settings import Settings
    from referee.rules.state import Array
    from referee.terms import ACTIONS
    from referee.warm import warm_up

    class Indifferent:
        reads_setup = True

        def evaluate_states(self, states: Array) -> tuple[Array, Array]:
            return np.zeros((len(states), ACTIONS), np.float32), np.zeros(len(states), np.float32)

    for evaluator in (None, Indifferent()):
        decide(warm_up(), 0, Settings(1), evaluator)
    obvious(warm_up(), Settings(1))


def _compile_rules_and_planes() -> None:
    from players.baselines import random_move
    from players.networks.planes import encode
    from referee.warm import warm_up

    game = warm_up()
    random_move(game, 0)
    encode(game.state())


def main() -> None:
    line: Lifeline[Compile] = Lifeline(Compile)
    (_compile_search, _compile_rules_and_planes)[PARTS.index(line.wait().part)]()
    line.exit()


if __name__ == "__main__":
    main()
