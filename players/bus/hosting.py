"""The loop that shares one process, and one socket, between the entrants that it hosts."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from players.bus.client import Bus, Ticket
from players.bus.keys import Keys
from referee.errors import ArenaError
from referee.protocol import Code, Hello, Move, Refusal, Turn

WORK_PER_EXCHANGE = 60
"""While there is work in hand, it goes on for this many times as long as talking to the referee last took."""
MAX_WAIT_SECONDS = 0.5


class Agent(ABC):
    """Decides moves for one entrant, in many games at once."""

    evaluations = 0
    """Positions given to a network. Only such an agent gains from waiting for a fuller batch."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []

    def __len__(self) -> int:
        """The games that it is working on."""
        return len(self._turns)

    def take(self, turns: list[Turn]) -> None:
        self._turns += turns

    @abstractmethod
    def work(self, ticket: Ticket) -> list[Move]:
        """Do a bounded amount, and return the moves that are ready to send."""


@dataclass(slots=True)
class _HostedAgent:
    agent: Agent
    ticket: Ticket
    moves: list[Move] = field(default_factory=list)
    served_at: float = 0.0


class EntrantFailure(Exception):
    """One entrant's code raised an error, which is this one's cause. The others can go on."""

    def __init__(self, name: str) -> None:
        self.name = name


class AgentHost:
    def __init__(self, bus: Bus, on_work: Callable[[str], None] = lambda _name: None) -> None:
        self.evaluations = 0
        self._bus, self._on_work = bus, on_work
        self._agents: dict[str, _HostedAgent] = {}
        self._next_exchange = 0.0

    @property
    def done(self) -> bool:
        return any(hosted.ticket.done for hosted in self._agents.values())

    def add(self, hello: Hello, agent: Agent) -> None:
        self._agents[hello.name] = _HostedAgent(agent, Ticket(self._bus, hello))

    def remove(self, name: str) -> None:
        self._agents.pop(name, None)

    def tick(self) -> None:
        """Talk to the referee if that is due, then work a little or wait a little."""
        if time.monotonic() >= self._next_exchange or not self._fullest():
            self._exchange()
        fullest = self._fullest()
        if not fullest and not self.done:
            time.sleep(min((hosted.ticket.retry_ms for hosted in self._agents.values()), default=5) / 1000)
        for name, hosted in self._agents.items():
            # A network with few games waits while its opponents' moves bring it more.
            is_worth_it = not hosted.agent.evaluations or 3 * len(hosted.agent) >= fullest
            if len(hosted.agent) and (is_worth_it or time.monotonic() - hosted.served_at > MAX_WAIT_SECONDS):
                self._serve(name, hosted)

    def _fullest(self) -> int:
        return max((len(hosted.agent) for hosted in self._agents.values()), default=0)

    def _serve(self, name: str, hosted: _HostedAgent) -> None:
        self._on_work(name)
        before = hosted.agent.evaluations
        try:
            hosted.moves += hosted.agent.work(hosted.ticket)
        except Exception as error:
            raise EntrantFailure(name) from error
        self.evaluations += hosted.agent.evaluations - before
        hosted.served_at = time.monotonic()

    def _exchange(self) -> None:
        began = time.monotonic()
        for name, hosted in self._agents.items():
            moves, hosted.moves = hosted.moves, []
            for verdict in hosted.ticket.move(moves):
                if verdict.code is Code.ILLEGAL:
                    raise EntrantFailure(name) from ArenaError(f"the referee refused a move: {verdict.message}")
        for hosted in self._agents.values():
            hosted.agent.take(hosted.ticket.new_turns())
        self._next_exchange = time.monotonic() + min((time.monotonic() - began) * WORK_PER_EXCHANGE, MAX_WAIT_SECONDS)


def host_alone(
    endpoint: str, hello: Hello, agent: Agent, on_silence: Callable[[float], None], keys: Keys | None = None
) -> None:
    """Play for one entrant until the referee says that it is done."""
    with Bus(endpoint, on_silence, keys) as bus:
        hosting = AgentHost(bus)
        hosting.add(hello, agent)
        try:
            while not hosting.done:
                hosting.tick()
            return
        except Refusal as refusal:
            raise ArenaError(f"the referee refused {hello.name!r}: {refusal.message} ({refusal.code})") from None
        except EntrantFailure as failure:
            cause = failure.__cause__ or failure
    raise cause
