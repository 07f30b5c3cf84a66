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

DEFAULT_MINUTES = 10
_DEFAULTS = TrainConfig()


class SizeOptions(TypedDict, total=False):
    """The options that set the size of a new residual network."""

    blocks: Annotated[
        Annotated[int, Meta(ge=1, le=64)] | None, Option("Number of residual blocks.", if_absent=f"{_DEFAULTS.blocks}")
    ]
    channels: Annotated[
        Annotated[int, Meta(ge=4, le=512)] | None,
        Option("Number of channels in each residual block.", if_absent=f"{_DEFAULTS.channels}"),
    ]


class Hyperparameters(SizeOptions, PlaySetupOption, total=False):
    """The fields of `TrainConfig` that a caller may set. An omitted one takes its default, or a resumed run's value."""

    encoding: Annotated[
        BuiltinEncoding | None,
        Option(
            "Input encoding of a new network. planes-2 adds a lookahead score for each action.",
            if_absent=_DEFAULTS.encoding,
        ),
    ]
    init: Annotated[Name | None, Option("Start training from the weights of this registered network.")]
    data: Annotated[ExistingPaths, Option("Train the first generation on these .npz or .bin datasets.")]
    sims: Annotated[
        Annotated[int, Meta(ge=2, le=10_000)] | None,
        Option("MCTS simulations per decision in self-play.", if_absent=f"{_DEFAULTS.sims}"),
    ]
    batch_size: Annotated[
        Annotated[int, Meta(ge=2, le=65_536)] | None,
        Option("Samples per gradient step.", if_absent=f"{_DEFAULTS.batch_size}"),
    ]
    learning_rate: Annotated[
        Positive | None,
        Option("Initial learning rate, before cosine decay.", "RATE", if_absent=f"{_DEFAULTS.learning_rate}"),
    ]
    teacher: Annotated[
        bool | None,
        Option(
            "Also train on games played by an alpha-beta search.",
            if_absent="on, unless --init is given",
            has_opposite=True,
        ),
    ]
    window: Annotated[
        Annotated[int, Meta(ge=1000, le=10**8)] | None,
        Option("Capacity of the replay buffer, in samples.", if_absent=f"{_DEFAULTS.window}"),
    ]
    seed: Annotated[
        Seed | None,
        Option("Random seed for the initial weights and the set-ups.", if_absent="random, and stored with the run"),
    ]


class TrainOptions(
    Hyperparameters, ClassOptions, InputsOption, OutputOptions, TrustOption, LocalExecutionOptions, total=False
):
    """The options of `train`."""

    minutes: Annotated[
        Positive | None,
        Option("Total minutes for the run, including rating and earlier calls.", "M", if_absent=f"{DEFAULT_MINUTES}"),
    ]
    generations: Annotated[Count | None, Option("Train until the run has this many generations in total.")]
    name: Annotated[
        NewName, Option("Name of the run. Its generations are named NAME-0, NAME-1 and so on.", default="net")
    ]
    games: Annotated[Count | None, Option("Training games per generation.", if_absent="1000, or a share of --minutes")]
    error: Annotated[
        Positive,
        Option("After training, rate every generation to ±ELO, using at most a tenth of the run's time.", "ELO", ERROR),
    ]
    pairs: Annotated[
        Whole | None,
        Option(
            "Rate each generation with this many pairs of games against each of up to five opponents, "
            "instead of using --error. 0 disables rating."
        ),
    ]
    openings: Annotated[Openings | None, Option("Starting positions of the rating games.", if_absent="balanced")]
    tensorboard: Annotated[Folder | None, Option("Also write the loss curves to this folder, for TensorBoard.")]


class SelfPlayOptions(TrustOption, ComputeOptions, ClusterOption, total=False):
    """The options of `selfplay`."""

    games: Annotated[Count, Option("Number of games to play.", default=100)]
    out: Annotated[
        File | None, Option("Output file: .npz, or .bin for PathogenEngine's dataset format.", is_required=True)
    ]
    force: Force
    inputs: Annotated[Inputs | None, Option("Also store the positions in this input encoding, as the array `inputs`.")]
    sims: Annotated[Sims | None, Option("MCTS simulations per decision.", if_absent="the entrant's setting")]
    seed: Annotated[Seed | None, Option("Random seed. The same seed gives the same games.", if_absent="random")]
    openings: Annotated[
        Openings | None,
        Option(
            "Start games from newly generated balanced openings, or from random (dealt) set-ups.", if_absent="dealt"
        ),
    ]
