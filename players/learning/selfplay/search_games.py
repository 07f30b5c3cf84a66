"""MCTS self-play, which uses the same search code as tournaments and records each decision as a training sample."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from players.learning.data.samples import PlayedGame
from players.learning.targets import SearchValues
from players.search.search import AsyncEvaluator, Decision, Evaluator, Search, forced_action
from players.search.settings import SearchSettings
from players.tactics.solver import find_win
from referee import Game, Side
from referee.rules.state import Array
from referee.types import ACTIONS

LAMBDA = 0.8
"""The λ of the TD(λ) value targets, applied between consecutive decisions."""
_SOLVER_TURNS, _SOLVER_NODES = 2, 2000


@dataclass(slots=True)
class _GameInProgress:
    """An unfinished self-play game, with the state, search policy and value for Doctor at each decision so far."""

    game: Game
    seed: int
    states: bytearray = field(default_factory=bytearray)
    policies: list[Array] = field(default_factory=list)
    values: list[float] = field(default_factory=list)

    def play(self, decision: Decision) -> None:
        self.states += self.game.state().tobytes()
        self.policies.append(decision.policy)
        self.values.append(decision.value if self.game.to_move is Side.DOCTOR else -decision.value)
        self.game.play(decision.action)

    def finished(self) -> PlayedGame:
        estimates = [SearchValues(value, value, LAMBDA) for value in self.values]
        return PlayedGame.of(self.game, bytes(self.states), self.policies, estimates)


def _with_sampled_action(decision: Decision, playing: _GameInProgress) -> Decision:
    """Replace a decision's action with one sampled from its policy, for exploration when Gumbel search is
    not in use.
    """
    random = np.random.default_rng([playing.seed, playing.game.ply])
    return replace(decision, action=int(random.choice(ACTIONS, p=decision.policy)))


class SelfPlayActor:
    """Plays many self-play games concurrently, so that the network's batches are full.

    With an asynchronous evaluator, the games are divided between two searches. One advances while the device evaluates
    the other's batch.

    Args:
        settings: The search's hyperparameters.
        evaluator: The network, or None for random playouts.
        starts: Yields the starting position and the seed of each new game.
        width: The number of concurrent games. Without an evaluator it is always 1.
        solves: Whether to run the exact solver at the start of each turn. A win that it proves is played without a
            tree search, and gives exact training targets.
    """

    def __init__(
        self,
        settings: SearchSettings,
        evaluator: Evaluator | None,
        starts: Iterator[tuple[Game, int]],
        width: int,
        solves: bool = False,
    ) -> None:
        count = 2 if isinstance(evaluator, AsyncEvaluator) else 1
        self._searches = deque(
            Search[_GameInProgress](settings, evaluator, math.ceil(width / count)) for _ in range(count)
        )
        self._starts, self._solves = starts, solves
        self.width = width if evaluator else 1
        """The number of concurrent games. It may be changed, but must not exceed its initial value."""

    def __len__(self) -> int:
        return sum(map(len, self._searches))

    @property
    def _search(self) -> Search[_GameInProgress]:
        """The search to advance next. With an asynchronous evaluator, two searches alternate."""
        return self._searches[0]

    def use(self, evaluator: Evaluator) -> None:
        """Switch to another network, which also takes over the unfinished games."""
        for search in self._searches:
            search.use(evaluator)

    def step(self) -> list[tuple[int, PlayedGame]]:
        """Do a bounded amount of search, and return a `(seed, game)` pair for each game that finished."""
        self._searches.rotate()
        search, width = self._search, math.ceil(self.width / len(self._searches))
        search.collect()
        moved = [_GameInProgress(*start) for start in islice(self._starts, max(0, width - len(search)))]
        for playing in moved:
            self._advance(playing)
        finished = [playing for playing in moved if playing.game.is_over]
        # Each decision queues the game's next search, whose first leaf can still join this batch.
        while True:
            for playing, decision in search.advance():
                playing.play(decision if search.settings.gumbel else _with_sampled_action(decision, playing))
                self._advance(playing)
                if playing.game.is_over:
                    finished.append(playing)
            if not search.has_open_batch:
                break
        search.submit()
        return [(playing.seed, playing.finished()) for playing in finished]

    def _advance(self, playing: _GameInProgress) -> None:
        """Play forced actions and proven wins until a decision needs a search, and queue that search."""
        game = playing.game
        while not game.is_over:
            if self._solves and game.turn and not game.is_mid_turn:
                self._play_any_forced_win(playing)
            if game.is_over:
                return
            if (action := forced_action(game, self._search.settings)) is None:
                self._search.add(playing, game, playing.seed)
                return
            game.play(action)

    def _play_any_forced_win(self, playing: _GameInProgress) -> None:
        """If the solver proves a forced win for the side to move, play the first turn of that win.

        Each unforced action of the turn is recorded as a decision with a one-hot policy and a value of 1.
        """
        for action in find_win(playing.game, _SOLVER_TURNS, _SOLVER_NODES).actions:
            if forced_action(playing.game, self._search.settings) is None:
                playing.play(Decision(action, np.eye(1, ACTIONS, action)[0], 1.0))
            else:
                playing.game.play(action)
