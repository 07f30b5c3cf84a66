"""The process that measures what one core does on bare batches: a network, with no search and no bus."""

import random
import time

import numpy as np

from players.agents.specs import CPU_BATCH, GPU_BATCH, NetworkSpec
from referee import Game, random_setup
from referee.rules.state import STATE, Array
from referee.server.channel import ParentChannel
from referee.server.control import ControlMessage, Heartbeat


class Measure(ControlMessage):
    """Evaluate batches for `seconds`, and answer with a `Heartbeat` whose `evaluations` is their rate."""

    network: NetworkSpec
    device: str
    start_at: float
    """By the wall clock, so that all cores are measured while all are busy."""
    seconds: float


def _positions(count: int) -> Array:
    """Decisions from random games, since the work of encoding a position depends on its stage."""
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
    channel: ParentChannel[Measure] = ParentChannel(Measure)
    command = channel.wait()
    _, network = command.network.load(command.device)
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
