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


class PuzzleRunOptions(ChoiceOptions, TrustOption, ProgramOptions, ComputeOptions):
    """The `**options` of `Arena.puzzles.run`."""


class PuzzleMakeOptions(GameFilters, Reporting):
    """The `**options` of `Arena.puzzles.make`."""


class PuzzleTools:
    """The methods of `Arena.puzzles`, which score entrants on puzzles and generate new ones.

    A puzzle is a position with a proven forced win or defence. See docs/tactics.md.
    """

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    @checked
    def run(
        self,
        *names: Name,
        suite: Annotated[
            ExistingPath | None,
            Option("A puzzle file written by `arena puzzles make`.", if_absent="the built-in suite"),
        ] = None,
        seed: Annotated[Seed, Option("Random seed for the entrants.")] = 0,
        **options: Unpack[PuzzleRunOptions],
    ) -> "list[games.PuzzleScore]":
        """Score entrants on the built-in puzzle suite, or on the file `suite`. No games are stored.

        Args:
            *names: Entrant names or glob patterns.
            **options: See `PuzzleRunOptions`. The main ones are `run` and `tag`, which select more entrants, and
                `workers`.

        Returns:
            A `PuzzleScore` for each entrant, with the share that it solved and the puzzles that it failed.

        Raises:
            UsageError: If no entrant is selected, or a name is unknown.
            ArenaError: If the suite cannot be read, or an entrant keeps failing and has to be withdrawn.
        """
        with self._calls.open("look up", options) as context:
            choice = entrants.Choice.of(names, options)
            return games.run_puzzles(
                context, choice.active(context.store) if choice else [], optional_path(suite), seed
            )

    @checked
    def make(
        self,
        *,
        out: Annotated[File, Option("SGF file to write the puzzles to.")] = "puzzles.sgf",
        count: Annotated[Count, Option("Number of puzzles.")] = 100,
        seed: Annotated[Seed, Option("Random seed for the new games in which puzzles are sought.")] = 0,
        dataset: Annotated[
            File | None,
            Option("Also write the solutions to this file, as training data in PathogenEngine's format."),
        ] = None,
        force: Force = False,
        stored: Annotated[
            bool, Option("Search stored games instead of new ones. Any game filter implies this.")
        ] = False,
        **options: Unpack[PuzzleMakeOptions],
    ) -> "games.PuzzleSuite":
        """Generate a suite of `count` puzzles, and write it to the SGF file `out`.

        The puzzles are found in newly played games, or in stored games if `stored` or a filter is given.

        Args:
            **options: See `PuzzleMakeOptions`. The main ones are the filters `tournament`, `player` and `lost_by`.

        Returns:
            A `PuzzleSuite` with the number of puzzles and the file's path.

        Raises:
            UsageError: If `out` does not end in .sgf.
            ArenaError: If an output file exists and `force` is not set.
        """
        which, files = game_filter(options), (with_suffix(out, ".sgf"), optional_path(dataset))
        self._calls.check_outputs(force, *files)
        is_from_stored = stored or which != Filter()
        with self._calls.open("read" if is_from_stored else "scratch", options) as context:
            return games.make_puzzles(context, which if is_from_stored else None, count, seed, *files)
