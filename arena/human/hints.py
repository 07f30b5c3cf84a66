"""What an entrant's search makes of a position."""

from functools import cached_property

import numpy as np

from arena.entrants import roster
from arena.execution.types import ResolvedEntrant
from players.agents.specs import search_for
from players.search.search import Evaluator, decide
from players.search.settings import SearchSettings
from referee import Game
from referee.types import letters

_SHOWN = 3


class HintEngine:
    def __init__(self, opponent: ResolvedEntrant | None) -> None:
        """An opponent that does not search has no opinion, so `starter` gives one."""
        self._contender = (
            opponent if opponent and opponent.entrant.sims is not None else roster.resolve(None, "starter")
        )

    @cached_property
    def _search(self) -> tuple[SearchSettings, Evaluator | None]:
        if self._contender.weights:
            import torch

            torch.set_num_threads(1)
        return search_for(self._contender.entrant, self._contender.weights, "cpu")

    def advise(self, game: Game) -> str:
        """Slow the first time, so call it away from the screen's thread."""
        if len(game.legal_actions()) == 1:
            return "Hint: there is only one choice."
        decision = decide(game, 0, *self._search)
        best = [action for action in np.argsort(-decision.policy)[:_SHOWN] if decision.policy[action] >= 0.005]
        choices = ", ".join(f"{letters(action)} {decision.policy[action]:.0%}" for action in best)
        return (
            f"Hint from {self._contender.entrant.name}: {choices}. Your chance to win: {(1 + decision.value) / 2:.0%}."
        )
