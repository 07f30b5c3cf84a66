"""The private messages from the scheduler to the processes that it starts for players."""

from players.agents.specs import AgentSpec
from records.entrants import Entrant
from referee.control import ControlMessage


class Connect(ControlMessage):
    """A worker's first command: where the referee is, the worker's client id, and the device for its networks."""

    endpoint: str
    client: str
    device: str


class Load(ControlMessage):
    """Build this agent, and play for the entrant with it."""

    name: str
    secret: str
    agent: AgentSpec
    width: int
    """The most games to search at once."""


class Unload(ControlMessage):
    """Stop hosting this entrant, and free its memory."""

    name: str


class Launch(ControlMessage):
    """The one command of the process that runs an outside program, or that stands in for the reference's server."""

    endpoint: str
    entrant: Entrant
    secret: str
    log: str
    """The file for the program's output."""


WorkerCommand = Connect | Load | Unload
