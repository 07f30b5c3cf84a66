"""Measuring set-ups, by random playouts on every core or by an entrant's games against itself."""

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
"""The default number of games on each set-up: of random playouts, and of an entrant."""
_PLAYOUTS_PER_JOB = 2500
_JOBS_AT_ONCE = 1024


@dataclass(frozen=True)
class SetupEvaluation(Result):
    """How often Doctor wins from one set-up when `player` plays both sides, with its 95% interval."""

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
    """Label each position by random playouts. A label depends only on its position, `playouts` and the seed."""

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
    """The entrant plays a copy of itself over the bus. Each game has its own seed, so identical ones all count."""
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
        raise ArenaError(f"{name} had to be withdrawn after {done} of {total} games")
    return [Label(p, name, games, wins[p][Side.DOCTOR], wins[p][Side.PLAGUE], turns[p]) for p in positions]
