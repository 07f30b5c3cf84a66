"""A worker: the process that hosts whichever built-ins and networks the scheduler sends it."""

import gc
import traceback

from players.bus.client import Bus
from players.bus.hosting import AgentHost, EntrantFailure
from players.process.commands import Connect, Load, Unload, WorkerCommand
from referee.server import protocol
from referee.server.channel import ParentChannel
from referee.server.control import Failed, Warned
from referee.support.errors import DeviceError, one_line


class Worker:
    """Executes the scheduler's commands between steps of play. An entrant's failure is reported, and ends only it."""

    def __init__(self, channel: ParentChannel[WorkerCommand], settings: Connect) -> None:
        self._channel, self._settings = channel, settings
        # Waiting for the referee is no stall of this process.
        bus, endpoint = Bus(settings.endpoint, lambda _seconds: channel.heartbeat()), settings.inference_endpoint
        self._inference = None
        if endpoint:
            from players.inference.client import InferenceClient  # It imports every encoding, which takes a moment.

            self._inference = InferenceClient(endpoint)
        self._host = AgentHost(bus, channel.heartbeat, channel.send, self._inference)

    def run(self) -> None:
        channel, host = self._channel, self._host
        while True:
            for command in channel.commands():
                self.execute(command)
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
            self._host.remove(command.name)
            gc.unfreeze()  # An exported network holds cycles, so only a collection frees it.
            gc.collect()
            gc.freeze()
        else:
            raise TypeError(f"a worker has no handler for the command {type(command).__name__}")

    def _load(self, load: Load) -> None:
        try:
            with self._channel.loading(load.name):
                agent = load.agent.build(load.width, self._inference or "cpu")
        except Exception as error:
            self._report(load.name, error)
            return
        self._channel.send(*map(Warned, agent.warnings))
        client = self._settings.client
        self._host.add(
            protocol.Hello(protocol.VERSION, load.name, load.secret, client, protocol.MAX_GAMES, setup=True), agent
        )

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
