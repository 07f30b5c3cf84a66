"""Does choosing the set-up help? `python -m tests.players.setup_experiment` prints the figure of docs/setups.md."""

import numpy as np

from players.agents.baselines import random_move
from players.search.search import decide, play_forced
from players.search.settings import playout_settings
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
                    random_move(game, seed)[0] if is_careless else decide(game, seed, playout_settings(1000)).action
                )
                play_forced(game, playout_settings(1000))
            scores[number, column] = 0.5 if game.winner is None else game.winner is chooser
    margin = 1.96 * scores.mean(1).std(ddof=1) / pairs**0.5
    print(f"the chooser scores {scores.mean():.1%} ± {margin:.1%}; as Doctor and as Plague {scores.mean(0)}")


if __name__ == "__main__":
    setup()
