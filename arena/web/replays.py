"""Games for the viewer. The page knows no rules: it is sent what changes on the board with each action."""

from typing import Any

from arena.text import describe_record
from records import read_sgf
from records.games import StoredGame
from referee import Game
from referee.types import SIDES
from referee.view import View

NOTHING = 63
_FIRST_CHARACTER = 63
"""Numbers are written as the characters from here on, which keeps most to one byte."""


def _frame(view: View) -> list[int]:
    """By cell its markers plus 6; the characters and tokens, Doctor's first; the route; the mover; the turn."""
    characters = [[cell for cell, owner in view.characters.items() if owner is side] for side in SIDES]
    return [
        *(markers + 6 for markers in view.markers),
        *(cell for cells in characters for cell in [*sorted(cells, key=view.tiles.__getitem__), NOTHING, NOTHING][:2]),
        *(view.tokens.get(side, NOTHING) for side in SIDES),
        *[*view.route, *[NOTHING] * 6][:6],
        SIDES.index(view.mover),
        view.turn,
    ]


def replay_of(stored: StoredGame) -> dict[str, Any]:
    """`changes` has a word for each position: the action that led to it, then pairs of index and new value."""
    record = read_sgf(stored.sgf)[0]
    before: list[int] = []
    words = []
    for ply in range(len(record.history) + 1):
        frame = _frame(Game(record.tiles, record.history[:ply]).view())
        changed = (pair for pair in enumerate(frame) if not before or before[pair[0]] != pair[1])
        numbers = [record.history[ply - 1] if ply else NOTHING, *(number for pair in changed for number in pair)]
        words.append("".join(chr(_FIRST_CHARACTER + number) for number in numbers))
        before = frame
    return {
        "id": stored.id,
        "doctor": stored.doctor,
        "plague": stored.plague,
        "title": describe_record(record),
        "tiles": "".join(map(str, record.tiles)),
        "changes": " ".join(words),
    }
