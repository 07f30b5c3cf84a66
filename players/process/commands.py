"""The private messages from the scheduler to the processes that it starts for players."""

from players.agents.specs import AgentSpec, NetworkSpec
from records.db.entrants import Entrant
from referee.server.control import ControlMessage


class Connect(ControlMessage):
    """A worker's first command: where the referee is, and the worker's client id."""

    endpoint: str
    client: str
    inference_endpoint: str | None
    """The inference server that runs its networks. Without one, it runs them itself on the CPU."""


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


class SpeedTrial(ControlMessage):
    """A GPU is used only if it evaluates this network faster than so many CPU cores would."""

    network: NetworkSpec
    cores: float


class Serve(ControlMessage):
    """The one command of an inference server: listen at `endpoint`, and run networks on `device`."""

    endpoint: str
    device: str
    networks: int
    """How many different networks the workers may ask for."""
    trial: SpeedTrial | None


WorkerCommand = Connect | Load | Unload
