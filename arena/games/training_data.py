"""Stored games in the form of `selfplay`'s data."""

from pathlib import Path

import numpy as np

from players.learning.data.rows import Rows, rows_of, writing_rows
from players.learning.data.samples import doctors_result
from records import Record, read_sgf
from records.db import games
from records.db.database import Store
from referee import ArenaError, Game
from referee.rules.state import STATE
from referee.types import ACTIONS, SETUP_ACTIONS


def export_rows(store: Store, which: games.Filter, path: Path) -> tuple[int, int]:
    """Write the finished games, and return how many games and positions that made."""
    with writing_rows(path) as writer:
        for stored in games.select(store, which):
            if stored.reason is not None and len((rows := _rows(read_sgf(stored.sgf)[0], stored.id))["game"]):
                writer.add(rows)
        if not writer.games:
            raise ArenaError("no finished game matches")
    return writer.games, writer.positions


def _rows(record: Record, game_id: int) -> Rows:
    """The players' own choices after the set-up. With no search on record, the policy is the action that was played."""
    assert record.outcome is not None
    given = record.opening or SETUP_ACTIONS
    game, states, actions = Game(record.tiles, record.history[:given]), bytearray(), []
    for action in record.history[given:]:
        if action not in (legal := game.legal_actions()):  # The reference's records may pass when they need not.
            game = Game(record.tiles, game.history + bytes([action]))
            continue
        if len(legal) > 1:
            states += game.state().tobytes()
            actions.append(action)
        game.play(action)
    result = doctors_result(record.outcome.winner)
    return rows_of(np.frombuffer(states, STATE), np.eye(ACTIONS)[actions], None, result, game_id)
