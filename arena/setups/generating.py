"""Generating random set-ups, optionally only balanced ones, and writing them as SGF files."""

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
    """The result of `Arena.setups.generate`.

    Attributes:
        count: The number of set-ups that were written.
        seed: The seed that they were generated from.
        out: The path of the folder that holds their SGF files.
    """

    count: int
    seed: int
    out: str


def drawn_setups(seed: int, count: int) -> Iterator[tuple[int, Position]]:
    """Return an iterator over the first `count` random set-ups of a seed, as (number, position) tuples."""
    return ((number, random_setup(seed, number)) for number in range(count))


def balanced_setups(
    seed: int, count: int, tolerance: float, playouts: int, model: Path | None, workers: int | None
) -> Iterator[tuple[int, Position]]:
    """Yield the first set-ups of a seed on which Doctor's win rate is close to 50%.

    Args:
        seed: The seed of the set-ups and the playouts.
        count: The number of set-ups to yield.
        tolerance: The largest allowed distance of the win rate from 0.5.
        playouts: The number of random games that measure each win rate.
        model: The path of a trained predictor to use instead of playouts, if any.
        workers: The number of threads for the playouts, or None for one per usable core.

    Yields:
        Each set-up's number in the seed's sequence, and its position.

    Raises:
        ArenaError: If `_MAX_MISSES` set-ups in a row are unbalanced.
    """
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
            raise ArenaError(f"{_MAX_MISSES} set-ups in a row were unbalanced; raise {option('tolerance')}")


def setup_sgf(position: Position, seed: int, number: int) -> bytes:
    return write_sgf(Record(tiles=position.tiles, history=position.history, number=number, seed=seed)).encode()


def write_setups(
    chosen: Iterable[tuple[int, Position]], seed: int, count: int, folder: Path, emit: Emit
) -> GeneratedSetups:
    """Write each set-up to a new SGF file in `folder`.

    Args:
        chosen: The set-ups, as (number, position) tuples.
        seed: The seed that they came from, which goes into each file and its name.
        count: The number of set-ups in `chosen`, for the progress events and the result.
        folder: The folder to write to.
        emit: Receives the progress events.
    """
    with ProgressReporter(emit, "generate", "set-ups") as progress:
        for done, (number, position) in enumerate(chosen, 1):
            write_new(folder, f"setup-{seed}-{number:06d}", setup_sgf(position, seed, number))
            progress.update(done, count)
    return GeneratedSetups(count, seed, str(folder))
