"""A plain AlphaZero search, adapted to Pathogen. As a program it plays for a network: python own_framework.py MODEL"""

import math
import sys

import numpy as np

from players import Player, load_network, random_opening, serve
from referee import Game


class PathogenAdapter:
    """The game as an AlphaZero framework sees it. A state is a `Game`, and no method changes one."""

    def initial_state(self, seed):
        opening = random_opening(seed)
        return Game(opening.tiles, opening.history)

    def next_state(self, state, action):
        """The next state in which there is a choice. No simulation is spent on a forced action."""
        child = state.copy()
        child.play(action)
        while len(legal := child.legal_actions()) == 1:
            child.play(legal[0])
        return child

    def player(self, state):
        """The side that decides in this state. It does not alternate with each action."""
        return state.to_move

    def legal_actions(self, state):
        return state.legal_actions()

    def result(self, state, player):
        """None while the game goes on, and then 1, 0 or -1 for this player."""
        if not state.is_over:
            return None
        return 0 if state.winner is None else 1 if state.winner is player else -1

    def key(self, state):
        return state.key()


class Search:
    """PUCT. `evaluate` maps a list of states to logits [N, 61], and to values [N] for each state's own player."""

    def __init__(self, game, evaluate, simulations=20, exploration=0.8):
        self.game, self.evaluate, self.simulations, self.exploration = game, evaluate, simulations, exploration

    def best_action(self, state):
        tree = {}
        for _ in range(self.simulations + 1):
            self.simulate(tree, state)
        actions, _, visits, means = tree[self.game.key(state)]
        return actions[np.argmax(visits + means / 2)]  # The most visits, and among those the best value.

    def simulate(self, tree, state):
        """Run one simulation from a state that is not over, and return its value for that state's player."""
        key, player = self.game.key(state), self.game.player(state)
        if key not in tree:
            actions = self.game.legal_actions(state)
            (logits,), (value,) = self.evaluate([state])
            prior = np.exp(logits[actions] - logits[actions].max())
            tree[key] = actions, prior / prior.sum(), np.zeros(len(actions)), np.full(len(actions), float(value))
            return value
        actions, prior, visits, means = tree[key]
        choice = np.argmax(means + self.exploration * prior * math.sqrt(visits.sum() + 1) / (visits + 1))
        child = self.game.next_state(state, actions[choice])
        value = self.game.result(child, player)
        if value is None:
            value = self.value_for(player, child, self.simulate(tree, child))
        visits[choice] += 1
        means[choice] += (value - means[choice]) / visits[choice]
        return value

    def value_for(self, player, child, value):
        """Turn a child's value into its parent's. Stock code has `return -value` here, which is wrong in Pathogen."""
        return value if self.game.player(child) is player else -value


class SearchPlayer(Player):
    def __init__(self, search):
        self.search = search

    def choose(self, game, seed):
        if game.turn == 0:  # No network is asked about the set-up.
            return game.legal_actions()[0]
        return self.search.best_action(game)


if __name__ == "__main__":
    serve(SearchPlayer(Search(PathogenAdapter(), load_network(sys.argv[1]).evaluate)))
