"""The options of `check` and `join`."""

from typing import Annotated

from arena.base.execution_options import DeviceOption, ListenOption, Reporting, Workers
from arena.base.option_types import ExistingFile, NewName, Positive, TrustOption
from arena.entrants.options import ModelOptions
from players.option import Option


class CheckOptions(ListenOption, TrustOption, Reporting, total=False):
    """The run options of `check`, whose clock is shorter than a tournament's."""

    turn_time: Annotated[Positive, Option("The clock for each turn.", "SECONDS", default=10.0)]


class JoinOptions(ModelOptions, DeviceOption, Reporting, total=False):
    """Who a remote player is, and what it plays with."""

    name: Annotated[NewName | None, Option("The remote entrant to play as.", if_absent="the key file's")]
    key: Annotated[ExistingFile | None, Option("The file from `arena keys`.")]
    secret: Annotated[
        str | None, Option("The entrant's secret.", if_absent="$ARENA_SECRET, the key file's, or the database's")
    ]
    client: Annotated[
        NewName | None, Option("Tells this host from others of the same entrant.", if_absent="the host name")
    ]
    capacity: Annotated[Workers, Option("Games at once.", default=16)]
    wait: Annotated[Positive, Option("Give up when no referee answers for this long.", "SECONDS", default=300.0)]
