"""`Arena.puzzles`: the methods of the `arena puzzles` commands."""

from __future__ import annotations

from pathlib import Path

from arena import defaults, games
from arena.api.calls import Calls
from arena.arguments import Names, StrPath, checked, game_filter, with_suffix
from arena.events import Emit
from arena.execution.types import RunOptions
from records.games import Filter


class PuzzleTools:
    """Scoring entrants on proven positions, and finding such positions. docs/tactics.md explains them."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    @checked()
    def run(
        self,
        *names: str,
        suite: StrPath | None = None,
        seed: int = 0,
        turn_time: float = defaults.TURN_TIME,
        listen: str | None = None,
        workers: int | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> list[games.PuzzleScore]:
        """Score each entrant on the shipped suite, or on one from `make`. The games are not stored."""
        options = RunOptions(workers, device, turn_time=turn_time, listen=listen)
        with self._calls.job_with_any_store(on_event, progress) as (store, emit):
            return games.run_puzzles(store, names, Path(suite) if suite else None, seed, options, emit)

    @checked()
    def make(
        self,
        *,
        out: StrPath = "puzzles.sgf",
        count: int = 100,
        seed: int = 0,
        dataset: StrPath | None = None,
        force: bool = False,
        stored: bool = False,
        tournament: Names = (),
        player: Names = (),
        doctor: str | None = None,
        plague: str | None = None,
        winner: str | None = None,
        reason: str | None = None,
        won_by: str | None = None,
        lost_by: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> games.PuzzleSuite:
        """Write a suite as SGF.

        It is mined from fresh games, or from stored ones if `stored` or any filter is given.
        """
        which = game_filter(tournament, player, doctor, plague, winner, reason, won_by, lost_by)
        files = with_suffix(out, ".sgf"), Path(dataset) if dataset else None
        self._calls.check_outputs(force, *files)
        if stored or which != Filter():
            with self._calls.job("read", on_event, progress) as (store, emit):
                return games.make_puzzles((store, which), count, seed, *files, emit)
        with self._calls.events(on_event, progress) as emit:
            return games.make_puzzles(None, count, seed, *files, emit)
