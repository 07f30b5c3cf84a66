"""The process that measures what one core does on bare batches: a network, with no search and no bus."""

import random
import time
from typing import Any

from records.weights import Weights
from referee.control import ControlMessage, Heartbeat
from referee.runtime.channel import ParentChannel


class Measure(ControlMessage):
    weights: Weights
    precision: str
    device: str
    start_at: float
    """By the wall clock, so that all cores are measured while all are busy."""
    seconds: float


def _positions(count: int) -> Any:
    """Decisions from random games: the work of encoding a position depends on its stage."""
    import numpy as np

    from referee import Game, random_setup
    from referee.rules.state import STATE

    chance, states = random.Random(0), list[bytes]()
    while len(states) < 10 * count:
        setup = random_setup(1, len(states))
        game = Game(setup.tiles, setup.history)
        while legal := game.legal_actions():
            states += [game.state().tobytes()] * (len(legal) > 1)
            game.play(chance.choice(legal))
    return np.frombuffer(bytearray().join(chance.sample(states, count)), STATE)


def main() -> None:
    channel: ParentChannel[Measure] = ParentChannel(Measure)
    command = channel.wait()
    from players.networks.model import parse_model
    from players.networks.network import Network

    network = Network(parse_model(command.weights.read()), command.precision, command.device)
    states = _positions(64 if command.device == "cpu" else 1024)
    network.evaluate_states(states)
    time.sleep(max(0.0, command.start_at - time.time()))
    began, evaluations = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < command.seconds:
        evaluations += len(network.evaluate_states(states)[1])
    channel.send(Heartbeat(evaluations=round(evaluations / elapsed)))
    channel.exit()


if __name__ == "__main__":
    main()
