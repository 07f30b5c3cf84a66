"""Migration 15, which puts all training runs in one table, and every entrant's parent network in one column.

A run is either made by `arena train`, or inferred from the paths of registered checkpoints.
"""

import json
import re
from pathlib import Path

from sqlite_utils import Database

from records.db.migrations import paths as schema_paths

_CHANGES = """
ALTER TABLE runs ADD COLUMN is_trained INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET is_trained = 1;
ALTER TABLE entrants ADD COLUMN is_trained INTEGER NOT NULL DEFAULT 0;
UPDATE entrants SET is_trained = run IS NOT NULL;
INSERT INTO runs (name, settings, parameters) SELECT run_name, '{}', 0 FROM entrants
WHERE run_name IS NOT NULL AND run_name NOT IN (SELECT name FROM runs) GROUP BY run_name ORDER BY min(id);
UPDATE entrants SET run = (SELECT id FROM runs WHERE name = run_name) WHERE run_name IS NOT NULL;
CREATE INDEX entrants_by_model ON entrants (model);
CREATE INDEX entrants_by_run ON entrants (run, generation, step);
CREATE INDEX entrants_by_kind ON entrants (kind);
CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY,
    entrant INTEGER NOT NULL REFERENCES entrants ON DELETE CASCADE,
    path TEXT NOT NULL,
    stamp TEXT,
    reading TEXT,
    pattern TEXT,
    saved TEXT NOT NULL DEFAULT '{}',
    written_at INTEGER NOT NULL DEFAULT 0,
    registered_at INTEGER NOT NULL DEFAULT 0,
    written_part TEXT,
    linked_folder TEXT,
    UNIQUE (path, entrant)
)
"""


def unify_runs(db: Database) -> None:
    for statement in _CHANGES.split(";"):
        db.execute(statement)
    rows = list(db.query("SELECT entrants.*, source FROM entrants LEFT JOIN models ON sha256 = model ORDER BY id"))
    ids = {each: row["id"] for row in rows for each in (row["identity"], *json.loads(row["aliases"] or "[]"))}
    # SQLite 3.34 cannot drop a column, so rename the two obsolete columns to serve as the two new columns.
    db.execute("ALTER TABLE entrants RENAME COLUMN run_name TO attributes")
    db.execute("ALTER TABLE entrants RENAME COLUMN parent_identity TO given")
    for row in rows:
        is_variant = bool(re.search("[@~]", row["identity"]))
        has_file = row["kind"] == "network" and row["source"] and not row["is_trained"] and not is_variant
        path = schema_paths.path_in(row["source"]) if has_file else None
        given = [] if is_variant else _given_fields(row, path)
        parent = ids.get(row["parent_identity"], row["parent"])
        db.execute(
            "UPDATE entrants SET attributes = NULL, given = ?, parent = ?, parent_is_guess = ? WHERE id = ?",
            [json.dumps(given) if given else None, parent, bool(parent and row["parent_is_guess"]), row["id"]],
        )
        if path:
            db.execute("INSERT INTO checkpoints (entrant, path) VALUES (?, ?)", [row["id"], str(path)])


def _given_fields(row: dict[str, object], path: Path | None) -> list[str]:
    """Return the entrant's fields that the user must have set: those that differ from what schema 13 inferred from
    `path`.
    """
    inferred: dict[str, object] = dict.fromkeys(("run", "generation", "step"))
    run, generation = row["run_name"] or row["run"], row["generation"]
    if path:
        position = schema_paths.run_position_of(path, generation if isinstance(generation, int) else None)
        inferred |= {"generation": schema_paths.generation_of(path), "step": position.step}
        names = "|".join(map(re.escape, position.origin.names()))
        if re.fullmatch(rf"({names})( \(\d+\))?(-s\d+.*)?", str(run)):
            inferred["run"] = run
    stored = {"run": run, "generation": generation, "step": row["step"]}
    given = [field for field, value in stored.items() if value not in (None, inferred[field])]
    has_given_parent = (row["parent_identity"] and not row["parent_is_guess"]) or row["parent"]
    return [*given, "parent"] if has_given_parent else given
