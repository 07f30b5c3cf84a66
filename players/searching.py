"""The agent behind `mcts-N` and every network: it searches each action of its turn that is not obvious."""

from players.bus.client import Ticket
from players.bus.hosting import Agent
from players.bus.thought import Thought
from players.search.search import Search, obvious
from referee.protocol import Move


class SearchAgent(Agent):
    def __init__(self, search: Search[Thought]) -> None:
        super().__init__()
        self._search = search

    def __len__(self) -> int:
        return len(self._turns) + len(self._search)

    def work(self, ticket: Ticket) -> list[Move]:
        moves: list[Move] = []
        for turn in self._turns:
            self._go_on(Thought(turn), moves)
        self._turns = []
        for thought, decision in self._search.step():
            thought.game.play(decision.action)
            self._go_on(thought, moves)
        self.evaluations = self._search.evaluations
        return moves

    def _go_on(self, thought: Thought, moves: list[Move]) -> None:
        while not thought.is_complete:
            if (action := obvious(thought.game, self._search.settings)) is None:
                self._search.add(thought, thought.game, thought.seed)
                return
            thought.game.play(action)
        moves.append(thought.move())
