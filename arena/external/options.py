"""The options of `arena check` and `arena join`."""

from typing import Annotated

from arena.base.execution_options import DeviceOption, ListenOption, Reporting, Workers
from arena.base.option_types import ExistingFile, NewName, Positive, TrustOption
from arena.entrants.options import ModelOptions
from players.option import Option


class CheckOptions(ListenOption, TrustOption, Reporting, total=False):
    """Options for how `arena check` plays its test games. The default time per turn is shorter than in a tournament."""

    turn_time: Annotated[
        Positive, Option("Time limit for each turn of the entrant being checked.", "SECONDS", default=10.0)
    ]


class JoinOptions(ModelOptions, DeviceOption, Reporting, total=False):
    """The options of `arena join`: the remote player's credentials, and how its model is loaded and played."""

    name: Annotated[
        NewName | None, Option("Name of the remote entrant to play as.", if_absent="the name in the key file")
    ]
    key: Annotated[
        ExistingFile | None, Option("Key file written by `arena keys`, needed to join from another machine.")
    ]
    secret: Annotated[
        str | None,
        Option(
            "Secret that authenticates the remote entrant.",
            if_absent="from $ARENA_SECRET, the key file or the local database",
        ),
    ]
    client: Annotated[
        NewName | None,
        Option(
            "Label that distinguishes this client from others that play for the same entrant.",
            if_absent="the host name",
        ),
    ]
    capacity: Annotated[Workers, Option("Maximum number of games to play at the same time.", default=16)]
    wait: Annotated[
        Positive, Option("Give up if the tournament's referee does not answer for this long.", "SECONDS", default=300.0)
    ]
