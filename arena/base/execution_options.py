"""The options that say how a job is carried out. None of them changes a game between built-ins or networks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, TypedDict, Unpack, cast

from msgspec import Meta

from arena.base import defaults
from arena.base.events import Emit
from arena.base.machine import usable_cores
from arena.base.option_types import Positive
from arena.base.parameters import defaults_of
from players.option import Option

Workers = Annotated[int, Meta(ge=1, le=1024)]
Device = Annotated[str, Meta(pattern=r"^(auto|cpu|cuda(:[0-9]{1,3})?)\Z", description="auto, cpu, cuda or cuda:N")]


class Reporting(TypedDict, total=False):
    """Where a long call's events go, besides where its `Arena` sends them. `progress` overrides the `Arena`'s."""

    on_event: Emit | None
    progress: bool | None


class CoreOptions(Reporting, total=False):
    """For a job that can use several cores."""

    workers: Annotated[Workers | None, Option("Processes or threads at work.", if_absent="one for each core")]


class DeviceOption(TypedDict, total=False):
    """For a job that runs networks."""

    device: Annotated[Device, Option("Where networks run.", "auto|cpu|cuda|cuda:N", default="auto")]


class ComputeOptions(CoreOptions, DeviceOption):
    """For a job that runs networks on several cores."""


class LocalExecutionOptions(ComputeOptions, total=False):
    """For a job that has built-ins and networks play on this machine."""

    stall_timeout: Annotated[
        Positive, Option("Restart a process that makes no progress for this long.", "SECONDS", default=60.0)
    ]


class ListenOption(TypedDict, total=False):
    """For a job in which remote players may take part."""

    listen: Annotated[str | None, Option("Where remote players join.", "ENDPOINT", if_absent=defaults.LISTEN)]


class ProgramOptions(ListenOption, total=False):
    """For a job in which outside programs may take part."""

    turn_time: Annotated[
        Positive | None, Option("The clock of outside programs.", "SECONDS", if_absent=f"{defaults.TURN_TIME:g}")
    ]


class ClusterOption(TypedDict, total=False):
    """For a job that can be spread over several machines."""

    cluster: Annotated[str | None, Option("Play on this Dask cluster.", "ADDRESS")]


class ExecutionOptions(LocalExecutionOptions, ProgramOptions, ClusterOption, total=False):
    """All the options of a tournament's run."""

    curve: Annotated[bool, Option("Require keys on loopback too, as on any other address.")]


class ExecutionSettings(ExecutionOptions, total=False):
    """The options of a run, with what the arena adds itself. Every key is there, but for those of `Reporting`."""

    secret_key: str | None
    """The referee's secret key for CURVE."""
    secrets: Mapping[str, str] | None
    """By name, what each remote entrant must say in its `hello`."""
    logs: Path | None
    """The folder for the processes' logs. Without one, they are deleted when the run ends."""
    audit: bool | None
    """Whether to report each refusal, for checking an entrant."""
    first_gpu: int | None
    """Which GPU the first worker takes, modulo their number. Each task on a cluster gets the next."""
    stand_in: str | None
    """For benchmarks and tests: the module to run in place of the inference server. No GPU is looked for then."""


def execution_settings(**given: Unpack[ExecutionSettings]) -> ExecutionSettings:
    """The given settings, with the defaults of the others."""
    return settings_among(given)


def settings_among(keywords: Mapping[str, object]) -> ExecutionSettings:
    """Those of a call's keywords that are settings of a run, and the defaults of the others."""
    usual = {
        name: value for name, value in defaults_of(ExecutionSettings).items() if name not in Reporting.__annotations__
    }
    return cast(ExecutionSettings, {name: keywords.get(name, value) for name, value in usual.items()})


def cores_of(settings: ExecutionSettings) -> int:
    """How many processes or threads to keep busy on the CPU."""
    return settings["workers"] or usable_cores()
