"""`Arena.puzzles`: the methods of the `arena puzzles` commands."""

from typing import Annotated, Unpack

from arena import entrants, games
from arena.api.calls import Calls
from arena.base.execution_options import ComputeOptions, ProgramOptions, Reporting
from arena.base.option_types import (
    ChoiceOptions,
    Count,
    ExistingPath,
    File,
    Force,
    Name,
    Seed,
    TrustOption,
    optional_path,
    with_suffix,
)
from arena.base.parameters import checked
from arena.games.options import GameFilters, game_filter
from players.option import Option
from records.db.games import Filter


class _RunOptions(ChoiceOptions, TrustOption, ProgramOptions, ComputeOptions):
    """The options that `puzzles run` shares with other jobs."""


class _MakeOptions(GameFilters, Reporting):
    """The options that `puzzles make` shares with other jobs."""


class PuzzleTools:
    """Scoring entrants on proven positions, and finding such positions. docs/tactics.md explains them."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    @checked
    def run(
        self,
        *names: Name,
        suite: Annotated[
            ExistingPath | None, Option("A file from `arena puzzles make`.", if_absent="the shipped suite")
        ] = None,
        seed: Annotated[Seed, Option("For the entrants' randomness.")] = 0,
        **options: Unpack[_RunOptions],
    ) -> "list[games.PuzzleScore]":
        """Score each entrant on the shipped suite, or on one from `make`. The games are not stored."""
        with self._calls.open("look up", options) as context:
            choice = entrants.Choice.of(names, options)
            return games.run_puzzles(
                context, choice.active(context.store) if choice else [], optional_path(suite), seed
            )

    @checked
    def make(
        self,
        *,
        out: Annotated[File, Option("The suite's file.")] = "puzzles.sgf",
        count: Annotated[Count, Option("How many puzzles.")] = 100,
        seed: Annotated[Seed, Option("For the fresh games.")] = 0,
        dataset: Annotated[
            File | None, Option("Write the solutions there too, as the reference's dataset rows.")
        ] = None,
        force: Force = False,
        stored: Annotated[bool, Option("Mine stored games, not fresh ones. Any filter below means this too.")] = False,
        **options: Unpack[_MakeOptions],
    ) -> "games.PuzzleSuite":
        """Write a suite as SGF. It is mined from fresh games, or from stored ones if `stored` or a filter is given."""
        which, files = game_filter(options), (with_suffix(out, ".sgf"), optional_path(dataset))
        self._calls.check_outputs(force, *files)
        is_from_stored = stored or which != Filter()
        with self._calls.open("read" if is_from_stored else "scratch", options) as context:
            return games.make_puzzles(context, which if is_from_stored else None, count, seed, *files)
