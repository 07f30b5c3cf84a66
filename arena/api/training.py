"""The methods of `Arena` for training, and data to train on."""

from typing import Annotated, Unpack

from msgspec import Meta

from arena import ratings, training
from arena.api.calls import Methods
from arena.base.execution_options import CoreOptions
from arena.base.option_types import Count, Name, Trust, with_suffix
from arena.base.parameters import checked
from arena.training.options import SelfPlayOptions, TrainOptions
from players.option import Option


class TrainingMethods(Methods):
    """The part of `Arena` for training, and data to train on."""

    @checked
    def train(self, **options: Unpack[TrainOptions]) -> "training.TrainResult":
        """Train a network, and register and rate each generation. `minutes` and `generations` are the run's totals."""
        with self._calls.open("create", options) as context:
            return training.train(context, options)

    @checked
    def selfplay(self, name: Name, **options: Unpack[SelfPlayOptions]) -> "training.SelfPlayData":
        """Have a network or a searching built-in play itself, with exploration, and give a row for each decision.

        With `out`, a .npz or .bin file gets the rows, and otherwise they are held in memory.
        """
        if options["out"]:
            from players.learning.selfplay.unfinished import is_partly_written  # It imports the compiled rules.

            path = with_suffix(options["out"], ".npz", ".bin")
            self._calls.check_outputs(options["force"] or is_partly_written(path), path)
        with self._calls.open("look up", options) as context:
            return training.run_selfplay(context, name, options)

    @checked
    def runs(self, *names: Name) -> "list[training.RunSummary]":
        """These training runs, or all of them."""
        with self._calls.open("read") as context:
            return training.summarise_runs(context.store, names)

    @checked
    def demo(
        self,
        *,
        generations: Annotated[int, Meta(ge=2, le=50), Option("How many to train.")] = 4,
        games: Annotated[Count, Option("Games for the last; each before has a third as many.")] = 120,
        pairs: Annotated[Count, Option("Pairs for each pairing of the league.")] = 16,
        trust: Trust = False,
        **options: Unpack[CoreOptions],
    ) -> "ratings.EloTable":
        """Train a few small generations, play a league, and return its table."""
        with self._calls.open("create", options, trust=trust) as context:
            return training.run_demo(context.with_settings(device="cpu"), generations, games, pairs)
