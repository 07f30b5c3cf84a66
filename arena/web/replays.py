"""Encoding of positions, turns and games as JSON for the web pages.

The JavaScript does not implement the rules, so this data describes everything that it draws.
"""

from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from arena.games.commentary import describe_forfeit
from arena.games.notation import parts_of
from arena.web.short_names import ShortNames
from players.tactics.actions import turn_starts
from records import Record
from referee import Game, Reason
from referee.types import CELLS, SIDES, coordinates
from referee.view import View

NOTHING = 63
"""The value that stands for an absent character, token, route cell or action."""
_FIRST_CHARACTER = 63
"""`replay_of` encodes a number n as the character with code point n plus this, so most take one byte in UTF-8."""


def frame_of(view: View) -> list[int]:
    """Encode a position as a *frame*, the list of 50 integers that `board.js` draws.

    Returns:
        Indices 0-35 hold each cell's marker count (positive for Doctor, negative for Plague) plus 6. Indices 36-39 hold
        the cells of Doctor's and then Plague's characters, 40-41 the places of Doctor's and Plague's tokens, 42-47 the
        cells of the route so far, 48 the side to move (0 for Doctor), and 49 the turn number. Absent entries are
        `NOTHING`.
    """
    characters = [[cell for cell, owner in view.characters.items() if owner is side] for side in SIDES]
    return [
        *(markers + 6 for markers in view.markers),
        *(cell for cells in characters for cell in [*sorted(cells, key=view.tiles.__getitem__), NOTHING, NOTHING][:2]),
        *(view.tokens.get(side, NOTHING) for side in SIDES),
        *[*view.route, *[NOTHING] * 6][:6],
        SIDES.index(view.mover),
        view.turn,
    ]


def turn_of(start: Game, actions: bytes | Sequence[int]) -> dict[str, Any]:
    """Encode one complete turn, played from the position `start`, for drawing and listing.

    Returns:
        A dict with the turn's `number` and `side`; the plies `from` and `to` at its start and end; the compass place
        that the token `left`, the `place` that it moved to, and the opponent's place as the vector's `origin`; the
        `route`; the `markers` as (cell, count) pairs; and the turn's notation in `words`.
    """
    parts, view = parts_of(start, actions), start.view()
    markers = Counter(parts.markers)
    return {
        "number": start.turn,
        "side": SIDES.index(view.mover),
        "from": start.ply,
        "to": start.ply + len(actions),
        "left": view.tokens[view.mover],
        "origin": view.tokens[view.mover.other] if parts.rotation is None else parts.rotation,
        "place": parts.place,
        "route": parts.route,
        "markers": list(markers.items()),
        "words": str(parts),
    }


def turns_of(game: Game) -> list[dict[str, Any]]:
    """Encode every complete turn of a game with `turn_of`."""
    whole = len(game.turn_lengths) - game.is_mid_turn
    starts = zip(turn_starts(game)[:whole], game.turn_lengths, strict=False)
    return [turn_of(start, game.history[start.ply : start.ply + length]) for start, length in starts]


def win_of(game: Game) -> dict[str, Any] | None:
    """Return the cells to highlight as the win, or None if no side has won on the board.

    `cells` is a shortest edge-to-edge connection in order if `isPath` is true, and otherwise the four colonies.
    """
    if game.outcome is None or game.winner is None:
        return None
    view, is_path = game.view(), game.outcome.reason is Reason.CONNECTION
    held = {cell for cell in range(CELLS) if view.owner(cell) is game.winner}
    paths = filter(None, (_shortest_path(held, axis) for axis in range(2)))
    return {"cells": min(paths, key=len) if is_path else view.colonies(game.winner), "isPath": is_path}


def _shortest_path(held: set[int], axis: int) -> list[int]:
    """Find a shortest path of `held` cells that crosses the board along `axis` (0 for x, 1 for y).

    The search is breadth-first. The result is empty if there is no such path.
    """
    paths = deque([cell] for cell in sorted(held) if coordinates(cell)[axis] == 0)
    unseen = held - {path[0] for path in paths}
    while paths and coordinates(paths[0][-1])[axis] < 5:
        path = paths.popleft()
        x, y = coordinates(path[-1])
        for cell in sorted(unseen):
            if abs(coordinates(cell)[0] - x) + abs(coordinates(cell)[1] - y) == 1:
                unseen.remove(cell)
                paths.append([*path, cell])
    return paths[0] if paths else []


def result_of(record: Record) -> str:
    """Describe a game's result, with the winner's name."""
    if (outcome := record.outcome) is None or outcome.winner is None:
        return "Draw" if outcome else "Unfinished"
    how = {Reason.TIME: "on time", Reason.ILLEGAL: "by forfeit"}.get(outcome.reason, f"by {outcome.reason}")
    return f"{getattr(record, outcome.winner).name} wins as {outcome.winner.title()}, {how}"


def replay_of(game_id: int | str, record: Record, short: ShortNames) -> dict[str, Any]:
    """Return the JSON data that `viewer.js` needs to step through a game.

    The frames (see `frame_of`) are delta-encoded in the string `changes`, which has one space-separated group of
    characters for each position. A group holds the action that led to the position, followed by an index and a new
    value for each frame entry that changed.
    """
    before: list[int] = []
    words, game = [], record.game()
    for ply in range(len(record.history) + 1):
        frame = frame_of(Game(record.tiles, record.history[:ply]).view())
        changed = (pair for pair in enumerate(frame) if not before or before[pair[0]] != pair[1])
        numbers = [record.history[ply - 1] if ply else NOTHING, *(number for pair in changed for number in pair)]
        words.append("".join(chr(_FIRST_CHARACTER + number) for number in numbers))
        before = frame
    return {
        "id": game_id,
        "names": [short(seat.name or "?") for seat in (record.doctor, record.plague)],
        "result": short(result_of(record)),
        "forfeit": short(describe_forfeit(record) or ""),
        "isPlayedOut": game.is_over,
        "tiles": list(record.tiles),
        "changes": " ".join(words),
        "turns": turns_of(game),
        "opening": record.opening or 0,
        "win": win_of(game),
    }
