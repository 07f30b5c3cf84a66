"""The agent behind `mcts-N` and every network: it searches each action of its turn that is not forced."""

from dataclasses import dataclass

from players.bus.client import Ticket
from players.bus.hosting import Agent
from players.search.search import Search
from referee import Game
from referee.protocol import Move, Turn


@dataclass(slots=True)
class Thought:
    turn: Turn
    game: Game
    turn_number: int


class SearchAgent(Agent):
    def __init__(self, search: Search[Thought]) -> None:
        super().__init__()
        self._search = search

    def __len__(self) -> int:
        return len(self._turns) + len(self._search)

    def work(self, ticket: Ticket) -> list[Move]:
        moves: list[Move] = []
        for turn in self._turns:
            game = Game(turn.tiles, turn.history)
            self._go_on(Thought(turn, game, game.turn), moves)
        self._turns = []
        for thought, decision in self._search.step():
            thought.game.play(decision.action)
            self._go_on(thought, moves)
        self.evaluations = self._search.evaluations
        return moves

    def _go_on(self, thought: Thought, moves: list[Move]) -> None:
        turn, game = thought.turn, thought.game
        while game.ply == turn.ply or not game.move_ends_since(thought.turn_number):
            legal = game.legal_actions()
            if len(legal) > 1:
                self._search.add(thought, game, turn.seed)
                return
            game.play(legal[0])
        moves.append(Move(turn.game, turn.ply, list(game.history[turn.ply :])))
