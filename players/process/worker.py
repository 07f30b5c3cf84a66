"""A player process: it hosts whichever built-ins and networks the scheduler sends it."""

from typing import TYPE_CHECKING

from players.process.commands import Connect, Drop, Host, WorkerCommand
from referee import protocol
from referee.control import Failed
from referee.errors import one_line
from referee.runtime.channel import ParentChannel

if TYPE_CHECKING:
    pass


def _execute(
    command: WorkerCommand, settings: Connect, hosting: "AgentHost", channel: ParentChannel[WorkerCommand]
) -> None:
    if isinstance(command, Drop):
        hosting.remove(command.name)
    elif isinstance(command, Host):
        name = command.entrant.name
        try:
            with channel.loading(name):
                from players.agents.specs import agent_for

                agent = agent_for(command.entrant, command.weights, command.width, settings.device)
        except Exception as error:
            channel.send(Failed(name, one_line(error)))
            return
        hello = protocol.Hello(protocol.VERSION, name, command.secret, settings.client, protocol.MAX_GAMES, setup=True)
        hosting.add(hello, agent)


def main() -> None:
    channel: ParentChannel[WorkerCommand] = ParentChannel(WorkerCommand)
    settings = channel.wait()
    assert isinstance(settings, Connect)
    with channel.loading():
        from players.bus.client import Bus
        from players.bus.hosting import AgentHost, EntrantFailure

    # Waiting for the referee is no stall of this process.
    hosting = AgentHost(Bus(settings.endpoint, lambda _seconds: channel.beat()), channel.beat)
    while True:
        for command in channel.commands():
            _execute(command, settings, hosting, channel)
        try:
            hosting.tick()
        except EntrantFailure as failure:
            hosting.remove(failure.name)
            channel.send(Failed(failure.name, one_line(failure.__cause__ or failure)))
        channel.evaluations = hosting.evaluations
        channel.beat(channel.working_for)


if __name__ == "__main__":
    main()
