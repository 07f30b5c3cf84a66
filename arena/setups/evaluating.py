"""Measuring Doctor's win rate on set-ups, by multithreaded random playouts or by an entrant's self-play."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from arena.base.context import Context
from arena.base.events import Emit, ProgressReporter, ignore
from arena.base.results import Result
from arena.entrants import roster
from arena.entrants.execution_settings import prepared_for
from arena.execution.schedule import Fixture, Schedule
from arena.execution.unstored import play_unstored
from arena.games.sgf_files import all_records, start_of_record
from arena.ratings.proportions import wilson_interval
from arena.setups.dataset import Label, write_labels
from players.agents.builtins import original
from records.seeds import derived_seed
from referee import ArenaError, Game, Side
from referee.rules.playout import tally_playouts
from referee.types import SETUP_ACTIONS, Position

PLAYOUTS, GAMES = 10_000, 100
"""The default number of games per set-up: `PLAYOUTS` for random playouts, and `GAMES` for an entrant's self-play."""
_PLAYOUTS_PER_JOB = 2500
_JOBS_AT_ONCE = 1024


@dataclass(frozen=True)
class SetupEvaluation(Result):
    """Doctor's measured win rate on one set-up.

    Attributes:
        file: The name of the SGF record that holds the set-up.
        player: The entrant that played both sides, or `random` for random playouts.
        games: The number of games played.
        doctor_win_rate: Doctor's win rate, from 0 to 1. A draw counts as half a win.
        low: The lower end of the win rate's 95% confidence interval (Wilson's).
        high: The upper end of that interval.
        mean_turns: The mean length of a game, in turns.
    """

    file: str
    player: str
    games: int
    doctor_win_rate: float
    low: float
    high: float
    mean_turns: float


def evaluate_setups(
    context: Context, paths: list[Path], player: str | None, games: int | None, seed: int, out: Path | None
) -> list[SetupEvaluation]:
    """Measure Doctor's win rate on the starting position of each SGF record.

    Args:
        context: The call's database, event sink and execution options.
        paths: SGF files, or folders of them.
        player: The entrant that plays both sides, or None for random playouts.
        games: The number of games per set-up, or None for the default (`PLAYOUTS` or `GAMES`).
        seed: The seed of the games' randomness.
        out: If given, the path at which to write the results as a CSV dataset.

    Raises:
        ArenaError: If `out` is given and a set-up is incomplete, or if the entrant is withdrawn for failing.
    """
    found = all_records(paths, context.emit)
    positions = [start_of_record(item.record) for item in found]
    if out and (unfinished := [item.name for item in found if len(item.record.history) < SETUP_ACTIONS]):
        raise ArenaError(f"{unfinished[0]}: its set-up is not complete, so it cannot go into a dataset")
    if player is None:
        labels = by_playouts(positions, games or PLAYOUTS, seed, context.cores, context.emit)
    else:
        labels = by_entrant(context, player, positions, games or GAMES, seed)
    if out:
        write_labels(out, labels)
    return [
        SetupEvaluation(
            item.name,
            label.player,
            label.games,
            label.win_rate,
            *wilson_interval(label.win_rate, label.games),
            label.turns / label.games,
        )
        for item, label in zip(found, labels, strict=True)
    ]


def by_playouts(positions: list[Position], playouts: int, seed: int, workers: int, emit: Emit = ignore) -> list[Label]:
    """Label each position with the results of `playouts` random games, played on `workers` threads.

    A label depends only on its position, `playouts` and `seed`.
    """

    def tally(job: tuple[int, int]) -> tuple[int, int, int]:
        index, done = job
        position = positions[index]
        game = Game(position.tiles, position.history)
        key = derived_seed(seed, position.tiles, position.history, done, bits=62)
        return tally_playouts(game.state(), game.state(), min(_PLAYOUTS_PER_JOB, playouts - done), key)

    jobs = ((index, done) for index in range(len(positions)) for done in range(0, playouts, _PLAYOUTS_PER_JOB))
    totals = np.zeros((len(positions), 3), np.int64)
    with ProgressReporter(emit, "evaluate", "playouts") as progress, ThreadPoolExecutor(workers) as pool:
        # `map` would submit all its jobs at once, and there may be millions.
        while batch := list(islice(jobs, _JOBS_AT_ONCE)):
            with closing(pool.map(tally, batch)) as results:  # type: ignore[type-var]
                for (index, done), counts in zip(batch, results, strict=True):
                    totals[index] += counts
                    progress.update(
                        index * playouts + min(playouts, done + _PLAYOUTS_PER_JOB), len(positions) * playouts
                    )
    return [
        Label(position, "random", playouts, *counts)
        for position, counts in zip(positions, totals.tolist(), strict=True)
    ]


def by_entrant(context: Context, name: str, positions: list[Position], games: int, seed: int) -> list[Label]:
    """Label each position with the results of `games` games between the named entrant and a copy of itself.

    The games go through the referee and are not stored. Each has its own seed, so identical games all count.

    Raises:
        ArenaError: If the entrant is withdrawn for failing before all the games are played.
    """
    copy = next(copy for number in (2, 3) if (copy := f"{original(name)}~{number}") != name)
    entrants, emit = roster.resolve_all(context.store, [name, copy]), context.emit
    distinct = list(dict.fromkeys(positions))
    schedule, total = Schedule(), len(distinct) * games
    fixtures = (
        Fixture(name, copy, number, position, derived_seed(seed, position.tiles, position.history))
        for position in distinct
        for number in range(games)
    )
    schedule.add((min(name, copy), max(name, copy)), fixtures, total)
    wins: defaultdict[Position, Counter[Side | None]] = defaultdict(Counter)
    turns, done = Counter[Position](), 0
    with ProgressReporter(emit, "evaluate") as progress:
        for done, played in enumerate(play_unstored(prepared_for(entrants, context), entrants, schedule), 1):
            start, ended = played.fixture.start, played.ended
            wins[start][ended.winner] += 1
            turns[start] += ended.turns
            progress.update(done, total)
    if done < total:
        raise ArenaError(f"{name} kept failing and was withdrawn after {done} of {total} games")
    return [Label(p, name, games, wins[p][Side.DOCTOR], wins[p][Side.PLAGUE], turns[p]) for p in positions]
