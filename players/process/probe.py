"""The process that finds the usable GPUs. Trying one takes memory on it, which goes again when this process ends."""

from referee.server.channel import ParentChannel
from referee.server.control import ControlMessage, DevicesFound, Failed, Warned
from referee.support.errors import ArenaError


class Probe(ControlMessage):
    """Find the devices that this name stands for, then exit."""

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
