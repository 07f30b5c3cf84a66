"""Creation of a puzzle suite, by mining tactical positions from stored or newly played games."""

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
    """A summary of the puzzle suite that was written.

    Attributes:
        puzzles: The number of puzzles in the suite.
        out: The path of the suite's SGF file.
        rows: The number of training rows written to the dataset file, or None if no dataset was requested.
    """

    puzzles: int
    out: str
    rows: int | None


def make_puzzles(
    context: Context, which: games.Filter | None, count: int, seed: int, out: Path, dataset: Path | None
) -> PuzzleSuite:
    """Mine puzzles from games, and write them as an SGF suite.

    Args:
        context: The call's database and event handler.
        which: Selects the stored games to mine. If None, new games are played and mined.
        count: The number of puzzles wanted. Stored games may give fewer.
        seed: The seed for the new games.
        out: The path of the suite's file.
        dataset: If given, the path at which to write the solutions as training rows in PathogenEngine's format.

    Raises:
        ArenaError: If the games contain no puzzle.
    """
    emit = context.emit
    ensure_compiled(emit, with_tactics=True)
    stored = (read_sgf(game.sgf)[0].game() for game in games.select(context.store, which)) if which else None
    with ProgressReporter(emit, "mine", "puzzles") as progress:
        puzzles = mine_suite(count, seed, stored, lambda found: progress.update(found, count))
    if not puzzles:
        raise ArenaError("no puzzle was found in the selected games")
    if len(puzzles) < count:
        emit(
            Notice(f"the selected games gave only {len(puzzles):,} of the {count:,} puzzles requested", logging.WARNING)
        )
    atomic_write(out, write_suite(puzzles).encode())
    rows = [row for puzzle in puzzles for row in _rows(puzzle)] if dataset else None
    if dataset and rows:
        atomic_write(dataset, b"".join(rows))
    return PuzzleSuite(len(puzzles), str(out), len(rows) if rows else None)


def _rows(puzzle: Puzzle) -> list[bytes]:
    """Encode a puzzle's solution as training rows in PathogenEngine's format, one row for each action.

    The policy target is one-hot on the solution's action. The outcome is 1 for a winning puzzle, and 0 for a defence
    puzzle, whose true outcome is unknown.
    """
    game, rows, every_action = puzzle.game(), [], np.arange(ACTIONS)[None]
    outcome = np.array([puzzle.kind is PuzzleKind.WIN])
    for action in puzzle.solution:
        legal = np.isin(every_action, game.legal_actions())
        rows.append(to_rows(game.observation()[None], every_action == action, legal, outcome))
        game.play(action)
    return rows
