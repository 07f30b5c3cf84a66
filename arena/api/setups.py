"""`Arena.setups`: the methods of the `arena setups` commands."""

from pathlib import Path
from typing import Annotated, Unpack

from msgspec import Meta

from arena import setups
from arena.api.calls import Calls
from arena.base.defaults import seed_or_drawn
from arena.base.errors import UsageError
from arena.base.execution_options import ComputeOptions, CoreOptions
from arena.base.option_types import (
    Count,
    ExistingFile,
    ExistingPath,
    File,
    Folder,
    Force,
    Name,
    Names,
    Positive,
    Seed,
    TrustOption,
    as_names,
    as_paths,
    optional_path,
    with_suffix,
)
from arena.base.parameters import checked
from arena.training.options import SizeOptions
from players.option import Option
from referee.support.suggestions import option

PREDICTOR = "setups.safetensors"
Tolerance = Annotated[float, Meta(ge=0.1, le=50)]
SetupPath = Annotated[ExistingPath, Option(is_required=True)]


class _TrainOptions(SizeOptions, ComputeOptions):
    """The options that `setups train` shares with other jobs."""


class _PlayOptions(TrustOption, ComputeOptions):
    """The options of the `setups` commands in which an entrant plays."""


class SetupTools:
    """Making set-ups, and finding out which are fair. docs/setups.md explains them."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    @checked
    def generate(
        self,
        *,
        out: Annotated[Folder, Option("Gets one SGF file for each.")],
        count: Annotated[Count, Option("How many.")] = 100,
        seed: Annotated[Seed | None, Option("Fixes the set-ups.", if_absent="drawn")] = None,
        balanced: Annotated[
            bool, Option("Keep only set-ups that Doctor wins about half the time, under random play.")
        ] = False,
        tolerance: Annotated[Tolerance, Option("How far from 50% is balanced.", "POINTS")] = 2.0,
        playouts: Annotated[Count, Option("To judge each by.")] = 10_000,
        model: Annotated[ExistingFile | None, Option("Judge by this predictor instead of by playouts.")] = None,
        **options: Unpack[CoreOptions],
    ) -> "setups.GeneratedSetups":
        """Write random set-ups to the folder `out`. `balanced` keeps those within `tolerance` points of 50%."""
        if model and not balanced:
            raise UsageError(f"{option('model')} goes with {option('balanced', True)}")
        seed = seed_or_drawn(seed)
        if balanced:
            predictor = optional_path(model)
            chosen = setups.balanced_setups(seed, count, tolerance / 100, playouts, predictor, options["workers"])
        else:
            chosen = setups.drawn_setups(seed, count)
        with self._calls.events(options) as emit:
            return setups.write_setups(chosen, seed, count, Path(out), emit)

    @checked
    def openings(
        self,
        *,
        player: Annotated[Names, Option("Make them even for this entrant.")],
        out: Annotated[File, Option("The book's file.")] = "openings.sgf",
        force: Force = False,
        count: Annotated[Count, Option("How many openings.")] = 200,
        games: Annotated[
            int, Meta(ge=10, le=10**9), Option("Games that each player first plays against itself.")
        ] = 600,
        tolerance: Annotated[Tolerance, Option("How far from 50% Doctor's predicted chance may be.", "POINTS")] = 5.0,
        seed: Annotated[Seed | None, Option("For the set-ups and the games.", if_absent="drawn")] = None,
        **options: Unpack[_PlayOptions],
    ) -> "setups.OpeningBook":
        """Write a book of openings from which each `player`, playing both sides, wins about as often with either."""
        if not player:
            raise UsageError(f"name at least one {option('player')}")
        self._calls.check_outputs(force, path := with_suffix(out, ".sgf"))
        spec = setups.BookSpec(as_names(player), count, seed_or_drawn(seed), games, tolerance / 100)
        with self._calls.open("look up", options) as context:
            return setups.make_book(context, spec, path)

    @checked
    def evaluate(
        self,
        *paths: SetupPath,
        playouts: Annotated[
            Count | None, Option("Games on each set-up.", if_absent="10000, or 100 with --player", other_flag="--games")
        ] = None,
        games: Count | None = None,
        player: Annotated[Name | None, Option("This entrant plays both sides, instead of random playouts.")] = None,
        seed: Annotated[Seed, Option("For the games' randomness.")] = 0,
        out: Annotated[File | None, Option("Write the results as a CSV dataset for `arena setups train`.")] = None,
        force: Force = False,
        **options: Unpack[_PlayOptions],
    ) -> "list[setups.SetupEvaluation]":
        """Measure Doctor's win rate on each set-up. `playouts` and `games` are two names for the same number."""
        self._calls.check_outputs(force, out)
        with self._calls.open("look up", options) as context:
            return setups.evaluate_setups(context, as_paths(paths), player, playouts or games, seed, optional_path(out))

    @checked
    def train(
        self,
        *datasets: ExistingFile,
        minutes: Annotated[Positive, Option("For labelling and learning together.", "M")] = 10.0,
        out: Annotated[File, Option("The predictor's file.")] = PREDICTOR,
        force: Force = False,
        seed: Annotated[Seed, Option("For the first weights and the set-ups.")] = 0,
        **options: Unpack[_TrainOptions],
    ) -> "setups.PredictorQuality":
        """Train a network to predict that rate. With no datasets, it labels set-ups by random playouts itself."""
        self._calls.check_outputs(force, out)
        with self._calls.open("scratch", options) as context:
            return setups.train_predictor(context, as_paths(datasets), Path(out), 60 * minutes, options, seed)

    @checked
    def predict(
        self,
        *paths: SetupPath,
        model: Annotated[ExistingFile, Option("The file from `arena setups train`.")] = PREDICTOR,
    ) -> "list[setups.SetupPrediction]":
        """Predict Doctor's win rate on each set-up, with a network from `train`."""
        with self._calls.events() as emit:
            return setups.predict_setups(as_paths(paths), Path(model), emit)
