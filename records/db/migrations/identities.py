"""Migration 8, which assigns identities to the entrants and games stored by releases 1 and 2.

An *identity* is an identifier that stays the same across databases and renaming. Copies of a database that are migrated
separately must get the same identities, so nothing here is random.
"""

import json
import re
from itertools import count
from typing import Any

from sqlite_utils import Database

from records.transfer.identities import UNNAMED, derived_identity, game_identity, identity_by_content

_KEPT_COLUMNS = (
    "id, tournament, doctor, plague, number, kind, winner, reason, turns, doctor_seed, plague_seed, setup, setup_key,"
    " play_key, device, family"
)
# AUTOINCREMENT keeps the id of a removed game from being used again. SQLite allows it only on a new table.
_NEW_GAMES = """
CREATE TABLE new_games (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tournament INTEGER NOT NULL REFERENCES tournaments,
    doctor INTEGER NOT NULL REFERENCES entrants,
    plague INTEGER NOT NULL REFERENCES entrants,
    number INTEGER,
    kind INTEGER NOT NULL,
    winner TEXT,
    reason TEXT,
    turns INTEGER NOT NULL,
    doctor_seed INTEGER,
    plague_seed INTEGER,
    setup BLOB NOT NULL,
    setup_key INTEGER NOT NULL,
    play_key INTEGER NOT NULL,
    device TEXT,
    family INTEGER REFERENCES families,
    identity INTEGER,
    UNIQUE (tournament, doctor, plague, number)
)
"""


def identify_entrants(db: Database) -> None:
    """Add the `identity` and `aliases` columns to `entrants`, and derive an identity for every entrant."""
    db.execute("ALTER TABLE entrants ADD COLUMN identity TEXT")
    db.execute("ALTER TABLE entrants ADD COLUMN aliases TEXT")
    # The first migration's time is the database's creation time, which its copies share and no other database has.
    (born,) = db.execute("SELECT min(applied_at) FROM _sqlite_migrations").fetchone()
    rows = {row["name"]: row for row in db.query("SELECT * FROM entrants ORDER BY kind != 'network', id")}
    originals = {name: original for name in rows if (original := _original_of(name, rows))}
    identities: dict[str, str] = {}
    for name, row in rows.items():
        if name not in originals:
            identities[name] = _own_identity(row, born, set(identities.values()))
    for name in sorted(originals, key=len):
        identities[name] = identities[originals[name]] + name.removeprefix(originals[name])
    for name, identity in identities.items():
        db.execute("UPDATE entrants SET identity = ? WHERE name = ?", [identity, name])
    db.execute("CREATE UNIQUE INDEX entrants_by_identity ON entrants (identity)")


def _original_of(name: str, rows: dict[str, Any]) -> str | None:
    """Return the name of the entrant from which one named `NAME~2` or `NAME@SIMS` derives, or None for any other
    entrant.
    """
    original = re.sub(r"(?<=.)~[0-9]+$", "", name)
    while rows[name]["derived"] and (original == name or original not in rows) and "@" in original:
        original = original.rpartition("@")[0]
    return original if rows[name]["kind"] != "builtin" and original != name and original in rows else None


def _own_identity(row: dict[str, Any], born: str, taken: set[str]) -> str:
    """Derive the permanent identifier of an entrant that does not derive from another, as `NAME~2` and `NAME@SIMS` do.

    `born` is the database's creation time.
    """
    if row["kind"] == "builtin":
        return str(row["name"])
    if row["name"] == "?":
        return UNNAMED
    if row["model"]:
        facts = [row[column] for column in ("model", "sims", "precision", "search")]
    else:
        facts = [born, *(row[column] for column in ("id", "name", "kind", "command", "folder", "ports", "secret"))]
    # Release 1 could have the same network under two names.
    return next(identity for copy in count() if (identity := derived_identity(*facts, copy)) not in taken)


def identify_games(db: Database) -> None:
    """Rebuild the `games` table with an `identity` column and with ids that are never reused."""
    names = dict(db.execute("SELECT id, name FROM entrants").fetchall())
    first_names = {
        tournament: [*json.loads(former_names or "[]"), name][0]
        for tournament, name, former_names in db.execute("SELECT id, name, former_names FROM tournaments")
    }

    def identify(play_key: int, doctor_seed: int, plague_seed: int, doctor: int, plague: int, tournament: int) -> int:
        players = names[doctor], names[plague]
        return identity_by_content(play_key, (doctor_seed, plague_seed), players, first_names[tournament])

    db.conn.create_function("identify", 6, identify)
    (view,) = db.execute("SELECT sql FROM sqlite_master WHERE name = 'results'").fetchone()
    db.execute("DROP VIEW results")
    db.execute(_NEW_GAMES)
    db.execute(
        f"INSERT INTO new_games ({_KEPT_COLUMNS}, identity)"
        f" SELECT {_KEPT_COLUMNS}, identify(play_key, doctor_seed, plague_seed, doctor, plague, tournament) FROM games"
    )
    own_objects = db.execute("SELECT sql FROM sqlite_master WHERE tbl_name = 'games' AND type != 'table'").fetchall()
    db.execute("DROP TABLE games")
    # User-defined views may refer to `games`. Without this pragma, SQLite refuses the rename while that table is gone.
    db.execute("PRAGMA legacy_alter_table = ON")
    db.execute("ALTER TABLE new_games RENAME TO games")
    db.execute("PRAGMA legacy_alter_table = OFF")
    for statement in (view, *(sql for (sql,) in own_objects if sql)):
        db.execute(statement)
    db.execute("CREATE INDEX games_by_identity ON games (play_key, identity)")
    _tell_repeats_apart(db)


def _tell_repeats_apart(db: Database) -> None:
    """Give distinct identities to identical games, which arise if a person plays twice with the same seed."""
    repeated = db.execute("SELECT play_key, identity FROM games GROUP BY 1, 2 HAVING count(*) > 1").fetchall()
    for play_key, identity in repeated:
        same = db.execute("SELECT id FROM games WHERE play_key = ? AND identity = ? ORDER BY id", [play_key, identity])
        for (game,) in same.fetchall()[1:]:
            identity = game_identity(identity)
            db.execute("UPDATE games SET identity = ? WHERE id = ?", [identity, game])
