"""The private commands from the tournament scheduler to the child processes that play.

A *worker* runs built-in players and networks, an *inference server* runs the workers' networks on a GPU, and a
*launcher* runs one outside program.
"""

from players.agents.specs import AgentSpec, NetworkSpec
from records.db.entrants import Entrant
from referee.server.control import ControlMessage, Pause


class Connect(ControlMessage):
    """A worker's first command: the referee's endpoint, and the client id that the worker should use."""

    endpoint: str
    client: str
    inference_endpoint: str | None
    """The endpoint of the inference server that runs the worker's networks. If None, the worker runs them
    on the CPU.
    """


class Load(ControlMessage):
    """Command: build this agent, and play for the entrant `name` with it."""

    name: str
    secret: str
    agent: AgentSpec
    width: int
    """The most games that the agent should search at once."""


class Unload(ControlMessage):
    """Command to a worker: stop playing for this entrant, and free its memory."""

    name: str


class Resume(ControlMessage):
    """Command: wake up after `Pause`. A worker first unloads the entrants in `unload`, which are not needed
    any more.
    """

    unload: list[str]


class Launch(ControlMessage):
    """Command to a launcher process: run an outside program, or the gateway for PathogenEngine's TCP clients.

    A launcher receives no other command.
    """

    endpoint: str
    entrant: Entrant
    secret: str
    log: str
    """The file for the program's output."""
    checkpoint: str | None = None
    """The path that replaces `{path}` in the command, if the program plays with a stored checkpoint."""


class SpeedTrial(ControlMessage):
    """A speed test for `--device auto`, which uses the GPU only if it runs `network` faster than `cores` CPU cores
    would.
    """

    network: NetworkSpec
    cores: float


class Serve(ControlMessage):
    """An inference server's first command: listen at `endpoint`, and run networks on `device`."""

    endpoint: str
    device: str
    networks: int
    """How many different networks the workers may ask for."""
    trial: SpeedTrial | None


WorkerCommand = Connect | Load | Unload | Pause | Resume
ServerCommand = Serve | Pause | Resume
