"""Reading and writing puzzle suites as SGF, and loading the suite that is bundled with the package."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from players.tactics.puzzles.puzzle import Puzzle
from records import read_sgf, write_sgf

SHIPPED_SUITE = Path(__file__).with_name("puzzles.sgf.gz")
"""The path of the bundled suite, which `mine_suite(1200, seed=1)` generated."""


def write_suite(puzzles: Iterable[Puzzle]) -> str:
    """Serialise puzzles as SGF text, with one game per puzzle."""
    return "".join(write_sgf(puzzle.to_record()) for puzzle in puzzles)


def read_suite(sgf: str | bytes) -> list[Puzzle]:
    """Parse puzzles from SGF text. Raise `ArenaError` at the first game that is malformed or is not a puzzle."""
    return [Puzzle.from_record(record) for record in read_sgf(sgf)]


def shipped_suite() -> list[Puzzle]:
    return read_suite(gzip.decompress(SHIPPED_SUITE.read_bytes()))
