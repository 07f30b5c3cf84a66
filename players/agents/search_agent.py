"""The agent behind `mcts-N` and every network: it searches each action of its turn that is not obvious."""

from players.agents.pending_move import PendingMove
from players.bus.client import Ticket
from players.bus.hosting import Agent
from players.search.search import Search, forced_action
from referee.protocol import Move


class SearchAgent(Agent):
    def __init__(self, search: Search[PendingMove]) -> None:
        super().__init__()
        self._search = search

    def __len__(self) -> int:
        return len(self._turns) + len(self._search)

    def work(self, ticket: Ticket) -> list[Move]:
        moves: list[Move] = []
        for turn in self._turns:
            self._go_on(PendingMove(turn), moves)
        self._turns = []
        for pending, decision in self._search.step():
            pending.game.play(decision.action)
            self._go_on(pending, moves)
        self.evaluations = self._search.evaluations
        return moves

    def _go_on(self, pending: PendingMove, moves: list[Move]) -> None:
        while not pending.is_complete:
            if (action := forced_action(pending.game, self._search.settings)) is None:
                self._search.add(pending, pending.game, pending.seed)
                return
            pending.game.play(action)
        moves.append(pending.move())
