"""The baseline agents `random`, `query` and `trial`.

All three play uniformly at random. They differ in how they find a legal action: by applying the rules, by asking the
referee, or by trial and error.
"""

import hashlib
import random
from collections import OrderedDict

import numpy as np

from players.agents.base import Agent
from players.bus.client import Ticket
from referee import Game
from referee.rules.playout import play_random_move
from referee.server.protocol import MAX_GAMES, Code, Move, MoveState, Turn
from referee.types import ACTIONS, MAX_TURN_ACTIONS
from referee.warm_up import warm_up


def random_move(game: Game, seed: int) -> list[int]:
    """Return the actions of one random move in `game`, determined by `seed` and `game.ply`."""
    actions = np.empty(MAX_TURN_ACTIONS, np.uint8)
    chosen: list[int] = actions[: play_random_move(game.state(), seed, game.ply, actions)].tolist()
    return chosen


class RandomAgent(Agent):
    """An agent that computes the legal actions itself, and picks each action uniformly at random."""

    def __init__(self) -> None:
        super().__init__()
        self._games: OrderedDict[int, Game] = OrderedDict()

    def work(self, ticket: Ticket) -> list[Move]:
        turns, self._turns = self._turns, []
        return [Move(turn.game, turn.ply, random_move(self._game_of(turn), turn.seed)) for turn in turns]

    def _game_of(self, turn: Turn) -> Game:
        """Return the position of a turn, updating a cached `Game` where possible.

        Replaying the whole history would cost more than choosing the move.
        """
        game = self._games.get(turn.game)
        if game is None or not game.catch_up(turn.tiles, turn.history):
            game = self._games[turn.game] = Game(turn.tiles, turn.history)
            if len(self._games) > MAX_GAMES:
                self._games.popitem(last=False)
        return game


class QueryAgent(Agent):
    """A random agent that does not know the rules, and asks the referee for the legal actions before every action."""

    def work(self, ticket: Ticket) -> list[Move]:
        seeds = {turn.game: turn.seed for turn in self._turns}
        self._turns, games = [], list(seeds)
        while games:
            moves = [
                Move(choices.game, choices.ply, [_draw(choices.actions, seeds[choices.game], choices.ply)])
                for choices in ticket.legal_moves(games)
                if choices.actions
            ]
            games = [verdict.game for verdict in ticket.move(moves) if verdict.state is MoveState.CONTINUE]
        return []


def _draw(actions: list[int], seed: int, ply: int) -> int:
    """Pick one of `actions` pseudo-randomly, as a function of `seed` and `ply`."""
    if len(actions) == 1:
        return actions[0]
    return actions[int.from_bytes(hashlib.blake2s(b"%d %d" % (seed, ply), digest_size=8).digest()) % len(actions)]


class TrialAgent(Agent):
    """A random agent that does not know the rules, and tries actions in random order until the referee accepts one."""

    def work(self, ticket: Ticket) -> list[Move]:
        turns = {turn.game: turn for turn in self._turns}
        self._turns = []
        untried = {game: _guesses(turn, turn.ply) for game, turn in turns.items()}
        while untried:
            verdicts = ticket.move([guesses.pop() for guesses in untried.values()])
            untried = {
                verdict.game: untried[verdict.game] if verdict.code else _guesses(turns[verdict.game], verdict.ply)
                for verdict in verdicts
                if verdict.state is MoveState.CONTINUE or verdict.code is Code.ILLEGAL
            }
        return []


def _guesses(turn: Turn, ply: int) -> list[Move]:
    """Return a single-action move for each of the 61 actions, shuffled by the turn's seed and `ply`."""
    # `shuffle` is avoided because Python guarantees a stable sequence across versions only for `random()`.
    draw = random.Random(turn.seed << 16 | ply).random
    return [Move(turn.game, ply, [action]) for action in sorted(range(ACTIONS), key=lambda _action: draw())]


def build_baseline(name: str) -> Agent:
    """Create the agent `random`, `query` or `trial`, and load its compiled code so that its first move is not slow."""
    random_move(warm_up(), 0)
    return {"random": RandomAgent, "query": QueryAgent, "trial": TrialAgent}[name]()  # type: ignore[abstract]
