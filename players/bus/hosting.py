"""The loop that plays for several entrants (named players) in one process, on one connection to the referee.

Each entrant has an *agent*, the code that chooses its moves. The loop fetches turns, runs the agents, and sends their
moves.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from players.agents.base import Agent
from players.bus.client import Bus, Ticket
from players.bus.keys import Keys
from referee.server.control import CpuUsed
from referee.server.protocol import Code, Hello, Move, Refusal
from referee.support.errors import ArenaError

if TYPE_CHECKING:
    from players.inference.client import InferenceClient

WORK_PER_EXCHANGE = 60
"""How long agents compute between two round trips to the referee, as a multiple of the last round trip's duration."""
WORK_PER_EXCHANGE_WITH_SERVER = 8
"""The value of `WORK_PER_EXCHANGE` for a worker that uses a GPU inference server.

It is lower, because games that are waiting for the referee make the GPU's batches smaller.
"""
MAX_WAIT_SECONDS = 0.5
_SLICE_SECONDS = 0.005
"""How long a network on the CPU keeps working before it is the next agent's turn."""
_SERVER_WAIT_MS = 2
_REPORT_SECONDS = 1.0


@dataclass(slots=True)
class _HostedAgent:
    """An agent, its login with the referee, and the moves that it has chosen but that have not been sent yet."""

    agent: Agent
    ticket: Ticket
    moves: list[Move] = field(default_factory=list)
    served_at: float = 0.0
    cpu_seconds: float = 0.0
    turns: int = 0
    reported_at: float = 0.0
    """When `cpu_seconds` and `turns` were last reported and reset."""


class EntrantFailure(Exception):
    """Raised when one entrant's agent fails, with the original error as `__cause__`. The other entrants can
    continue.
    """

    def __init__(self, name: str) -> None:
        self.name = name


class AgentHost:
    """Runs several agents in turn on one connection to the referee.

    Args:
        bus: The connection.
        on_work: Called before each step of an agent's work, with the name of the entrant to blame if the process dies
            during that step. The name is None for an agent whose network runs in the inference server.
        on_cpu_used: Called about once a second, and when an agent runs out of work, with the CPU time that the
            entrant has used since the previous report.
        inference: The connection to the inference server, if the agents use one.
    """

    def __init__(
        self,
        bus: Bus,
        on_work: Callable[[str | None], None] = lambda _name: None,
        on_cpu_used: Callable[[CpuUsed], None] = lambda _used: None,
        inference: "InferenceClient | None" = None,
    ) -> None:
        self.evaluations = self.lookups = self.steps = 0
        self._bus, self._on_work, self._on_cpu_used = bus, on_work, on_cpu_used
        self._agents: dict[str, _HostedAgent] = {}
        self._inference, self._next_exchange = inference, 0.0

    @property
    def done(self) -> bool:
        return any(hosted.ticket.done for hosted in self._agents.values())

    def add(self, hello: Hello, agent: Agent) -> None:
        self._agents[hello.name] = _HostedAgent(agent, Ticket(self._bus, hello))

    def remove(self, name: str) -> None:
        self._agents.pop(name, None)

    def drop_games(self) -> None:
        """Make every agent abandon its games, which the referee has cancelled, and discard the unreported CPU time."""
        for hosted in self._agents.values():
            hosted.agent.drop_games()
            hosted.moves, hosted.cpu_seconds, hosted.turns = [], 0.0, 0

    def tick(self) -> None:
        """Exchange moves and turns with the referee if that is due. Then give each busy agent one step, or sleep
        briefly.

        Raises:
            EntrantFailure: If an agent raises an error or plays an illegal move.
        """
        if time.monotonic() >= self._next_exchange or not self._most_games():
            self._exchange()
        most_games = self._most_games()
        if not most_games and not self.done:
            time.sleep(min((hosted.ticket.retry_ms for hosted in self._agents.values()), default=5) / 1000)
        steps = self.steps
        for name, hosted in self._agents.items():
            agent = hosted.agent
            if not len(agent) or agent.is_waiting:
                continue
            # A network that has batches of its own, and few games, waits while its opponents' moves bring it more.
            has_enough_games = agent.uses_server or not agent.evaluations or 3 * len(agent) >= most_games
            if has_enough_games or time.monotonic() - hosted.served_at > MAX_WAIT_SECONDS:
                self._serve(name, hosted)
        if self._inference:
            self._inference.flush()
            self._inference.receive(_SERVER_WAIT_MS if most_games and self.steps == steps else 0)

    def _most_games(self) -> int:
        return max((len(hosted.agent) for hosted in self._agents.values()), default=0)

    def _serve(self, name: str, hosted: _HostedAgent) -> None:
        agent = hosted.agent
        self._on_work(None if agent.uses_server else name)
        evaluations, lookups, began = agent.evaluations, agent.lookups, time.thread_time() + agent.device_seconds
        slice_ends = time.monotonic() + _SLICE_SECONDS
        try:
            hosted.moves += agent.work(hosted.ticket)
            # Further steps find the network's weights still in the CPU's cache, which the next agent would evict.
            while len(agent) and agent.evaluations and not agent.uses_server and time.monotonic() < slice_ends:
                hosted.moves += agent.work(hosted.ticket)
        except Exception as error:
            raise EntrantFailure(name) from error
        self.evaluations += agent.evaluations - evaluations
        self.lookups += agent.lookups - lookups
        hosted.cpu_seconds += time.thread_time() + agent.device_seconds - began
        self.steps += 1
        hosted.served_at = time.monotonic()

    def _report_cpu(self, name: str, hosted: _HostedAgent, now: float) -> None:
        """Report an agent's CPU time once a second, and also before sending its last moves, which may end the
        tournament.
        """
        if hosted.cpu_seconds and (not len(hosted.agent) or now - hosted.reported_at > _REPORT_SECONDS):
            self._on_cpu_used(CpuUsed(name, hosted.cpu_seconds, hosted.turns))
            hosted.cpu_seconds, hosted.turns, hosted.reported_at = 0.0, 0, now

    def _exchange(self) -> None:
        began = time.monotonic()
        moves = {}
        for name, hosted in self._agents.items():
            self._report_cpu(name, hosted, began)
            if hosted.moves:
                moves[name], hosted.moves = hosted.ticket.move_requests(hosted.moves), []
        replies = iter(self._bus.ask_all([request for requests in moves.values() for request in requests]))
        for name, requests in moves.items():
            for verdict in self._agents[name].ticket.read_verdicts(islice(replies, len(requests))):
                if verdict.code is Code.ILLEGAL:
                    raise EntrantFailure(name) from ArenaError(f"the referee refused a move: {verdict.message}")
        statuses = self._bus.ask_all([hosted.ticket.status_request() for hosted in self._agents.values()])
        for hosted, status in zip(self._agents.values(), statuses, strict=True):
            hosted.agent.take(turns := hosted.ticket.read_status(status))
            hosted.turns += len(turns)
        ratio = WORK_PER_EXCHANGE_WITH_SERVER if self._inference else WORK_PER_EXCHANGE
        self._next_exchange = time.monotonic() + min((time.monotonic() - began) * ratio, MAX_WAIT_SECONDS)


def host_alone(
    endpoint: str, hello: Hello, agent: Agent, on_silence: Callable[[float], None], keys: Keys | None = None
) -> None:
    """Play for a single entrant until the referee says `done`. The arguments are as for `Bus`."""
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
