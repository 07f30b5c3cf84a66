"""The process that compiles numba kernels into the cache before any worker needs them."""

from players.search.settings import network_settings
from referee.server.channel import ParentChannel
from referee.server.control import ControlMessage
from referee.support.compile_cache import failed_saves

NOT_SAVED_STATUS = 3
"""The exit status if the kernels were compiled, but could not all be written to the cache."""


class Compile(ControlMessage):
    """Command: compile one named group of kernels, and exit."""

    part: str


def _compile_search_and_samples() -> None:
    import numpy as np

    from players.learning.data.samples import SAMPLE, batch_of
    from players.search.search import decide, forced_action
    from referee.rules.state import Array
    from referee.types import ACTIONS
    from referee.warm_up import warm_up

    class Indifferent:
        """A dummy evaluator that returns zero logits and values.

        A search with it calls the same numba kernels as a search with a real network, and so compiles them.
        """

        reads_setup = reads_order = True

        def evaluate_states(self, states: Array) -> tuple[Array, Array]:
            return np.zeros((len(states), ACTIONS), np.float32), np.zeros(len(states), np.float32)

    for evaluator in (None, Indifferent()):
        decide(warm_up(), 0, network_settings(1), evaluator)
    forced_action(warm_up(), network_settings(1))
    batch_of(np.zeros(0, SAMPLE), np.zeros(0, np.int64))


def _compile_rules_and_planes() -> None:
    from players.agents.baselines import random_move
    from players.networks.encoding.planes import encode
    from referee.warm_up import warm_up

    game = warm_up()
    random_move(game, 0)
    encode(game.state())


def _compile_layers() -> None:
    import numpy as np
    import safetensors.numpy

    from players.agents.builtins import STARTER_WEIGHTS
    from players.networks.backends.cpu.layers import Affine, Linear
    from players.networks.backends.cpu.network import CpuNetwork
    from players.networks.layout import layout_in
    from referee.warm_up import warm_up

    network = CpuNetwork(layout_in(STARTER_WEIGHTS.layout), safetensors.numpy.load(STARTER_WEIGHTS.read()))
    network.evaluate_states(warm_up().state())
    Linear(Affine(np.zeros((1, 1), np.float32), np.zeros(1)))(np.zeros((1, 1), np.float32))


def _compile_alphabeta() -> None:
    from players.tactics.warm_up import warm_up_alphabeta

    warm_up_alphabeta()


def _compile_solver() -> None:
    from players.tactics.warm_up import warm_up_solver

    warm_up_solver()


_USUAL = {"search and samples": _compile_search_and_samples, "rules and planes": _compile_rules_and_planes}
"""The groups of kernels that every tournament needs. They take about equally long, and are compiled in parallel."""
_TACTICS = {"alpha-beta": _compile_alphabeta, "solver": _compile_solver}
_LAYERS = {"layers": _compile_layers}
USUAL_PARTS, TACTICS_PARTS, LAYERS_PARTS = tuple(_USUAL), tuple(_TACTICS), tuple(_LAYERS)


def main() -> None:
    channel: ParentChannel[Compile] = ParentChannel(Compile)
    compile_part = (_USUAL | _TACTICS | _LAYERS)[channel.wait().part]
    compile_part()
    channel.exit(NOT_SAVED_STATUS if failed_saves else 0)


if __name__ == "__main__":
    main()
