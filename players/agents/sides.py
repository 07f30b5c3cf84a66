"""An agent that combines two others: one chooses its moves when it plays Doctor, and the other when it plays Plague."""

from players.agents.base import Agent
from players.bus.client import Ticket
from referee.server.protocol import Move, Turn
from referee.types import SIDES


class SidesAgent(Agent):
    """An agent that delegates Doctor's turns to one agent and Plague's turns to another."""

    def __init__(self, doctor: Agent, plague: Agent) -> None:
        super().__init__()
        self._agents = dict(zip(SIDES, (doctor, plague), strict=True))
        self.warnings = (*doctor.warnings, *plague.warnings)
        self.uses_server = doctor.uses_server or plague.uses_server

    def __len__(self) -> int:
        return sum(map(len, self._agents.values()))

    @property
    def is_waiting(self) -> bool:
        return all(agent.is_waiting for agent in self._agents.values() if len(agent))

    def take(self, turns: list[Turn]) -> None:
        for side, agent in self._agents.items():
            agent.take([turn for turn in turns if turn.side is side])

    def drop_games(self) -> None:
        for agent in self._agents.values():
            agent.drop_games()

    def work(self, ticket: Ticket) -> list[Move]:
        agents = self._agents.values()
        moves = [move for agent in agents if len(agent) and not agent.is_waiting for move in agent.work(ticket)]
        self.evaluations, self.lookups = sum(a.evaluations for a in agents), sum(a.lookups for a in agents)
        self.device_seconds = sum(agent.device_seconds for agent in agents)
        return moves
