"""Conversion of stored games to training data, in the format that `arena selfplay` writes."""

from pathlib import Path

import numpy as np

from players.learning.data.kernels import replay_decisions
from players.learning.data.rows import Rows, rows_of, writing_rows
from players.learning.data.samples import doctors_result
from records import Record, read_sgf
from records.db import games
from records.db.database import Store
from referee import ArenaError, Game
from referee.rules.state import STATE
from referee.types import ACTIONS, SETUP_ACTIONS

_ONE_HOT = np.eye(ACTIONS, dtype=np.float32)


def export_rows(store: Store, which: games.Filter, path: Path) -> tuple[int, int]:
    """Write the selected finished games to `path` as training data.

    Returns:
        The number of games and the number of positions written.

    Raises:
        ArenaError: If no finished game matches the filter.
    """
    with writing_rows(path) as writer:
        for stored in games.select(store, which):
            if stored.reason is not None and len((rows := _rows(read_sgf(stored.sgf)[0], stored.id))["game"]):
                writer.add(rows)
        if not writer.games:
            raise ArenaError("no finished game matches the filters")
    return writer.games, writer.positions


def _rows(record: Record, game_id: int) -> Rows:
    """Convert one finished game to training rows.

    There is one row for each action that a player chose among several legal ones, after the set-up and any given
    opening. A record holds no search statistics, so the policy target is one-hot on the action that was played.

    Returns:
        The arrays of `rows_of`, keyed by column name, each with one entry for each row.
    """
    assert record.outcome is not None
    given = record.opening or SETUP_ACTIONS
    actions = np.frombuffer(record.history[given:], np.uint8)
    states, chosen = np.empty(len(actions), STATE), np.empty(len(actions), np.uint8)
    count = replay_decisions(Game(record.tiles, record.history[:given]).state(), actions, states, chosen)
    return rows_of(states[:count], _ONE_HOT[chosen[:count]], None, doctors_result(record.outcome.winner), game_id)
