"""Measuring set-ups, by random playouts on every core or by an entrant's games against itself."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from arena.cli.output import warn
from arena.cli.progress import ProgressBar
from arena.entrants import roster
from arena.execution.schedule import Fixture, Schedule, derived_seed
from arena.execution.types import RunOptions
from arena.execution.unstored import play_unstored
from arena.setups.dataset import Label
from players.agents.builtins import original
from records.store import open_store
from referee import ArenaError, Game, Side
from referee.control import Ended
from referee.rules.playout import tally_playouts
from referee.types import Position

_PLAYOUTS_AT_ONCE = 2500


def by_playouts(
    positions: list[Position], playouts: int, seed: int, workers: int, title: str | None = None
) -> list[Label]:
    """A label depends only on its set-up, the number of playouts and the seed."""

    def tally(job: tuple[int, int]) -> tuple[int, int, int]:
        position, done = positions[job[0]], job[1]
        game, key = (
            Game(position.tiles, position.history),
            derived_seed(seed, position.tiles, position.history, done, bits=62),
        )
        return tally_playouts(game.state(), game.state(), min(_PLAYOUTS_AT_ONCE, playouts - done), key)

    jobs = [(index, done) for index in range(len(positions)) for done in range(0, playouts, _PLAYOUTS_AT_ONCE)]
    totals = np.zeros((len(positions), 3), np.int64)
    with ExitStack() as stack:
        meter = stack.enter_context(ProgressBar(title, "set-ups")) if title else None
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        for (index, _), counts in zip(jobs, pool.map(tally, jobs), strict=True):
            totals[index] += counts
            if meter:
                meter.update(index, len(positions))
    return [
        Label(position, "random", playouts, *counts)
        for position, counts in zip(positions, totals.tolist(), strict=True)
    ]


def by_entrant(
    db: Path, name: str, positions: list[Position], games: int, seed: int, options: RunOptions
) -> list[Label]:
    """The entrant plays a copy of itself over the bus."""
    copy = next(copy for number in (2, 3) if (copy := f"{original(name)}~{number}") != name)
    with ExitStack() as stack:
        contenders = roster.resolve_all(stack.enter_context(open_store(db)) if db.exists() else None, [name, copy])
    distinct = list(dict.fromkeys(positions))
    schedule, total = Schedule(), len(distinct) * games
    fixtures = (
        Fixture(name, copy, number, position, derived_seed(seed, position.tiles, position.history))
        for position in distinct
        for number in range(games)
    )
    schedule.add((min(name, copy), max(name, copy)), fixtures, total)
    endings: defaultdict[Position, list[Ended]] = defaultdict(list)
    done = 0
    with ProgressBar("evaluate") as meter:
        for played in play_unstored(contenders, schedule, options):
            endings[played.fixture.start].append(played.ended)
            done += 1
            meter.update(done, total)
    if done < total:
        raise ArenaError(f"{name} had to be withdrawn after {done} of {total} games")
    if repeats := total - sum(len({game.history for game in played}) for played in endings.values()):
        warn(f"{repeats:,} games were the same as others, so the intervals are too narrow")
    return [_label(position, name, endings[position]) for position in positions]


def _label(position: Position, player: str, games: list[Ended]) -> Label:
    doctor_wins, plague_wins = (sum(game.winner is side for game in games) for side in Side)
    return Label(position, player, len(games), doctor_wins, plague_wins, sum(game.turns for game in games))
