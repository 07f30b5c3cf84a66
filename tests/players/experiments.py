"""Seeded experiments on the search. `python -m tests.players.experiments NAME` prints a figure of the manual."""

import sys

import numpy as np
import torch

from players import load_network
from players.baselines import random_move
from players.builtins import STARTER_WEIGHTS
from players.networks.model import parse_model
from players.search.search import decide, play_forced
from players.search.settings import Settings
from referee import Game, Side, random_setup


def setup(pairs=100):
    """mcts-1000 against itself, where only one side searches its set-up actions."""
    scores = np.zeros((pairs, 2))
    for number in range(pairs):
        for column, chooser in enumerate(Side):
            game, seed = Game(random_setup(1, number).tiles), 2 * number + column
            while not game.is_over:
                is_careless = game.turn == 0 and game.to_move is not chooser
                game.play(
                    random_move(game, seed)[0]
                    if is_careless
                    else decide(game, seed, Settings.for_playouts(1000)).action
                )
                play_forced(game)
            scores[number, column] = 0.5 if game.winner is None else game.winner is chooser
    margin = 1.96 * scores.mean(1).std(ddof=1) / pairs**0.5
    print(f"the chooser scores {scores.mean():.1%} ± {margin:.1%}; as Doctor and as Plague {scores.mean(0)}")


class Plain:
    """The network as it trains: nothing folded, packed or padded."""

    reads_setup = False

    def __init__(self):
        self.net = parse_model(STARTER_WEIGHTS.read()).tower().eval()

    def evaluate_states(self, states):
        with torch.no_grad():
            logits, values, _ = self.net(*map(torch.from_numpy, self.net.encode(states)))
        return logits.numpy(), values.numpy()


def speed(games=10):
    """How often the fast path decides as the plain one does, at 32 simulations."""
    fast, plain, agreements = load_network(STARTER_WEIGHTS.path), Plain(), []
    for number in range(games):
        start = random_setup(1, number)
        play_forced(game := Game(start.tiles, start.history))
        while not game.is_over:
            action, other = (decide(game, number, Settings(32), network).action for network in (fast, plain))
            agreements.append(action == other)
            game.play(action)
            play_forced(game)
    print(f"{sum(agreements)} of {len(agreements)} decisions are the same")


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"setup": setup, "speed": speed}[sys.argv[1]]()
