"""The methods of `Arena` for training networks and generating training data."""

from typing import Annotated, Unpack

from msgspec import Meta

from arena import entrants, ratings, training
from arena.api.calls import Methods
from arena.base.execution_options import CoreOptions
from arena.base.option_types import Count, LiveModule, Name, Trust, with_suffix
from arena.base.parameters import checked
from arena.training.options import SelfPlayOptions, TrainOptions
from players.option import Option


class TrainingMethods(Methods):
    """The part of `Arena` for training networks and generating training data."""

    @checked
    def train(self, **options: Unpack[TrainOptions]) -> "training.TrainResult":
        """Train a network, and register and rate each of its generations.

        If a training run called `name` exists, it is resumed. `minutes` and `generations` are totals for the whole run,
        so raise them to train further.

        Args:
            **options: See `TrainOptions`. The main ones are `name`, `minutes`, `generations`, `blocks`, `channels`,
                `class_` for a custom network, and `init` to start from a registered network.

        Returns:
            A `TrainResult`, whose `generations` lists the run's generations with their weights.

        Raises:
            UsageError: If an option is invalid.
            ArenaError: If the options conflict with the stored run, or the initial network or the data cannot be used.

        Example:
            >>> run = Arena().train(name="small", minutes=10)
            >>> print(run.generations[-1].weights)
        """
        with self._calls.open("create", options) as context:
            return training.train(context, options)

    @checked
    def selfplay(self, name: Name | LiveModule, **options: Unpack[SelfPlayOptions]) -> "training.SelfPlayData":
        """Generate training data by having an entrant play itself with exploration. Each decision gives one sample.

        Args:
            name: A network, or a built-in player that searches: `mcts-N`, `alphabeta-N` or `expert`. It may also be a
                live `torch.nn.Module`, which is copied, and is not added to the database. It is read like the latest
                registered module of its class. If there is none, it is taken to have the encoding `inputs`.
            **options: See `SelfPlayOptions`. The main ones are `games`, `sims`, `inputs`, and `out`, a .npz or .bin
                file. Without `out`, the samples are held in memory.

        Returns:
            A `SelfPlayData` that gives access to the arrays of samples.

        Raises:
            UsageError: If the entrant is unknown, or `out` has another extension.
            ArenaError: If the entrant cannot generate training data, or `out` exists and `force` is not set.
        """
        if options["out"]:
            from players.learning.selfplay.unfinished import is_partly_written  # Imported late: it loads numba.

            path = with_suffix(options["out"], ".npz", ".bin")
            self._calls.check_outputs(options["force"] or is_partly_written(path), path)
        with self._calls.open("look up", options) as context:
            if isinstance(name, str):
                return training.run_selfplay(context, name, options)
            reading = entrants.options_of_class(context.store, name)
        if reading is None:
            reading = entrants.inputs_option(name, options["inputs"])
        with self._calls.open("scratch", options) as context:
            return training.run_selfplay(context, entrants.register_copy(context, name, reading), options)

    @checked
    def runs(self, *names: Name) -> "list[training.RunSummary]":
        """Summarise trained and registered runs: their settings, progress, losses and latest rating.

        Args:
            *names: Names or glob patterns of training runs. By default all runs are summarised.

        Returns:
            A `RunSummary` for each run.

        Raises:
            UsageError: If a run is unknown.
            ArenaError: If the database does not exist.
        """
        with self._calls.open("read") as context:
            return training.summarise_runs(context.store, names)

    @checked
    def demo(
        self,
        *,
        generations: Annotated[int, Meta(ge=2, le=50), Option("Number of generations to train.")] = 4,
        games: Annotated[
            Count, Option("Training games for the last generation. Each earlier one has a third as many as the next.")
        ] = 120,
        pairs: Annotated[Count, Option("Number of game pairs for each two entrants in the league.")] = 16,
        trust: Trust = False,
        **options: Unpack[CoreOptions],
    ) -> "ratings.EloTable":
        """Run a demonstration on the CPU: train a few generations of a small network, and rate them in a league.

        `generations`, `games` and `pairs` set the amount of work.

        Args:
            **options: See `CoreOptions`. The main one is `workers`.

        Returns:
            The league's `EloTable`.

        Raises:
            ArenaError: If an option is invalid, or the database cannot be written.
        """
        with self._calls.open("create", options, trust=trust) as context:
            return training.run_demo(context.with_settings(device="cpu"), generations, games, pairs)
