"""The process that finds the usable GPUs. Probing allocates GPU memory, which is freed when this process exits."""

from referee.server.channel import ParentChannel
from referee.server.control import ControlMessage, DevicesFound, Failed, Warned
from referee.support.errors import ArenaError


class Probe(ControlMessage):
    """Command: find the working devices for this value of `--device`, and exit."""

    device: str


def main() -> None:
    channel: ParentChannel[Probe] = ParentChannel(Probe)
    probe = channel.wait()
    from players.networks.backends.devices import (
        usable_devices,  # The scheduler imports this module, and must not get torch.
    )

    try:
        usable = usable_devices(probe.device)
        warnings = [Warned(usable.note)] if usable.note else []
        channel.send(*warnings, DevicesFound(list(usable.names)))
    except ArenaError as error:
        channel.send(Failed(None, str(error)))
    channel.exit()


if __name__ == "__main__":
    main()
