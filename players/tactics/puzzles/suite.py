"""Suites of puzzles as SGF, and the one that ships with the package."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from players.tactics.puzzles.puzzle import Puzzle
from records import read_sgf, write_sgf

SHIPPED_SUITE = Path(__file__).with_name("puzzles.sgf.gz")
"""The puzzles that `mine_suite(1200, seed=1)` found."""


def write_suite(puzzles: Iterable[Puzzle]) -> str:
    """One SGF game for each puzzle."""
    return "".join(write_sgf(puzzle.to_record()) for puzzle in puzzles)


def read_suite(sgf: str | bytes) -> list[Puzzle]:
    """The puzzles in SGF text. Raises `ArenaError` at the first game that is damaged or no puzzle."""
    return [Puzzle.from_record(record) for record in read_sgf(sgf)]


def shipped_suite() -> list[Puzzle]:
    return read_suite(gzip.decompress(SHIPPED_SUITE.read_bytes()))
