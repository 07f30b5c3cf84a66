"""The alpha-beta agent, which plays for the built-in entrants `alphabeta-N` and `expert`."""

from players.agents.base import Agent
from players.bus.client import Ticket
from players.tactics.alphabeta import SetupSearch, TurnSearch, start_search
from players.tactics.engines import expert_engine as expert_engine, plain_engine as plain_engine
from players.tactics.warm_up import warm_up_alphabeta
from referee import Game
from referee.rules.state import Array
from referee.server.protocol import Move


class AlphaBetaAgent(Agent):
    """An agent that chooses each move by alpha-beta search, working on one game at a time.

    Args:
        nodes: The search budget in positions per move. For `alphabeta-N` it is 1,000 × N.
        engine: `ENGINE` [1]. The evaluation and search parameters, from `plain_engine` or `expert_engine`.
    """

    def __init__(self, nodes: int, engine: Array) -> None:
        super().__init__()
        self._nodes, self._engine = nodes, engine
        self._search: TurnSearch | SetupSearch | None = None

    def drop_games(self) -> None:
        super().drop_games()
        self._search = None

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
    """Create an alpha-beta agent, and load its compiled code so that its first move is not slow.

    Args:
        nodes: The search budget in positions per move.
        engine: `ENGINE` [1]. The evaluation and search parameters, from `plain_engine` or `expert_engine`.
    """
    warm_up_alphabeta()
    return AlphaBetaAgent(nodes, engine)
