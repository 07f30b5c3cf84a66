"""The worker process, which chooses moves for the built-in players and networks that the scheduler assigns to it."""

import gc
import traceback

from players.bus.client import Bus
from players.bus.hosting import AgentHost, EntrantFailure
from players.inference.service import InferenceService
from players.process.commands import Connect, Load, Resume, Unload, WorkerCommand
from referee.server import protocol
from referee.server.channel import ParentChannel
from referee.server.control import Failed, Pause, Warned
from referee.support.errors import DeviceError, one_line

_MAX_GARBAGE_BYTES = 128 * 2**20


class Worker:
    """Alternates between executing the scheduler's commands and playing. An error in one agent unloads only
    that agent.
    """

    def __init__(self, channel: ParentChannel[WorkerCommand], settings: Connect) -> None:
        self._channel, self._settings = channel, settings
        # Waiting for the referee is no stall of this process.
        bus, endpoint = Bus(settings.endpoint, lambda _seconds: channel.heartbeat()), settings.inference_endpoint
        self._inference = None
        if endpoint:
            from players.inference.client import InferenceClient  # It imports every encoding, which takes a moment.

            self._inference = InferenceClient(endpoint)
        self._service = InferenceService(self._inference)
        self._host = AgentHost(bus, channel.heartbeat, channel.send, self._inference)
        self._pause: Pause | None = None
        self._bytes_in_cycles: dict[str, int] = {}
        """The memory of each hosted torch network. It has reference cycles, so only a collection frees it."""
        self._garbage_bytes = 0

    def run(self) -> None:
        """Play until the scheduler ends this process."""
        channel, host = self._channel, self._host
        while True:
            for command in channel.commands():
                self.execute(command)
            while self._pause:
                self.execute(channel.wait(self._pause.seconds))
            try:
                host.tick()
            except EntrantFailure as failure:
                host.remove(failure.name)
                self._report(failure.name, failure.__cause__ or failure)
            channel.evaluations, channel.lookups, channel.steps = host.evaluations, host.lookups, host.steps
            channel.heartbeat(channel.working_for)

    def execute(self, command: WorkerCommand) -> None:
        if isinstance(command, Load):
            self._load(command)
        elif isinstance(command, Unload):
            self._unload(command.name)
        elif isinstance(command, Pause):
            self._pause = command
            self._host.drop_games()
        elif isinstance(command, Resume):
            self._pause = None
            for name in command.unload:
                self._unload(name)
        else:
            raise TypeError(f"a worker has no handler for the command {type(command).__name__}")

    def _load(self, load: Load) -> None:
        try:
            with self._channel.loading(load.name):
                agent = load.agent.build(load.width, self._service)
        except Exception as error:
            self._report(load.name, error)
            return
        if any(network.needs_torch for network in load.agent.networks):
            self._bytes_in_cycles[load.name] = load.agent.resources(gpu=self._inference is not None).memory
        self._channel.send(*map(Warned, agent.warnings))
        client = self._settings.client
        self._host.add(
            protocol.Hello(protocol.VERSION, load.name, load.secret, client, protocol.MAX_GAMES, setup=True), agent
        )

    def _unload(self, name: str) -> None:
        self._host.remove(name)
        self._garbage_bytes += self._bytes_in_cycles.pop(name, 0)
        if self._garbage_bytes > _MAX_GARBAGE_BYTES:  # With torch imported, a collection takes 0.2 s.
            self._garbage_bytes = 0
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    def _report(self, name: str, error: BaseException) -> None:
        traceback.print_exception(error)  # The scheduler keeps standard error in a log.
        # Running out of memory is no entrant's fault, and restarting would not free any.
        self._channel.send(Failed(None if isinstance(error, DeviceError) else name, one_line(error)))


def main() -> None:
    channel: ParentChannel[WorkerCommand] = ParentChannel(WorkerCommand)
    settings = channel.wait()
    assert isinstance(settings, Connect)
    Worker(channel, settings).run()


if __name__ == "__main__":
    main()
