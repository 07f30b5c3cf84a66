"""The note that `register` gives when a lower precision will not make a network faster on this CPU."""

from functools import partial

from players.inference.speed import positions_per_second
from players.networks.backends.threads import torch_threads
from players.networks.model import Model
from players.networks.network import Network
from players.networks.validation.trial_positions import varied_positions

_WORTHWHILE_SPEED_UP = 1.1
_BATCH = 32

_speed_ups: dict[tuple[str, int, str], float] = {}
"""The speed-up over fp32 for each layout, size and precision, so that a folder of checkpoints is timed only once."""


def precision_notes(model: Model, network: Network, precision: str) -> list[str]:
    """Benchmark a reduced precision against fp32 on the CPU, and return a note if it is not clearly faster.

    `network` is `model`, already loaded in `precision`.
    """
    if precision == "fp32":
        return []
    key = model.layout.to_json(), model.parameters // 10_000, precision
    if key not in _speed_ups:
        states = varied_positions().states[:_BATCH]
        with torch_threads(1):
            rates = [
                positions_per_second(partial(each.evaluate_states, states), len(states))
                for each in (network, Network(model))
            ]
        _speed_ups[key] = rates[0] / rates[1]
    if (speed_up := _speed_ups[key]) >= _WORTHWHILE_SPEED_UP:
        return []
    verdict = "slower than" if speed_up < 1 / _WORTHWHILE_SPEED_UP else "about as fast as"
    return [f"on this CPU, the network in {precision} is {verdict} in fp32 ({speed_up:.1f} times the speed)"]
