"""Mining a suite of puzzles from stored or fresh games, and writing it out."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arena.base.context import Context
from arena.base.events import Notice, ProgressReporter
from arena.base.results import Result
from arena.execution.compiling import ensure_compiled
from players.learning.data.dataset import to_rows
from players.tactics.puzzles.mining import mine_suite
from players.tactics.puzzles.puzzle import Puzzle, PuzzleKind
from players.tactics.puzzles.suite import write_suite
from records import read_sgf
from records.db import games
from records.files.writing import atomic_write
from referee import ArenaError
from referee.types import ACTIONS


@dataclass(frozen=True)
class PuzzleSuite(Result):
    """The suite that was written to `out`. `rows` counts those of its dataset, if that was asked for."""

    puzzles: int
    out: str
    rows: int | None


def make_puzzles(
    context: Context, which: games.Filter | None, count: int, seed: int, out: Path, dataset: Path | None
) -> PuzzleSuite:
    """`which` chooses stored games. Without it, fresh ones are played from `seed`."""
    emit = context.emit
    ensure_compiled(emit, with_tactics=True)
    stored = (read_sgf(game.sgf)[0].game() for game in games.select(context.store, which)) if which else None
    with ProgressReporter(emit, "mine", "puzzles") as progress:
        puzzles = mine_suite(count, seed, stored, lambda found: progress.update(found, count))
    if not puzzles:
        raise ArenaError("no puzzle was found in those games")
    if len(puzzles) < count:
        emit(Notice(f"those games gave only {len(puzzles):,} of the {count:,} puzzles", logging.WARNING))
    atomic_write(out, write_suite(puzzles).encode())
    rows = [row for puzzle in puzzles for row in _rows(puzzle)] if dataset else None
    if dataset and rows:
        atomic_write(dataset, b"".join(rows))
    return PuzzleSuite(len(puzzles), str(out), len(rows) if rows else None)


def _rows(puzzle: Puzzle) -> list[bytes]:
    """A row for each action of the solution, which gets all the visits. The outcome of a defence is not known, so 0."""
    game, rows, every_action = puzzle.game(), [], np.arange(ACTIONS)[None]
    outcome = np.array([puzzle.kind is PuzzleKind.WIN])
    for action in puzzle.solution:
        legal = np.isin(every_action, game.legal_actions())
        rows.append(to_rows(game.observation()[None], every_action == action, legal, outcome))
        game.play(action)
    return rows
