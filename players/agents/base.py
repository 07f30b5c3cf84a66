"""The interface between a worker and whatever decides moves."""

from abc import ABC, abstractmethod

from players.bus.client import Ticket
from referee.server.protocol import Move, Turn


class Agent(ABC):
    """Decides moves for one entrant, in many games at once."""

    evaluations = 0
    """Positions given to a network so far. While it is 0, the host never makes the agent wait for a fuller batch."""
    lookups = 0
    """Positions whose evaluation it has needed, whether or not the cache had it."""
    device_seconds = 0.0
    """Its share so far of the time of an inference server's device."""
    uses_server = False
    """Whether an inference server runs its network, in batches that it shares with other agents."""
    warnings: tuple[str, ...] = ()
    """What its user should know, such as that it will be slow on this machine."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []

    def __len__(self) -> int:
        """The number of games that it is working on."""
        return len(self._turns)

    @property
    def is_waiting(self) -> bool:
        """Whether `work` can do nothing until the inference server answers."""
        return False

    def take(self, turns: list[Turn]) -> None:
        """Accept turns that the referee has delivered."""
        self._turns += turns

    @abstractmethod
    def work(self, ticket: Ticket) -> list[Move]:
        """Do a bounded amount of work, and return the moves that are ready to send."""
