"""Datasets of set-ups labelled with game results, and their CSV format, which docs/setups.md describes."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from arena.base.text import for_spreadsheet
from records.files.text import read_text
from records.files.writing import atomic_write
from referee import ArenaError, Game
from referee.support.suggestions import command
from referee.types import ACTIONS_BY_LETTERS, Position, letters

_COLUMNS = ("tiles", "actions", "player", "games", "doctor_wins", "plague_wins", "turns")
_WORLDS = "UH"


@dataclass(frozen=True, slots=True)
class Label:
    """The results of one player's self-play games from one set-up.

    Attributes:
        position: The starting position.
        player: The entrant that played both sides, or `random` for random playouts.
        games: The number of games, including draws.
        doctor_wins: The number of games that Doctor won.
        plague_wins: The number of games that Plague won.
        turns: The total number of turns in all the games.
    """

    position: Position
    player: str
    games: int
    doctor_wins: int
    plague_wins: int
    turns: int

    @property
    def win_rate(self) -> float:
        """Doctor's win rate, from 0 to 1. A draw, which is rare, counts as half a win."""
        return 0.5 + (self.doctor_wins - self.plague_wins) / (2 * self.games)


def write_labels(path: Path, labels: list[Label]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*_COLUMNS, "doctor_win_rate"])
    for label in labels:
        # Tiles are written as letters, because a spreadsheet would read 36 digits as a number and round it.
        tiles = "".join(_WORLDS[world] for world in label.position.tiles)
        actions = " ".join(map(letters, label.position.history))
        counts = (label.games, label.doctor_wins, label.plague_wins, label.turns)
        writer.writerow([tiles, actions, for_spreadsheet(label.player), *counts, f"{label.win_rate:.4f}"])
    atomic_write(path, text.getvalue().encode())


def read_labels(path: Path) -> list[Label]:
    """Read a CSV dataset, which may have been saved again by a spreadsheet with another delimiter.

    Raises:
        ArenaError: If the header is missing or a row is invalid.
    """
    lines = read_text(path).splitlines()
    start = next((n for n, line in enumerate(lines) if all(column in line.lower() for column in _COLUMNS)), None)
    if start is None:
        maker = command("setups evaluate", db=None)
        raise ArenaError(f"{path} is not a dataset from {maker}: it needs the columns {', '.join(_COLUMNS)}")
    reader = csv.reader(lines[start:], delimiter=max(",;\t|", key=lines[start].count), skipinitialspace=True)
    try:
        header = [name.strip().lower() for name in next(reader)]
        rows = ([cell.strip() for cell in row] for row in reader)
        return [_label(dict(zip(header, row, strict=False))) for row in rows if any(row)]
    except (ArenaError, csv.Error) as error:
        raise ArenaError(f"{path}:{start + reader.line_num}: {error}") from None


def _label(row: dict[str, str]) -> Label:
    try:
        position = Position(
            bytes(map(_WORLDS.index, row["tiles"])), bytes(ACTIONS_BY_LETTERS[name] for name in row["actions"].split())
        )
        label = Label(
            position, row["player"].removeprefix("'"), *(int(row[column].removesuffix(".0")) for column in _COLUMNS[3:])
        )
    except (KeyError, ValueError):
        raise ArenaError(
            "a row needs tiles (U and H), actions (SGF letters), a player and four whole numbers"
        ) from None
    draws = label.games - label.doctor_wins - label.plague_wins
    if label.games < 1 or min(label.doctor_wins, label.plague_wins, draws) < 0:
        raise ArenaError("the wins must be non-negative and add up to at most `games`, which must be at least 1")
    if Game(position.tiles, position.history).turn == 0:
        raise ArenaError("the set-up is not complete")
    return label
