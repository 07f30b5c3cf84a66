"""Whether the speed costs strength: `starter` as tournaments play it, against the same network run plainly."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from players.agents.builtins import STARTER, STARTER_WEIGHTS
from players.networks.backends.threads import torch_threads
from players.networks.model import Model
from players.networks.network import Network
from players.networks.reading import parse_model
from players.search.search import Search, forced_action
from players.search.settings import network_settings
from referee import Game, random_setup
from referee.rules.state import Array
from referee.types import SIDES


class PlainNetwork:
    """The tower as it trains: nothing is folded, packed or padded."""

    reads_setup = reads_order = False

    def __init__(self, model: Model) -> None:
        self._tower = model.tower().eval()

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        with torch.inference_mode():
            policy, value, _ = self._tower(*map(torch.from_numpy, self._tower.encode(states)))
        return policy.numpy(), value.numpy()


def fast_against_plain(pairs: int, workers: int) -> Array:
    """The fast side's score in each pair. The plain side also searches every action that is not forced."""
    with torch_threads(1), ThreadPoolExecutor(workers) as pool:
        play = partial(_play_pairs, parse_model(STARTER_WEIGHTS.read()))
        return np.concatenate(list(pool.map(play, np.array_split(np.arange(pairs), workers))))


def _play_pairs(model: Model, numbers: Array) -> Array:
    torch.set_num_threads(1)
    sims, scores = STARTER.sims or 0, np.zeros(len(numbers))
    fast: Search[tuple[Game, int, int]] = Search(network_settings(sims), Network(model), 64)
    plain: Search[tuple[Game, int, int]] = Search(
        replace(network_settings(sims), skips_order=False), PlainNetwork(model), 64
    )

    def advance(game: Game, pair: int, fast_side: int) -> None:
        while not game.is_over:
            search = fast if game.to_move is SIDES[fast_side] else plain
            if (action := forced_action(game, search.settings)) is None:
                search.add((game, pair, fast_side), game, 2 * int(numbers[pair]) + fast_side)
                return
            game.play(action)
        scores[pair] += {None: 0.25, SIDES[fast_side]: 0.5}.get(game.winner, 0)

    for pair, fast_side in np.ndindex(len(numbers), 2):
        setup = random_setup(1, int(numbers[pair]))
        advance(Game(setup.tiles, setup.history), pair, fast_side)
    while len(fast) or len(plain):
        for (game, pair, fast_side), decision in fast.step() + plain.step():
            game.play(decision.action)
            advance(game, pair, fast_side)
    return scores
