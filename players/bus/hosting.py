"""The loop that shares one process, and one socket, between the entrants that it hosts."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from players.agents.base import Agent
from players.bus.client import Bus, Ticket
from players.bus.keys import Keys
from referee.control import CpuUsed
from referee.errors import ArenaError
from referee.protocol import Code, Hello, Move, Refusal

WORK_PER_EXCHANGE = 60
"""How long busy agents work between two exchanges with the referee, as a multiple of the last exchange's duration."""
MAX_WAIT_SECONDS = 0.5
_REPORT_SECONDS = 1.0


@dataclass(slots=True)
class _HostedAgent:
    """An agent with its ticket, and the moves that it has decided but not yet sent."""

    agent: Agent
    ticket: Ticket
    moves: list[Move] = field(default_factory=list)
    served_at: float = 0.0
    cpu_seconds: float = 0.0
    turns: int = 0
    reported_at: float = 0.0
    """When `cpu_seconds` and `turns` were last reported and reset."""


class EntrantFailure(Exception):
    """One entrant's code raised an error, which is this exception's `__cause__`. The other entrants can go on."""

    def __init__(self, name: str) -> None:
        self.name = name


class AgentHost:
    """Runs several agents in turn on one connection. Before each step, `on_work` is called with the entrant's name."""

    def __init__(
        self,
        bus: Bus,
        on_work: Callable[[str], None] = lambda _name: None,
        on_cpu_used: Callable[[CpuUsed], None] = lambda _used: None,
    ) -> None:
        self.evaluations = self.lookups = self.steps = 0
        self._bus, self._on_work, self._on_cpu_used = bus, on_work, on_cpu_used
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
        if time.monotonic() >= self._next_exchange or not self._most_games():
            self._exchange()
        most_games = self._most_games()
        if not most_games and not self.done:
            time.sleep(min((hosted.ticket.retry_ms for hosted in self._agents.values()), default=5) / 1000)
        for name, hosted in self._agents.items():
            # A network with few games waits while its opponents' moves bring it more.
            has_enough_games = not hosted.agent.evaluations or 3 * len(hosted.agent) >= most_games
            if len(hosted.agent) and (has_enough_games or time.monotonic() - hosted.served_at > MAX_WAIT_SECONDS):
                self._serve(name, hosted)

    def _most_games(self) -> int:
        return max((len(hosted.agent) for hosted in self._agents.values()), default=0)

    def _serve(self, name: str, hosted: _HostedAgent) -> None:
        self._on_work(name)
        evaluations, lookups, began = hosted.agent.evaluations, hosted.agent.lookups, time.thread_time()
        try:
            hosted.moves += hosted.agent.work(hosted.ticket)
        except Exception as error:
            raise EntrantFailure(name) from error
        self.evaluations += hosted.agent.evaluations - evaluations
        self.lookups += hosted.agent.lookups - lookups
        hosted.cpu_seconds += time.thread_time() - began
        self.steps += 1
        hosted.served_at = time.monotonic()

    def _report_cpu(self, name: str, hosted: _HostedAgent, now: float) -> None:
        """Report an agent's CPU time: periodically, and before its last moves are sent, as they may end the run."""
        if hosted.cpu_seconds and (not len(hosted.agent) or now - hosted.reported_at > _REPORT_SECONDS):
            self._on_cpu_used(CpuUsed(name, hosted.cpu_seconds, hosted.turns))
            hosted.cpu_seconds, hosted.turns, hosted.reported_at = 0.0, 0, now

    def _exchange(self) -> None:
        began = time.monotonic()
        for name, hosted in self._agents.items():
            self._report_cpu(name, hosted, began)
            moves, hosted.moves = hosted.moves, []
            for verdict in hosted.ticket.move(moves):
                if verdict.code is Code.ILLEGAL:
                    raise EntrantFailure(name) from ArenaError(f"the referee refused a move: {verdict.message}")
        for hosted in self._agents.values():
            hosted.agent.take(turns := hosted.ticket.new_turns())
            hosted.turns += len(turns)
        self._next_exchange = time.monotonic() + min((time.monotonic() - began) * WORK_PER_EXCHANGE, MAX_WAIT_SECONDS)


def host_alone(
    endpoint: str, hello: Hello, agent: Agent, on_silence: Callable[[float], None], keys: Keys | None = None
) -> None:
    """Play for one entrant until the referee says that it is done."""
    with Bus(endpoint, on_silence, keys) as bus:
        host = AgentHost(bus)
        host.add(hello, agent)
        try:
            while not host.done:
                host.tick()
            return
        except Refusal as refusal:
            raise ArenaError(f"the referee refused {hello.name!r}: {refusal.message} ({refusal.code})") from None
        except EntrantFailure as failure:
            cause = failure.__cause__ or failure
    raise cause
