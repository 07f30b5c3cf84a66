"""The methods of `Arena` for listing, analysing, importing, exporting and verifying games."""

import os
import re
from pathlib import Path
from typing import Annotated, Unpack

import records
from arena import games as game_jobs, insight
from arena.api.calls import Methods
from arena.base.errors import UsageError
from arena.base.execution_options import ComputeOptions, CoreOptions
from arena.base.option_types import File, Force, Name, StrPath, TrustOption, Whole, as_paths, optional_path
from arena.base.parameters import checked
from arena.games.options import (
    ANALYST,
    GAMES_IN_A_TABLE,
    Analyst,
    EncodingOption,
    GameFilters,
    GameSource,
    ImportOptions,
    game_filter,
)
from players.option import Option
from records.db import games as stored_games
from referee.support.suggestions import option

_SHIPPED = re.compile(r"(diagnostic|puzzle):[0-9]{1,9}")


class AnalyseOptions(EncodingOption, GameFilters, TrustOption, CoreOptions):
    """The `**options` of `Arena.analyse`."""


class VerifyOptions(GameFilters, TrustOption, ComputeOptions):
    """The `**options` of `Arena.verify`."""


class GameMethods(Methods):
    """The part of `Arena` for listing, analysing, importing, exporting and verifying games."""

    @checked
    def games(
        self,
        *,
        limit: Annotated[
            Whole | None,
            Option(
                "List only the newest games, up to this number; 0 for all.",
                if_absent=f"all, or {GAMES_IN_A_TABLE} in a printed table",
            ),
        ] = None,
        **filters: Unpack[GameFilters],
    ) -> "list[game_jobs.GameInfo]":
        """List the stored games that match all the given filters. `limit` keeps only that many of the newest.

        Args:
            **filters: See `GameFilters`. The main ones are `tournament`, `player`, `winner` and `lost_by`.

        Returns:
            A `GameInfo` for each game, oldest first. Each one loads its record and positions on demand.

        Raises:
            ArenaError: If the database does not exist, or a filter is invalid.

        Example:
            >>> for game in Arena().games(lost_by="gen5", limit=10):
            ...     print(game.id, game.reason, game.turns)
        """
        with self._calls.open("read") as context:
            return game_jobs.list_games(context.store, game_filter(filters), limit or None)

    @checked
    def count_games(self, **filters: Unpack[GameFilters]) -> int:
        """Count the stored games that match all the given filters.

        Args:
            **filters: See `GameFilters`. The main ones are `tournament`, `player`, `winner` and `lost_by`.

        Returns:
            The number of games that `games` would list with no `limit`.

        Raises:
            ArenaError: If the database does not exist, or a filter is invalid.
        """
        with self._calls.open("read") as context:
            return stored_games.count(context.store, game_filter(filters))

    @checked
    def show(
        self, game: Annotated[GameSource, Option(metavar="ID|FILE")], **options: Unpack[EncodingOption]
    ) -> records.Record:
        """Load the record of one game.

        Args:
            game: A stored game's id (an int), the path of an SGF file (its first game is read), or a `Record`.
                `"puzzle:N"` is a built-in puzzle, and `"diagnostic:N"` is one of the games that `diagnose` uses.
            **options: See `EncodingOption`: `encoding` overrides an SGF file's character encoding.

        Returns:
            The game's `Record`.

        Raises:
            ArenaError: If there is no such game, or the file cannot be read as SGF.
        """
        if isinstance(game, records.Record):
            return game
        if isinstance(game, str | os.PathLike):
            if not Path(game).exists() and _SHIPPED.fullmatch(str(game)):
                return insight.shipped_record(str(game))
            with self._calls.events() as emit:
                return game_jobs.first_record(Path(game), emit, options["encoding"])
        with self._calls.open("read") as context:
            return records.read_sgf(stored_games.get(context.store, min(int(game), stored_games.MAX_ID)).sgf)[0]

    @checked
    def analyse(
        self,
        game: Annotated[GameSource | None, Option(metavar="[ID|FILE]")] = None,
        *,
        with_: Analyst = ANALYST,
        out: Annotated[
            File | None, Option("Write the game to this SGF file, with comments and with better turns as variations.")
        ] = None,
        force: Force = False,
        limit: Annotated[
            Whole, Option("When analysing many games, use only the newest, up to this number; 0 for all.")
        ] = 50,
        **options: Unpack[AnalyseOptions],
    ) -> "game_jobs.Analysis | game_jobs.MistakeRates":
        """Find the mistakes in one game, or measure how often each kind of mistake occurs in many games.

        `with_` names the entrant that evaluates the positions. For one game, `out` writes an annotated SGF file.
        `analyze` is an alias of this method.

        Args:
            game: The game to analyse, in any form that `show` accepts. If None, the newest `limit` stored games that
                match the filters are analysed.
            **options: See `AnalyseOptions`. The main ones are the filters `player`, `lost_by` and `tournament`.

        Returns:
            For one game, an `Analysis` with its mistakes and its deciding turn. Otherwise `MistakeRates`.

        Raises:
            UsageError: If both a game and filters are given, or `out` is given without a game.
            ArenaError: If the game cannot be loaded, or `out` exists and `force` is not set.

        Example:
            >>> print(Arena().analyse(17).summary)
        """
        which = game_filter(options)
        if game is None:
            if out:
                raise UsageError(f"{option('out')} is for the analysis of one game; name a game, or leave it out")
            with self._calls.open("read", options) as context:
                return game_jobs.mistake_rates(context, which, with_, limit or None)
        if which != stored_games.Filter():
            raise UsageError("give one game, or filters that choose stored games, but not both")
        self._calls.check_outputs(force, out)
        record = self.show(game, encoding=options["encoding"])
        with self._calls.open("look up", options) as context:
            return game_jobs.analyse_game(context, record, with_, optional_path(out))

    analyze = analyse

    @checked
    def import_games(
        self, *paths: Annotated[StrPath, Option(is_required=True)], **options: Unpack[ImportOptions]
    ) -> "game_jobs.ImportResult":
        """Import SGF game records, checking each against the rules and skipping those that are already stored.

        Args:
            *paths: SGF files, folders or archives.
            **options: See `ImportOptions`. The main ones are `doctor` and `plague`, which name unnamed players, and
                `tournament`.

        Returns:
            An `ImportResult` that counts the games added, already stored and refused. An invalid record does not raise:
            it is reported as a `Notice` event.

        Raises:
            ArenaError: If an option is invalid, or the database cannot be written.
        """
        with self._calls.open("create", options) as context:
            return game_jobs.import_games(context, as_paths(paths), options)

    @checked
    def export(
        self,
        folder: Annotated[StrPath, Option(metavar="DIR|FILE")],
        *,
        model: Annotated[
            Name | None, Option("Export this entrant's weights and search settings instead of games.")
        ] = None,
        force: Force = False,
        **filters: Unpack[GameFilters],
    ) -> "game_jobs.ExportResult":
        """Export stored games as SGF files or training data. With `model`, export that entrant's network instead.

        Args:
            folder: The folder to write to, with one SGF file per game. A path that ends in .npz or .bin is instead
                written as a single file of training data.
            **filters: See `GameFilters`. The main ones are `tournament` and `player`.

        Returns:
            An `ExportResult` with the number of games, or with the path of the network's file.

        Raises:
            UsageError: If `model` is combined with filters, or is not a network.
            ArenaError: If the output cannot be written, or the training data file exists and `force` is not set.
        """
        which, target = game_filter(filters), Path(folder)
        if model is None:
            if game_jobs.is_training_data(target):
                self._calls.check_outputs(force, target)
            with self._calls.open("read") as context:
                return game_jobs.export(context.store, which, target)
        if which != stored_games.Filter():
            raise UsageError(f"{option('model')} writes weights, not games; leave out the filters")
        with self._calls.open("look up") as context:
            return game_jobs.export_model(context.store, model, target)

    @checked
    def verify(
        self,
        *,
        replay: Annotated[
            Whole, Option("Also have the entrants play this many stored games again, and compare every action.")
        ] = 0,
        **options: Unpack[VerifyOptions],
    ) -> "game_jobs.VerifyResult":
        """Check the stored weights against their checksums, and the stored games against the rules.

        With `replay`, the entrants also play that many stored games again, and the actions are compared.

        Args:
            **options: See `VerifyOptions`. The main ones are the filters `tournament` and `player`.

        Returns:
            A `VerifyResult`. Failed checks are listed in its `problems`, and do not raise.

        Raises:
            ArenaError: If the database does not exist, or a filter is invalid.
        """
        with self._calls.open("read", options) as context:
            return game_jobs.verify_games(context, game_filter(options), replay)
