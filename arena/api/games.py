"""The methods of `Arena` for stored games."""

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


class _AnalyseOptions(EncodingOption, GameFilters, TrustOption, CoreOptions):
    """The options that `analyse` shares with other jobs."""


class _VerifyOptions(GameFilters, TrustOption, ComputeOptions):
    """The options that `verify` shares with other jobs."""


class GameMethods(Methods):
    """The part of `Arena` for stored games."""

    @checked
    def games(
        self,
        *,
        limit: Annotated[
            Whole | None,
            Option("Only this many of the newest; 0 for all.", if_absent=f"{GAMES_IN_A_TABLE} in a table, else all"),
        ] = None,
        **filters: Unpack[GameFilters],
    ) -> "list[game_jobs.GameInfo]":
        """The stored games, oldest first, each with access to its record and positions. `limit` keeps the newest."""
        with self._calls.open("read") as context:
            return game_jobs.list_games(context.store, game_filter(filters), limit or None)

    @checked
    def count_games(self, **filters: Unpack[GameFilters]) -> int:
        """How many games `games` would return."""
        with self._calls.open("read") as context:
            return stored_games.count(context.store, game_filter(filters))

    @checked
    def show(
        self, game: Annotated[GameSource, Option(metavar="ID|FILE")], **options: Unpack[EncodingOption]
    ) -> records.Record:
        """The record of a stored game, given its id, or the first in an SGF file, given its path.

        `puzzle:N` is a shipped puzzle, and `diagnostic:N` one of the games that `diagnose` uses.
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
        out: Annotated[File | None, Option("Write the game as SGF, with comments and the better turns.")] = None,
        force: Force = False,
        limit: Annotated[Whole, Option("Over many games, only this many of the newest; 0 for all.")] = 50,
        **options: Unpack[_AnalyseOptions],
    ) -> "game_jobs.Analysis | game_jobs.MistakeRates":
        """Find one game's mistakes and the turn that decided it. `out` writes it as SGF, with comments and variations.

        With no game, give the rate of each kind of mistake over the newest `limit` games that the filters choose.
        """
        which = game_filter(options)
        if game is None:
            if out:
                raise UsageError(f"{option('out')} is for the analysis of one game")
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
        """Replay SGF records by the rules, and store those that are not here yet."""
        with self._calls.open("create", options) as context:
            return game_jobs.import_games(context, as_paths(paths), options)

    @checked
    def export(
        self,
        folder: Annotated[StrPath, Option(metavar="DIR|FILE")],
        *,
        model: Annotated[Name | None, Option("Write this entrant's weights and search, not games.")] = None,
        force: Force = False,
        **filters: Unpack[GameFilters],
    ) -> "game_jobs.ExportResult":
        """Write stored games as SGF files, one for each; or as training data, if `folder` is a .npz or .bin file.

        With `model`, write that entrant's weights and search settings instead.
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
        replay: Annotated[Whole, Option("Also play N stored fixtures again, and compare them action by action.")] = 0,
        **options: Unpack[_VerifyOptions],
    ) -> "game_jobs.VerifyResult":
        """Check the stored weights, replay every stored SGF by the rules, and have `replay` fixtures played again."""
        with self._calls.open("read", options) as context:
            return game_jobs.verify_games(context, game_filter(options), replay)
