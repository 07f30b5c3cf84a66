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
LONGEST_WAIT = 0.5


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
        """Do a bounded amount, and give the moves that are ready to send."""


@dataclass(slots=True)
class _Guest:
    agent: Agent
    ticket: Ticket
    moves: list[Move] = field(default_factory=list)
    served_at: float = 0.0


class EntrantFailure(Exception):
    """One entrant's code raised an error, which is this one's cause. The others can go on."""

    def __init__(self, name: str) -> None:
        self.name = name


class Hosting:
    def __init__(self, bus: Bus, on_work: Callable[[str], None] = lambda _name: None) -> None:
        self.evaluations = 0
        self._bus, self._on_work = bus, on_work
        self._guests: dict[str, _Guest] = {}
        self._next_exchange = 0.0

    @property
    def done(self) -> bool:
        return any(guest.ticket.done for guest in self._guests.values())

    def add(self, hello: Hello, agent: Agent) -> None:
        self._guests[hello.name] = _Guest(agent, Ticket(self._bus, hello))

    def remove(self, name: str) -> None:
        self._guests.pop(name, None)

    def tick(self) -> None:
        """Talk to the referee if that is due, then work a little or wait a little."""
        if time.monotonic() >= self._next_exchange or not self._fullest():
            self._exchange()
        fullest = self._fullest()
        if not fullest and not self.done:
            time.sleep(min((guest.ticket.retry_ms for guest in self._guests.values()), default=5) / 1000)
        for name, guest in self._guests.items():
            # A network with few games waits while its opponents' moves bring it more.
            is_worth_it = not guest.agent.evaluations or 3 * len(guest.agent) >= fullest
            if len(guest.agent) and (is_worth_it or time.monotonic() - guest.served_at > LONGEST_WAIT):
                self._serve(name, guest)

    def _fullest(self) -> int:
        return max((len(guest.agent) for guest in self._guests.values()), default=0)

    def _serve(self, name: str, guest: _Guest) -> None:
        self._on_work(name)
        before = guest.agent.evaluations
        try:
            guest.moves += guest.agent.work(guest.ticket)
        except Exception as error:
            raise EntrantFailure(name) from error
        self.evaluations += guest.agent.evaluations - before
        guest.served_at = time.monotonic()

    def _exchange(self) -> None:
        began = time.monotonic()
        for name, guest in self._guests.items():
            moves, guest.moves = guest.moves, []
            for verdict in guest.ticket.move(moves):
                if verdict.code is Code.ILLEGAL:
                    raise EntrantFailure(name) from ArenaError(f"the referee refused a move: {verdict.message}")
        for guest in self._guests.values():
            guest.agent.take(guest.ticket.new_turns())
        self._next_exchange = time.monotonic() + min((time.monotonic() - began) * WORK_PER_EXCHANGE, LONGEST_WAIT)


def host_alone(
    endpoint: str, hello: Hello, agent: Agent, on_silence: Callable[[float], None], keys: Keys | None = None
) -> None:
    """Play for one entrant until the referee says that it is done."""
    with Bus(endpoint, on_silence, keys) as bus:
        hosting = Hosting(bus)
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
