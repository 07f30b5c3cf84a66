"""The agent behind `alphabeta-N` and `expert`."""

from players.agents.base import Agent
from players.bus.client import Ticket
from players.tactics.alphabeta import SetupSearch, TurnSearch, start_search
from players.tactics.engines import expert_engine as expert_engine, plain_engine as plain_engine
from players.tactics.warm_up import warm_up_alphabeta
from referee import Game
from referee.rules.state import Array
from referee.server.protocol import Move


class AlphaBetaAgent(Agent):
    """Searches `nodes` positions for each move, one game at a time. For `alphabeta-N`, `nodes` is 1,000 × N."""

    def __init__(self, nodes: int, engine: Array) -> None:
        super().__init__()
        self._nodes, self._engine = nodes, engine
        self._search: TurnSearch | SetupSearch | None = None

    def work(self, ticket: Ticket) -> list[Move]:
        if not self._turns:
            return []
        turn = self._turns[0]
        if self._search is None:
            self._search = start_search(Game(turn.tiles, turn.history), turn.seed, self._nodes, self._engine)
        if (result := self._search.step()) is None:
            return []
        self._search = None
        del self._turns[0]
        return [Move(turn.game, turn.ply, list(result.actions))]


def build_alphabeta_agent(nodes: int, engine: Array) -> AlphaBetaAgent:
    """The agent, with its compiled code loaded so that its first move is not slow."""
    warm_up_alphabeta()
    return AlphaBetaAgent(nodes, engine)
