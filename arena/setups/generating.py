"""Drawing set-ups, and writing them as SGF."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from arena import setups
from arena.base.events import Emit, ProgressReporter
from arena.base.machine import usable_cores
from arena.base.results import Result
from arena.setups.evaluating import by_playouts
from records import Record, write_sgf
from records.files.writing import write_new
from referee import ArenaError, random_setup
from referee.support.suggestions import option
from referee.types import Position

_BLOCK = 16
_MAX_MISSES = 5000


@dataclass(frozen=True)
class GeneratedSetups(Result):
    """How many set-ups were written to the folder `out`, and the seed that they came from."""

    count: int
    seed: int
    out: str


def drawn_setups(seed: int, count: int) -> Iterator[tuple[int, Position]]:
    return ((number, random_setup(seed, number)) for number in range(count))


def balanced_setups(
    seed: int, count: int, tolerance: float, playouts: int, model: Path | None, workers: int | None
) -> Iterator[tuple[int, Position]]:
    """The first `count` of this seed's set-ups whose win rate is within `tolerance` of a half."""
    predictor = setups.Predictor.load(model) if model else None
    found = last_found = 0
    for first in itertools.count(0, _BLOCK):
        positions = [random_setup(seed, number) for number in range(first, first + _BLOCK)]
        if predictor is None:
            rates = [label.win_rate for label in by_playouts(positions, playouts, seed, workers or usable_cores())]
        else:
            rates = predictor.win_rates(positions).tolist()
        for number, (position, rate) in enumerate(zip(positions, rates, strict=True), first):
            if abs(rate - 0.5) <= tolerance:
                yield number, position
                found, last_found = found + 1, number
                if found == count:
                    return
        if first - last_found > _MAX_MISSES:
            raise ArenaError(f"none of {_MAX_MISSES} set-ups in a row was balanced; raise {option('tolerance')}")


def setup_sgf(position: Position, seed: int, number: int) -> bytes:
    return write_sgf(Record(tiles=position.tiles, history=position.history, number=number, seed=seed)).encode()


def write_setups(
    chosen: Iterable[tuple[int, Position]], seed: int, count: int, folder: Path, emit: Emit
) -> GeneratedSetups:
    with ProgressReporter(emit, "generate", "set-ups") as progress:
        for done, (number, position) in enumerate(chosen, 1):
            write_new(folder, f"setup-{seed}-{number:06d}", setup_sgf(position, seed, number))
            progress.update(done, count)
    return GeneratedSetups(count, seed, str(folder))
