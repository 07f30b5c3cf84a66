"""The `Agent` base class. An agent is the code that chooses a player's moves, and a worker process runs it."""

from abc import ABC, abstractmethod

from players.bus.client import Ticket
from referee.server.protocol import Move, Turn


class Agent(ABC):
    """The base class of agents. An agent chooses moves for one entrant (a named player), in many games at once.

    The worker process delivers turns with `take`, and calls `work` repeatedly to get the moves.
    """

    evaluations = 0
    """The number of positions sent to a network so far. While it is 0, the worker never delays the agent to fill a
    batch.
    """
    lookups = 0
    """The number of evaluations that the agent has needed so far, including those answered from the cache."""
    device_seconds = 0.0
    """The seconds of an inference server's device time attributed to this agent so far."""
    uses_server = False
    """Whether the agent's network runs on an inference server, in batches shared with other agents."""
    warnings: tuple[str, ...] = ()
    """Warnings to show to the user, for example that the agent will be slow on this machine."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []

    def __len__(self) -> int:
        """Return the number of games in which the agent is working on a move."""
        return len(self._turns)

    @property
    def is_waiting(self) -> bool:
        """Whether `work` can do nothing until the inference server answers."""
        return False

    def take(self, turns: list[Turn]) -> None:
        """Queue turns that the referee has delivered, for `work` to answer."""
        self._turns += turns

    def drop_games(self) -> None:
        """Abandon all games, because the referee has cancelled them."""
        self._turns = []

    @abstractmethod
    def work(self, ticket: Ticket) -> list[Move]:
        """Do a bounded amount of work, and return the moves that are ready to send.

        Args:
            ticket: The entrant's connection to the referee. An agent may use it to ask for legal actions, or to send
                moves itself instead of returning them.
        """
