"""The private messages from the scheduler to the processes that it starts for players."""

from records.entrants import Entrant
from records.weights import Weights
from referee.control import ControlMessage


class Connect(ControlMessage):
    endpoint: str
    client: str
    device: str


class Host(ControlMessage):
    entrant: Entrant
    secret: str
    weights: Weights | None
    width: int
    """The most games to search at once."""


class Drop(ControlMessage):
    name: str


class Launch(ControlMessage):
    """For the process that runs an outside program, or stands in for the reference's server."""

    endpoint: str
    entrant: Entrant
    secret: str


WorkerCommand = Connect | Host | Drop
