"""A player process: it hosts whichever built-ins and networks the scheduler sends it."""

from typing import TYPE_CHECKING

from players.orders import Connect, Drop, Host, WorkerOrder
from referee import protocol
from referee.control import Failed
from referee.errors import one_line
from referee.lifeline import Lifeline

if TYPE_CHECKING:
    from players.bus.hosting import Hosting


def _obey(order: WorkerOrder, settings: Connect, hosting: "Hosting", line: Lifeline[WorkerOrder]) -> None:
    if isinstance(order, Drop):
        hosting.remove(order.name)
    elif isinstance(order, Host):
        name = order.entrant.name
        try:
            with line.loading(name):
                from players.agents import agent_for

                agent = agent_for(order.entrant, order.weights, order.width, settings.device)
        except Exception as error:
            line.send(Failed(name, one_line(error)))
            return
        hello = protocol.Hello(protocol.VERSION, name, order.secret, settings.client, protocol.MOST_GAMES, setup=True)
        hosting.add(hello, agent)


def main() -> None:
    line: Lifeline[WorkerOrder] = Lifeline(WorkerOrder)
    settings = line.wait()
    assert isinstance(settings, Connect)
    with line.loading():
        from players.bus.client import Bus
        from players.bus.hosting import EntrantFailure, Hosting

    # Waiting for the referee is no stall of this process.
    hosting = Hosting(Bus(settings.endpoint, lambda _seconds: line.beat()), line.beat)
    while True:
        for order in line.commands():
            _obey(order, settings, hosting, line)
        try:
            hosting.tick()
        except EntrantFailure as failure:
            hosting.remove(failure.name)
            line.send(Failed(failure.name, one_line(failure.__cause__ or failure)))
        line.evaluations = hosting.evaluations
        line.beat(line.working_for)


if __name__ == "__main__":
    main()
