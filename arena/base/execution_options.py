"""Execution options, which say where and how a job runs: workers, device, timeouts, addresses and reporting.

None of them changes the moves of a game between built-in players or networks.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Protocol, TypedDict, Unpack, cast

from msgspec import Meta

from arena.base import defaults
from arena.base.events import Emit
from arena.base.machine import usable_cores
from arena.base.option_types import Positive
from arena.base.parameters import defaults_of
from players.option import Option

Workers = Annotated[int, Meta(ge=1, le=1024)]
Device = Annotated[str, Meta(pattern=r"^(auto|cpu|cuda(:[0-9]{1,3})?)\Z", description="auto, cpu, cuda or cuda:N")]
OnEvent = Annotated[
    Emit | None,
    Option("A function to call with each `Event` of this call, as well as the `Arena`'s handler.", is_python_only=True),
]


class Reporting(TypedDict, total=False):
    """The per-call options for events and the progress bar, which long-running methods accept."""

    on_event: OnEvent
    progress: Annotated[
        bool | None,
        Option("Show a progress bar on standard error.", if_absent="as set on the `Arena`", is_python_only=True),
    ]


class CoreOptions(Reporting, total=False):
    """The options of a job that can use several CPU cores."""

    workers: Annotated[Workers | None, Option("Number of worker processes or threads.", if_absent="one for each core")]


class DeviceOption(TypedDict, total=False):
    """The option that chooses the device on which networks run."""

    device: Annotated[
        Device,
        Option("Device to run networks on; auto uses a GPU if that is faster.", "auto|cpu|cuda|cuda:N", default="auto"),
    ]


class ComputeOptions(CoreOptions, DeviceOption):
    """The options of a job that runs networks and can use several CPU cores."""


class LocalExecutionOptions(ComputeOptions, total=False):
    """The options of a job that plays games between built-in players and networks on this machine."""

    stall_timeout: Annotated[
        Positive,
        Option("Restart a child process that makes no progress for this many seconds.", "SECONDS", default=60.0),
    ]


class ListenOption(TypedDict, total=False):
    """The option that sets the address on which remote players connect."""

    listen: Annotated[
        str | None, Option("ZeroMQ address on which to accept remote players.", "ENDPOINT", if_absent=defaults.LISTEN)
    ]


class ProgramOptions(ListenOption, total=False):
    """The options of a job in which outside programs may play."""

    turn_time: Annotated[
        Positive | None,
        Option(
            "Time limit for each turn of an outside program, in seconds.",
            "SECONDS",
            if_absent=f"{defaults.TURN_TIME:g}",
        ),
    ]


class DaskClient(Protocol):
    """A `distributed.Client`. Dask is optional, so its own types cannot be named here."""

    def scheduler_info(self) -> object: ...


class DaskCluster(Protocol):
    """A Dask cluster object, such as a `LocalCluster` or a `dask_jobqueue.SLURMCluster`."""

    @property
    def scheduler_address(self) -> str: ...


class ClusterOption(TypedDict, total=False):
    """The option that distributes a job over a Dask cluster."""

    cluster: Annotated[
        str | os.PathLike[str] | DaskClient | DaskCluster | None,
        Option(
            "Play the games on a Dask cluster. Give its scheduler's address, a scheduler file, or `config` for the"
            " address in Dask's configuration. From Python, a `Client` or a cluster object also works.",
            "ADDRESS|FILE",
        ),
    ]


class ExecutionOptions(LocalExecutionOptions, ProgramOptions, ClusterOption, total=False):
    """All the execution options that a user can give when playing a tournament."""

    curve: Annotated[
        bool,
        Option(
            "Require CURVE encryption and key files from remote players on a loopback address too. Other addresses"
            " always require them."
        ),
    ]


class ExecutionSettings(ExecutionOptions, total=False):
    """The user's execution options together with internal settings.

    `execution_settings` and `settings_among` fill in every key except those of `Reporting`.
    """

    secret_key: str | None
    """The referee's secret key for CURVE, ZeroMQ's encryption and authentication."""
    secrets: Mapping[str, str] | None
    """The secret that each remote entrant must send in its `hello` message, keyed by entrant name."""
    logs: Path | None
    """The folder for the child processes' logs. If None, the logs are deleted when play ends."""
    audit: bool | None
    """Whether the referee reports every request that it refuses. `arena check` uses this."""
    first_gpu: int | None
    """The index of the first worker's GPU, modulo the number of GPUs.

    Cluster tasks on the same machine get different values, so that they are spread round-robin over its GPUs.
    """
    stand_in: str | None
    """A module to run in place of the inference server, for benchmarks and tests. If set, GPU detection is skipped."""


def execution_settings(**given: Unpack[ExecutionSettings]) -> ExecutionSettings:
    """Return complete execution settings: the given values, and the defaults of all other keys."""
    return settings_among(given)


def settings_among(keywords: Mapping[str, object]) -> ExecutionSettings:
    """Extract the execution settings from a call's keywords, filling in the defaults of the missing ones."""
    fallbacks = {
        name: value for name, value in defaults_of(ExecutionSettings).items() if name not in Reporting.__annotations__
    }
    return cast(ExecutionSettings, {name: keywords.get(name, value) for name, value in fallbacks.items()})


def cores_of(settings: ExecutionSettings) -> int:
    """Return the number of CPU cores to keep busy: the `workers` setting, or else all usable cores."""
    return settings["workers"] or usable_cores()
