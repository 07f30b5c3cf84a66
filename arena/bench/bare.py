"""A child process that measures a network's evaluation rate on "bare" batches: with no search and no referee."""

import random
import time

import numpy as np

from players.agents.specs import CPU_BATCH, GPU_BATCH, NetworkSpec
from players.inference.service import service_on
from referee import Game, random_setup
from referee.rules.state import STATE, Array
from referee.server.channel import ParentChannel
from referee.server.control import ControlMessage, Heartbeat


class Measure(ControlMessage):
    """The command to evaluate batches for a while, and to reply with a `Heartbeat`.

    The reply's `evaluations` field holds the number of positions evaluated per second.

    Attributes:
        network: The network to evaluate.
        device: The device to evaluate it on.
        start_at: When to start, as a Unix time. All processes start together, so each is measured under full load.
        seconds: How long to measure.
    """

    network: NetworkSpec
    device: str
    start_at: float
    seconds: float


def _positions(count: int) -> Array:
    """Sample positions that have several legal actions from random games.

    They come from all stages of a game, since the cost of encoding a position depends on the stage.

    Returns:
        Shape [count], dtype `STATE`.
    """
    chance, states = random.Random(0), list[bytes]()
    while len(states) < 10 * count:
        setup = random_setup(1, len(states))
        game = Game(setup.tiles, setup.history)
        while legal := game.legal_actions():
            if len(legal) > 1:
                states.append(game.state().tobytes())
            game.play(chance.choice(legal))
    return np.frombuffer(bytearray().join(chance.sample(states, count)), STATE)


def main() -> None:
    """Wait for one `Measure` command, carry it out, and exit."""
    channel: ParentChannel[Measure] = ParentChannel(Measure)
    command = channel.wait()
    network = service_on(command.device, lambda _text: None).evaluator(command.network)
    states = _positions(CPU_BATCH if command.device == "cpu" else GPU_BATCH)
    network.evaluate_states(states)
    time.sleep(max(0.0, command.start_at - time.time()))
    began, evaluations = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < command.seconds:
        evaluations += len(network.evaluate_states(states)[1])
    channel.send(Heartbeat(evaluations=round(evaluations / elapsed)))
    channel.exit()


if __name__ == "__main__":
    main()
