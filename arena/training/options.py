"""The options of `train` and `selfplay`."""

from typing import Annotated, TypedDict

from msgspec import Meta

from arena.base.defaults import ERROR
from arena.base.execution_options import ClusterOption, ComputeOptions, LocalExecutionOptions
from arena.base.option_types import (
    Count,
    ExistingPaths,
    File,
    Folder,
    Force,
    Name,
    NewName,
    Positive,
    Seed,
    TrustOption,
    Whole,
)
from arena.entrants.options import Sims
from arena.scheduler.options import Openings, PlaySetupOption
from players.learning.config import TrainConfig
from players.networks.layout import BuiltinEncoding, Inputs
from players.networks.options import ClassOptions, InputsOption, OutputOptions
from players.option import Option

USUAL_MINUTES = 10
_USUAL = TrainConfig()


class SizeOptions(TypedDict, total=False):
    """The size of a new residual network."""

    blocks: Annotated[
        Annotated[int, Meta(ge=1, le=64)] | None, Option("Residual blocks.", if_absent=f"{_USUAL.blocks}")
    ]
    channels: Annotated[
        Annotated[int, Meta(ge=4, le=512)] | None, Option("Channels in each.", if_absent=f"{_USUAL.channels}")
    ]


class Hyperparameters(SizeOptions, PlaySetupOption, total=False):
    """The fields of `TrainConfig` that a caller may set. One left out is the default, or what a resumed run had."""

    encoding: Annotated[
        BuiltinEncoding | None,
        Option("A new network's inputs. planes-2 also scores each way to end the turn.", if_absent=_USUAL.encoding),
    ]
    init: Annotated[Name | None, Option("Go on from this registered network.")]
    data: Annotated[ExistingPaths, Option("First learn from these .npz or .bin files.")]
    sims: Annotated[
        Annotated[int, Meta(ge=2, le=10_000)] | None, Option("Simulations in self-play.", if_absent=f"{_USUAL.sims}")
    ]
    batch_size: Annotated[
        Annotated[int, Meta(ge=2, le=65_536)] | None, Option("Samples in a step.", if_absent=f"{_USUAL.batch_size}")
    ]
    learning_rate: Annotated[
        Positive | None, Option("The rate at the start.", "RATE", if_absent=f"{_USUAL.learning_rate}")
    ]
    teacher: Annotated[
        bool | None, Option("Learn from alpha-beta's games too.", if_absent="unless --init is given", has_opposite=True)
    ]
    window: Annotated[
        Annotated[int, Meta(ge=1000, le=10**8)] | None,
        Option("The most samples to replay.", if_absent=f"{_USUAL.window}"),
    ]
    seed: Annotated[Seed | None, Option("For the first weights and the set-ups.", if_absent="drawn, and stored")]


class TrainOptions(
    Hyperparameters, ClassOptions, InputsOption, OutputOptions, TrustOption, LocalExecutionOptions, total=False
):
    """The options of `train`."""

    minutes: Annotated[
        Positive | None, Option("Train until the run has had this long in all.", "M", if_absent=f"{USUAL_MINUTES}")
    ]
    generations: Annotated[Count | None, Option("Train until the run has this many.")]
    name: Annotated[NewName, Option("The run. Its generations are NAME-0, NAME-1 and so on.", default="net")]
    games: Annotated[Count | None, Option("Games for each generation.", if_absent="1000, or a share of --minutes")]
    error: Annotated[
        Positive, Option("End by rating every generation to ±ELO, as far as a tenth of the time allows.", "ELO", ERROR)
    ]
    pairs: Annotated[Whole | None, Option("Instead of --error: pairs against each of five opponents; 0 for no rating.")]
    openings: Annotated[Openings | None, Option("Where the rating games start.", if_absent="balanced")]
    tensorboard: Annotated[Folder | None, Option("Write the loss curves there too.")]


class SelfPlayOptions(TrustOption, ComputeOptions, ClusterOption, total=False):
    """The options of `selfplay`."""

    games: Annotated[Count, Option("How many to play.", default=100)]
    out: Annotated[File | None, Option("A .npz file, or .bin for the reference's rows.", is_required=True)]
    force: Force
    inputs: Annotated[Inputs | None, Option("Add an array of the positions in this encoding.")]
    sims: Annotated[Sims | None, Option("Simulations for each decision.", if_absent="the entrant's own")]
    seed: Annotated[Seed | None, Option("Fixes the games.", if_absent="drawn")]
    openings: Annotated[Openings | None, Option("Start from fresh even openings, or dealt set-ups.", if_absent="dealt")]
