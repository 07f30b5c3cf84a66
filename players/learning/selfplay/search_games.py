"""Self-play: games against itself through the tournament's search, kept as samples."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from players.learning.data.samples import PlayedGame
from players.learning.targets import SearchValues
from players.search.search import Decision, Evaluator, Search, forced_action
from players.search.settings import SearchSettings
from players.tactics.solver import find_win
from referee import Game, Side
from referee.rules.state import Array
from referee.types import ACTIONS

LAMBDA = 0.8
"""The λ of TD(λ), from one decision to the next."""
_SOLVER_TURNS, _SOLVER_NODES = 2, 2000


@dataclass(slots=True)
class _GameInProgress:
    """A self-play game, with the state, the search's policy and its value for Doctor at each decision so far."""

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


def _explored(decision: Decision, playing: _GameInProgress) -> Decision:
    """The decision with its action drawn from the search's policy. Only Gumbel search explores without that."""
    random = np.random.default_rng([playing.seed, playing.game.ply])
    return replace(decision, action=int(random.choice(ACTIONS, p=decision.policy)))


class SelfPlayActor:
    """Plays `width` games at once, so that a network's batches are full. `starts` gives each one's position and seed.

    With `solves`, a win that the solver proves is played without a search, which gives exact targets.
    """

    def __init__(
        self,
        settings: SearchSettings,
        evaluator: Evaluator | None,
        starts: Iterator[tuple[Game, int]],
        width: int,
        solves: bool = False,
    ) -> None:
        self._search: Search[_GameInProgress] = Search(settings, evaluator, width)
        self._starts, self._solves = starts, solves
        self.width = width if evaluator else 1
        """How many games to keep going. It may be set lower than it began, but not higher."""

    def __len__(self) -> int:
        return len(self._search)

    def use(self, evaluator: Evaluator) -> None:
        """The unfinished games go on with this network."""
        self._search.use(evaluator)

    def step(self) -> list[tuple[int, PlayedGame]]:
        """Do a bounded amount of work. Returns the games that it finished, each after its seed."""
        search = self._search
        moved = [_GameInProgress(*start) for start in islice(self._starts, max(0, self.width - len(search)))]
        for playing in moved:
            self._advance(playing)
        finished = [playing for playing in moved if playing.game.is_over]
        while True:  # A decision leads to the game's next search, whose first leaf can join the same batch.
            for playing, decision in search.advance():
                playing.play(decision if search.settings.gumbel else _explored(decision, playing))
                self._advance(playing)
                if playing.game.is_over:
                    finished.append(playing)
            if not search.has_open_batch:
                break
        search.submit()
        search.collect()
        return [(playing.seed, playing.finished()) for playing in finished]

    def _advance(self, playing: _GameInProgress) -> None:
        """Play on to the next decision that needs a search, and queue that."""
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
        for action in find_win(playing.game, _SOLVER_TURNS, _SOLVER_NODES).actions:
            if forced_action(playing.game, self._search.settings) is None:
                playing.play(Decision(action, np.eye(1, ACTIONS, action)[0], 1.0))
            else:
                playing.game.play(action)
