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


class PredictorOptions(SizeOptions, ComputeOptions):
    """The `**options` of `Arena.setups.train`."""


class SetupPlayOptions(TrustOption, ComputeOptions):
    """The `**options` of `Arena.setups.openings` and `Arena.setups.evaluate`."""


class SetupTools:
    """The methods of `Arena.setups`, which generate starting positions and measure how fair they are.

    A set-up is the board's tiles and the nine actions before the first turn. See docs/setups.md.
    """

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    @checked
    def generate(
        self,
        *,
        out: Annotated[Folder, Option("Folder to write to, with one SGF file for each set-up.")],
        count: Annotated[Count, Option("Number of set-ups.")] = 100,
        seed: Annotated[Seed | None, Option("Random seed for the set-ups.", if_absent="random")] = None,
        balanced: Annotated[
            bool, Option("Keep only set-ups that Doctor wins about half the time, under random play.")
        ] = False,
        tolerance: Annotated[
            Tolerance,
            Option("With --balanced, how far Doctor's win rate may be from 50%, in percentage points.", "POINTS"),
        ] = 2.0,
        playouts: Annotated[
            Count, Option("With --balanced, the number of random playouts used to judge each set-up.")
        ] = 10_000,
        model: Annotated[
            ExistingFile | None,
            Option("With --balanced, judge by this predictor from `arena setups train` instead of by playouts."),
        ] = None,
        **options: Unpack[CoreOptions],
    ) -> "setups.GeneratedSetups":
        """Write `count` random set-ups to the folder `out`, as one SGF file each.

        With `balanced`, keep only those on which Doctor's win rate is within `tolerance` percentage points of 50%.

        Args:
            **options: See `CoreOptions`. The main one is `workers`.

        Returns:
            A `GeneratedSetups` with the number written and the seed.

        Raises:
            UsageError: If `model` is given without `balanced`.
            ArenaError: If the predictor cannot be read, or the files cannot be written.
        """
        if model and not balanced:
            raise UsageError(f"{option('model')} requires {option('balanced', True)}")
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
        player: Annotated[Names, Option("An entrant whose self-play games should be won equally often by both sides.")],
        out: Annotated[File, Option("SGF file to write the opening book to.")] = "openings.sgf",
        force: Force = False,
        count: Annotated[Count, Option("Number of openings.")] = 200,
        games: Annotated[
            int,
            Meta(ge=10, le=10**9),
            Option("Number of self-play games per --player, to learn which openings are balanced."),
        ] = 600,
        tolerance: Annotated[
            Tolerance, Option("How far Doctor's predicted win rate may be from 50%, in percentage points.", "POINTS")
        ] = 5.0,
        seed: Annotated[Seed | None, Option("Random seed for the set-ups and the games.", if_absent="random")] = None,
        **options: Unpack[SetupPlayOptions],
    ) -> "setups.OpeningBook":
        """Write an opening book of `count` balanced openings to the SGF file `out`.

        An opening is balanced if each entrant in `player`, playing against itself, is predicted to win about as often
        as Doctor as it does as Plague.

        Args:
            **options: See `SetupPlayOptions`. The main ones are `workers` and `device`.

        Returns:
            An `OpeningBook` with the number of openings, the seed and the file's path.

        Raises:
            UsageError: If `player` is empty or unknown, or `out` does not end in .sgf.
            ArenaError: If `out` exists and `force` is not set.
        """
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
            Count | None,
            Option("Number of games on each set-up.", if_absent="10000, or 100 with --player", other_flag="--games"),
        ] = None,
        games: Count | None = None,
        player: Annotated[
            Name | None, Option("Have this entrant play both sides, instead of using random playouts.")
        ] = None,
        seed: Annotated[Seed, Option("Random seed for the games.")] = 0,
        out: Annotated[
            File | None, Option("Write the results to this CSV file, as a dataset for `arena setups train`.")
        ] = None,
        force: Force = False,
        **options: Unpack[SetupPlayOptions],
    ) -> "list[setups.SetupEvaluation]":
        """Measure Doctor's win rate on each set-up, by random playouts or by having `player` play against itself.

        `playouts` is the number of games on each set-up, and `out` saves the results as a dataset for `train`.

        Args:
            *paths: SGF files of set-ups, or folders of them.
            games: An alias of `playouts`.
            **options: See `SetupPlayOptions`. The main ones are `workers` and `device`.

        Returns:
            A `SetupEvaluation` for each set-up, with the win rate and its 95% confidence interval.

        Raises:
            ArenaError: If no set-up can be read, `player` is unknown, or `out` exists and `force` is not set.
        """
        self._calls.check_outputs(force, out)
        with self._calls.open("look up", options) as context:
            return setups.evaluate_setups(context, as_paths(paths), player, playouts or games, seed, optional_path(out))

    @checked
    def train(
        self,
        *datasets: ExistingFile,
        minutes: Annotated[Positive, Option("Total minutes for labelling set-ups and training.", "M")] = 10.0,
        out: Annotated[File, Option("File to write the predictor to.")] = PREDICTOR,
        force: Force = False,
        seed: Annotated[Seed, Option("Random seed for the initial weights and the set-ups.")] = 0,
        **options: Unpack[PredictorOptions],
    ) -> "setups.PredictorQuality":
        """Train a predictor: a network that estimates Doctor's win rate from a set-up.

        Training takes `minutes`, and the predictor is written to `out`.

        Args:
            *datasets: CSV files written by `evaluate`. With none, random set-ups are first labelled by random playouts.
            **options: See `PredictorOptions`. The main ones are `blocks`, `channels` and `device`.

        Returns:
            A `PredictorQuality` with the predictor's error on held-out set-ups.

        Raises:
            ArenaError: If a dataset cannot be read, or `out` exists and `force` is not set.
        """
        self._calls.check_outputs(force, out)
        with self._calls.open("scratch", options) as context:
            return setups.train_predictor(context, as_paths(datasets), Path(out), 60 * minutes, options, seed)

    @checked
    def predict(
        self,
        *paths: SetupPath,
        model: Annotated[ExistingFile, Option("A predictor written by `arena setups train`.")] = PREDICTOR,
    ) -> "list[setups.SetupPrediction]":
        """Predict Doctor's win rate on each set-up, using the predictor file `model` that `train` wrote.

        Args:
            *paths: SGF files of set-ups, or folders of them.

        Returns:
            A `SetupPrediction` for each set-up.

        Raises:
            ArenaError: If the predictor or the set-ups cannot be read.
        """
        with self._calls.events() as emit:
            return setups.predict_setups(as_paths(paths), Path(model), emit)
