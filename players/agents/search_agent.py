"""The Monte Carlo tree search (MCTS) agent, which chooses the moves of the built-in `mcts-N` and of every network."""

from dataclasses import replace

import numpy as np

from players.agents.base import Agent
from players.agents.pending_move import PendingMove
from players.bus.client import Ticket
from players.search.cache import EvaluationCache
from players.search.search import Decision, Evaluator, Search, decide, forced_action
from players.search.settings import SearchSettings
from referee.server.protocol import Move
from referee.warm_up import warm_up


class SearchAgent(Agent):
    """An agent that runs a tree search for each unforced action of its turn, in many games at once."""

    def __init__(self, search: Search[PendingMove], warnings: tuple[str, ...]) -> None:
        super().__init__()
        self._search = search
        self.warnings, self.uses_server = warnings, search.is_async

    def __len__(self) -> int:
        return len(self._turns) + len(self._search)

    @property
    def is_waiting(self) -> bool:
        return self._search.is_waiting

    def drop_games(self) -> None:
        super().drop_games()
        self._search.clear()

    def work(self, ticket: Ticket) -> list[Move]:
        search, moves = self._search, list[Move]()
        search.collect()
        for turn in self._turns:
            self._advance(PendingMove(turn), moves)
        self._turns = []
        # Each decision queues the search for the turn's next action, whose first leaf can still join this batch.
        while True:
            for pending, decision in search.advance():
                pending.game.play(self._action(decision, pending))
                self._advance(pending, moves)
            if not search.has_open_batch:
                break
        search.submit()
        self.evaluations, self.lookups, self.device_seconds = search.evaluations, search.lookups, search.device_seconds
        return moves

    def _action(self, decision: Decision, pending: PendingMove) -> int:
        """Return the search's best action or, with a positive temperature, an action sampled from the search policy."""
        if not (temperature := self._search.settings.temperature):
            return decision.action
        weights = (decision.policy / decision.policy.max()) ** (1 / temperature)
        random = np.random.default_rng([pending.seed, pending.game.ply])
        return int(random.choice(len(weights), p=weights / weights.sum()))

    def _advance(self, pending: PendingMove, moves: list[Move]) -> None:
        """Play forced actions, then queue the next search or add the finished move to `moves`."""
        while not pending.is_complete:
            if (action := forced_action(pending.game, self._search.settings)) is None:
                self._search.add(pending, pending.game, pending.seed)
                return
            pending.game.play(action)
        moves.append(pending.move())


def build_search_agent(
    settings: SearchSettings, evaluator: Evaluator | None, width: int, cache: EvaluationCache | None = None
) -> SearchAgent:
    """Create an MCTS agent, and load its compiled code so that its first move is not slow.

    Args:
        settings: The search's hyperparameters.
        evaluator: The network that evaluates leaves, or None for random playouts.
        width: The maximum number of games to search at once.
        cache: An evaluation cache to share with other agents that use the same evaluator.
    """
    decide(game := warm_up(), 0, replace(settings, simulations=1), evaluator)
    forced_action(game, settings)
    search: Search[PendingMove] = Search(
        replace(settings, action_only=not settings.temperature), evaluator, width, cache
    )
    return SearchAgent(search, getattr(evaluator, "warnings", ()))
