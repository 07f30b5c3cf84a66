"""Train `expert`'s network from scratch, and save it: `python -m players.expert FILE`. See docs/tactics.md."""

import logging
import os
import sys
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

import safetensors.numpy

from players.expert.games import Examples, play_game
from players.expert.learning import ExpertNet, fit
from players.learning.selfplay.driver import Driver, one_at_a_time
from players.networks.backends.threads import torch_threads
from players.tactics.engines import network_engine
from records.files.writing import atomic_write, check_writable

GAMES, NODES, EPOCHS = 24_000, 4000, 8

logger = logging.getLogger("expert")


def play_games(count: int) -> Examples:
    """Play `count` alpha-beta self-play games in parallel, and return their training examples.

    Game number N uses the seed N, so the examples are the same on every machine.
    """
    play, numbers = partial(play_game, nodes=NODES, engine=network_engine(None)), iter(range(count))
    actors = [one_at_a_time(play, numbers) for _ in range(os.cpu_count() or 1)]
    games: dict[int, Examples] = {}
    with closing(Driver[tuple[int, Examples]]().run(actors)) as batches:
        for number, examples in chain.from_iterable(batches):
            games[number] = examples
            if len(games) % 2000 == 0:
                logger.info("Played %d of %d games.", len(games), count)
    return Examples.joined([games[number] for number in range(count)])


def make_network(examples: Examples) -> bytes:
    """Train a network on the examples, and return its quantised weights as the contents of a safetensors file."""
    logger.info("Learning from %d positions.", len(examples))
    with torch_threads(1):
        fit(net := ExpertNet(seed=0), examples, EPOCHS, seed=0)
    return bytes(safetensors.numpy.save(net.rounded()))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit("Usage: python -m players.expert FILE")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    check_writable(path := Path(sys.argv[1]))
    atomic_write(path, make_network(play_games(GAMES)))
