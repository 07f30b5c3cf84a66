"""The process of an inference server, which runs the networks of all workers on one GPU."""

import traceback
from collections.abc import Callable

from players.process.commands import Serve, ServerCommand
from referee.server.channel import ParentChannel
from referee.server.control import Failed
from referee.support.errors import DeviceError, one_line

ServeFunction = Callable[[ParentChannel[ServerCommand], Serve], None]


def main(serve: ServeFunction | None = None) -> None:
    """Run the inference server, or the function `serve` in its place if one is given.

    Any error ends the process, because a single CUDA error can leave the process's CUDA context unusable.
    """
    channel: ParentChannel[ServerCommand] = ParentChannel(ServerCommand)
    settings = channel.wait()
    assert isinstance(settings, Serve)
    try:
        with channel.loading():  # Importing torch takes seconds.
            from players.inference import server
        (serve or server.serve)(channel, settings)
    except Exception as error:
        traceback.print_exc()  # The scheduler keeps standard error in a log.
        cause = str(error) if isinstance(error, DeviceError) else f"{settings.device} failed ({one_line(error, 200)})"
        channel.send(Failed(None, cause))
    channel.exit(1)


if __name__ == "__main__":
    main()
