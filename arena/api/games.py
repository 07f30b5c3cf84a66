"""The methods of `Arena` for stored games."""

from __future__ import annotations

import os
from pathlib import Path

import records
from arena import (
    defaults,
    entrants,
    games as game_jobs,
)
from arena.api.calls import Methods
from arena.arguments import (
    Names,
    StrPath,
    as_paths,
    checked,
    game_filter,
    new_name,
)
from arena.errors import UsageError
from arena.events import Emit
from arena.execution.types import RunOptions
from records import games as stored_games
from referee.runtime.wording import option


class GameMethods(Methods):
    """The part of `Arena` for stored games."""

    @checked()
    def games(
        self,
        *,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
        limit: int | None = None,
    ) -> list[game_jobs.GameInfo]:
        """The stored games, oldest first, each with access to its record and positions. `limit` keeps the newest."""
        with self._calls.job("read") as (store, _):
            return game_jobs.list_games(
                store, game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by), limit or None
            )

    @checked()
    def count_games(
        self,
        *,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
    ) -> int:
        """How many games `games` would return."""
        with self._calls.job("read") as (store, _):
            return stored_games.count(
                store, game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by)
            )

    @checked()
    def show(self, game: int | StrPath, *, encoding: str | None = None) -> records.Record:
        """The record of a stored game, given its id, or the first in an SGF file, given its path."""
        if not isinstance(game, str | os.PathLike):
            with self._calls.job("read") as (store, _):
                return records.read_sgf(stored_games.get(store, min(int(game), stored_games.MAX_ID)).sgf)[0]
        with self._calls.events() as emit:
            return game_jobs.first_record(Path(game), emit, encoding)

    @checked()
    def analyse(
        self,
        game: int | StrPath | records.Record | None = None,
        *,
        with_: str = defaults.ANALYST,
        out: StrPath | None = None,
        force: bool = False,
        encoding: str | None = None,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
        limit: int = defaults.ANALYSED_GAMES,
        workers: int | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> game_jobs.Analysis | game_jobs.MistakeRates:
        """Find one game's mistakes and the turn that decided it. `out` writes it as SGF, with comments and variations.

        With no game, give the rate of each kind of mistake over the newest `limit` games that the filters choose.
        """
        which = game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by)
        if game is not None and which != stored_games.Filter():
            raise UsageError("give one game, or filters that choose stored games, but not both")
        if game is None and out:
            raise UsageError(f"{option('out')} is for the analysis of one game")
        if game is None:
            with self._calls.job("read", on_event, progress) as (store, emit):
                return game_jobs.mistake_rates(store, which, with_, limit or None, RunOptions(workers), emit)
        self._calls.check_outputs(force, out)
        record = game if isinstance(game, records.Record) else self.show(game, encoding=encoding)
        with self._calls.job_with_any_store(on_event, progress) as (optional_store, emit):
            return game_jobs.analyse_game(optional_store, record, with_, Path(out) if out else None, emit)

    analyze = analyse

    @checked(tournament=new_name, doctor=new_name, plague=new_name)
    def import_games(
        self,
        *paths: StrPath,
        doctor: str | None = None,
        plague: str | None = None,
        tournament: str | None = None,
        encoding: str | None = None,
        map: Names = (),
        prefix: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> game_jobs.ImportResult:
        """Replay SGF records by the rules, and store them.

        `doctor` and `plague` name the players where a record does not.
        """
        options = game_jobs.ImportOptions(doctor, plague, tournament, encoding, entrants.NameChoices.of(map, prefix))
        with self._calls.job("create", on_event, progress) as (store, emit):
            return game_jobs.import_games(store, as_paths(paths), options, emit)

    @checked()
    def export(
        self,
        folder: StrPath,
        *,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
        model: str | None = None,
        force: bool = False,
    ) -> game_jobs.ExportResult:
        """Write stored games as SGF files, one for each; or as training data, if `folder` is a .npz or .bin file.

        With `model`, write that entrant's weights instead.
        """
        which = game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by)
        if model is None:
            if game_jobs.is_training_data(Path(folder)):
                self._calls.check_outputs(force, folder)
            with self._calls.job("read") as (store, _):
                return game_jobs.export(store, which, Path(folder))
        if which != stored_games.Filter():
            raise UsageError(f"{option('model')} writes weights, not games; leave out the filters")
        with self._calls.job_with_any_store(None, None) as (optional_store, _):
            return game_jobs.export_model(optional_store, model, Path(folder))

    @checked()
    def verify(
        self,
        *,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
        replay: int = 0,
        workers: int | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> game_jobs.VerifyResult:
        """Replay every stored SGF by the rules, and have `replay` fixtures played again, to compare them."""
        which = game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by)
        with self._calls.job("read", on_event, progress) as (store, emit):
            return game_jobs.verify_games(store, which, replay, RunOptions(workers, device), emit)
