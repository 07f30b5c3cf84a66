"""What an entrant's search makes of a position."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arena.entrants import roster
from arena.execution.types import ResolvedEntrant
from players.agents.specs import SearchSpec
from players.search.search import Search
from referee import Game

_MAX_CHOICES, _MIN_SHARE = 3, 0.005


@dataclass(frozen=True, slots=True)
class Hint:
    """The actions that an entrant likes best, each with its share of the search, and the mover's chance of winning."""

    by: str
    choices: list[tuple[int, float]]
    win_chance: float


class HintEngine:
    """Gives hints with the opponent's own search. If the opponent has none, `starter` gives them."""

    def __init__(self, opponent: ResolvedEntrant | None) -> None:
        self._lock = threading.Lock()
        can_advise = opponent is not None and isinstance(opponent.agent, SearchSpec)
        self._entrant = opponent if opponent and can_advise else roster.resolve(None, "starter")

    @cached_property
    def _search(self) -> Search[None]:
        assert isinstance(self._entrant.agent, SearchSpec)
        return Search(*self._entrant.agent.load("cpu"))

    def hint(self, game: Game) -> Hint | None:
        """None where there is only one choice. It is slow the first time, so call it away from a screen's thread."""
        if len(game.legal_actions()) < 2:
            return None
        with self._lock, self._entrant.one_thread():
            decision = self._search.decide(game, 0)
        best = np.argsort(-decision.policy)[:_MAX_CHOICES].tolist()
        choices = [(action, float(decision.policy[action])) for action in best if decision.policy[action] >= _MIN_SHARE]
        return Hint(self._entrant.name, choices, (1 + decision.value) / 2)
