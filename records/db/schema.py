"""The database schema, as the sequence of migrations that builds it. Never edit a released migration; add a new one."""

import re
from itertools import count

import msgspec
from sqlite_utils import Database, Migrations

from records.db.migrations import paths as schema_paths
from records.db.migrations.identities import identify_entrants, identify_games
from records.db.migrations.runs import unify_runs
from records.db.migrations.values import upgraded_run_settings
from records.db.version import MIGRATION_SET
from records.db.wal.log_probe import FIRST_STAMP
from records.record import family_of_setups
from records.sgf.writer import with_names
from referee.types import Position

migrations = Migrations(MIGRATION_SET)

_FIRST = """
CREATE TABLE models (
    sha256 TEXT PRIMARY KEY,
    file TEXT NOT NULL,
    file_sha256 TEXT NOT NULL,
    layout TEXT NOT NULL,
    parameters INTEGER NOT NULL,
    source TEXT NOT NULL
);
CREATE TABLE entrants (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    generation INTEGER,
    model TEXT,
    sims INTEGER,
    precision TEXT,
    search INTEGER,
    command TEXT,
    folder TEXT,
    ports TEXT,
    secret TEXT,
    public_key TEXT,
    retired INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE tournaments (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    seed INTEGER,
    setup_seed INTEGER,
    setups BLOB,
    play_setup INTEGER NOT NULL DEFAULT 0,
    sprt TEXT
);
CREATE TABLE games (
    id INTEGER PRIMARY KEY,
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
    UNIQUE (tournament, doctor, plague, number)
);
CREATE TABLE sgfs (
    game INTEGER PRIMARY KEY REFERENCES games,
    sgf TEXT NOT NULL
);
CREATE TABLE faults (
    id INTEGER PRIMARY KEY,
    tournament INTEGER NOT NULL REFERENCES tournaments,
    entrant INTEGER REFERENCES entrants,
    voids INTEGER NOT NULL,
    withdrawn INTEGER NOT NULL,
    cause TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL,
    parameters INTEGER NOT NULL
);
CREATE TABLE losses (
    run INTEGER NOT NULL REFERENCES runs,
    step INTEGER NOT NULL,
    head TEXT NOT NULL,
    generation INTEGER NOT NULL,
    games INTEGER NOT NULL,
    seconds REAL NOT NULL,
    training REAL NOT NULL,
    held_out REAL,
    PRIMARY KEY (run, step, head)
);
CREATE VIEW results AS
SELECT games.id, tournaments.name AS tournament, d.name AS doctor, p.name AS plague, winner, reason, turns, sgf
FROM games
JOIN tournaments ON tournaments.id = games.tournament
JOIN entrants d ON d.id = games.doctor
JOIN entrants p ON p.id = games.plague
JOIN sgfs ON sgfs.game = games.id
WHERE reason IS NOT NULL
"""

_HOUSEKEEPING = """
ALTER TABLE entrants ADD COLUMN note TEXT;
ALTER TABLE entrants ADD COLUMN tags TEXT;
ALTER TABLE entrants ADD COLUMN run INTEGER REFERENCES runs;
ALTER TABLE entrants ADD COLUMN parent INTEGER REFERENCES entrants ON DELETE SET NULL;
ALTER TABLE tournaments ADD COLUMN last_played TEXT;
ALTER TABLE tournaments ADD COLUMN former_names TEXT;
ALTER TABLE runs ADD COLUMN finished INTEGER NOT NULL DEFAULT 0;
CREATE TABLE puzzle_scores (
    entrant INTEGER PRIMARY KEY REFERENCES entrants ON DELETE CASCADE,
    solved INTEGER NOT NULL,
    total INTEGER NOT NULL
)
"""


@migrations()
def m001_first_release(db: Database) -> None:
    for statement in _FIRST.split(";"):
        db.execute(statement)


@migrations()
def m002_last_plan(db: Database) -> None:
    db.execute("ALTER TABLE tournaments ADD COLUMN plan TEXT")


@migrations()
def m003_device_of_a_game(db: Database) -> None:
    db.execute("ALTER TABLE games ADD COLUMN device TEXT")


@migrations()
def m004_cpu_times(db: Database) -> None:
    db.execute("""
        CREATE TABLE cpu_times (
            tournament INTEGER NOT NULL REFERENCES tournaments,
            entrant INTEGER NOT NULL REFERENCES entrants,
            seconds REAL NOT NULL,
            turns INTEGER NOT NULL,
            PRIMARY KEY (tournament, entrant)
        )
    """)


@migrations()
def m005_openings_and_families(db: Database) -> None:
    db.execute("ALTER TABLE tournaments ADD COLUMN book TEXT")
    db.execute("ALTER TABLE entrants ADD COLUMN derived INTEGER NOT NULL DEFAULT 0")
    db.execute("CREATE TABLE families (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)")
    db.execute("ALTER TABLE games ADD COLUMN family INTEGER REFERENCES families")
    given = "SELECT id, setups FROM tournaments WHERE setups IS NOT NULL AND NOT play_setup"
    for tournament, setups in db.execute(given).fetchall():
        name = family_of_setups(msgspec.msgpack.decode(setups, type=tuple[Position, ...]))
        db.execute("INSERT OR IGNORE INTO families (name) VALUES (?)", [name])
        db.execute(
            "UPDATE games SET family = (SELECT id FROM families WHERE name = ?)"
            " WHERE tournament = ? AND number IS NOT NULL",
            [name, tournament],
        )


@migrations()
def m006_int8_calibration(db: Database) -> None:
    db.execute("ALTER TABLE entrants ADD COLUMN calibration TEXT")


@migrations()
def m007_housekeeping(db: Database) -> None:
    for statement in _HOUSEKEEPING.split(";"):
        db.execute(statement)
    # Take `last_played` from the newest game's SGF date. Then find each run's entrants by their names, `RUN-NUMBER`.
    db.execute("""
        UPDATE tournaments SET last_played = (
            SELECT substr(sgf, instr(sgf, ']DT[') + 4, 10) FROM sgfs
            WHERE game = (SELECT max(id) FROM games WHERE tournament = tournaments.id) AND instr(sgf, ']DT[')
        ) WHERE seed IS NOT NULL
    """)
    for run, name, settings in db.execute("SELECT id, name, settings FROM runs").fetchall():
        init = msgspec.json.decode(settings).get("init")
        (parent,) = db.execute("SELECT max(id) FROM entrants WHERE name = ?", [init]).fetchone()
        networks = db.execute("SELECT id, name FROM entrants WHERE kind = 'network' ORDER BY id").fetchall()
        trained = {number for (number,) in db.execute("SELECT generation FROM losses WHERE run = ?", [run])}
        for entrant, own_name in networks:
            if own_name in (f"{name}-{number}" for number in trained):
                db.execute("UPDATE entrants SET run = ?, parent = ? WHERE id = ?", [run, parent, entrant])
                db.execute("UPDATE runs SET finished = ? WHERE id = ?", [own_name == f"{name}-{max(trained)}", run])
                parent = entrant


@migrations()
def m008_identities(db: Database) -> None:
    identify_entrants(db)
    identify_games(db)
    db.execute("ALTER TABLE runs ADD COLUMN checkpoint TEXT")


@migrations()
def m009_formats(db: Database) -> None:
    db.execute("ALTER TABLE tournaments ADD COLUMN format TEXT")
    db.execute("ALTER TABLE tournaments ADD COLUMN same_starts INTEGER NOT NULL DEFAULT 0")
    started = db.execute("SELECT id, setup_seed != seed, plan FROM tournaments WHERE seed IS NOT NULL").fetchall()
    for tournament, is_match, plan in started:
        has_target = plan and msgspec.json.decode(plan).get("target_error")
        format = "match" if is_match else "to-target" if has_target else "round-robin"
        db.execute("UPDATE tournaments SET format = ?, same_starts = 1 WHERE id = ?", [format, tournament])


@migrations()
def m010_settings_of_release_1s_runs(db: Database) -> None:
    for run, settings in db.execute("SELECT id, settings FROM runs").fetchall():
        upgraded = msgspec.json.encode(upgraded_run_settings(msgspec.json.decode(settings)))
        db.execute("UPDATE runs SET settings = ? WHERE id = ?", [upgraded.decode(), run])


@migrations()
def m011_arithmetic_of_a_game(db: Database) -> None:
    db.execute("ALTER TABLE games ADD COLUMN arithmetic TEXT")


@migrations()
def m012_lineage_and_tuning(db: Database) -> None:
    for column in ("tuning TEXT", "sides TEXT", "run_name TEXT", "step INTEGER", "parent_identity TEXT"):
        db.execute(f"ALTER TABLE entrants ADD COLUMN {column}")
    db.execute("ALTER TABLE entrants ADD COLUMN parent_is_guess INTEGER NOT NULL DEFAULT 0")
    rows = db.execute(
        "SELECT entrants.id, source, generation, sims, precision FROM entrants JOIN models ON sha256 = model"
        " WHERE kind = 'network' AND run IS NULL AND source IS NOT NULL AND identity NOT GLOB '*[@~]*' ORDER BY 1"
    ).fetchall()
    found = [
        (entrant, schema_paths.run_position_of(schema_paths.path_in(source), generation), rest)
        for entrant, source, generation, *rest in rows
    ]
    found = [
        (entrant, position, rest)
        for entrant, position, rest in found
        if (position.generation, position.step) != (None, None)
    ]
    trained = [name for (name,) in db.execute("SELECT name FROM runs")]
    names = schema_paths.run_names(dict.fromkeys(position.origin for _, position, _ in found), trained)
    first_settings: dict[schema_paths.LegacyOrigin, tuple[int, str]] = {}
    for entrant, position, (sims, precision) in found:
        is_usual = first_settings.setdefault(position.origin, (sims, precision)) == (sims, precision)
        run = names[position.origin] + ("" if is_usual else schema_paths.settings_suffix(sims, precision, None))
        db.execute("UPDATE entrants SET run_name = ?, step = ? WHERE id = ?", [run, position.step, entrant])


@migrations()
def m013_people_with_a_built_ins_name(db: Database) -> None:
    """Rename human players who have a built-in entrant's name, since they prevented that built-in from playing."""
    built_in = re.compile(r"random|query|trial|starter|expert|(mcts-|alphabeta-|starter@)[0-9]+")
    taken = {name for (name,) in db.execute("SELECT name FROM entrants")}
    for person, name in db.execute("SELECT id, name FROM entrants WHERE kind = 'person'").fetchall():
        if built_in.fullmatch(name):
            candidates = (f"{name} (person)" + (f" ({copy})" if copy > 1 else "") for copy in count(1))
            new_name = next(candidate for candidate in candidates if candidate not in taken)
            db.execute("UPDATE entrants SET name = ? WHERE id = ?", [new_name, person])
            query = "SELECT game, sgf, doctor FROM games JOIN sgfs ON game = id WHERE ? IN (doctor, plague)"
            for game, sgf, doctor in db.execute(query, [person]).fetchall():
                renamed = with_names(sgf, {"PW" if doctor == person else "PB": new_name})
                db.execute("UPDATE sgfs SET sgf = ? WHERE game = ?", [renamed, game])


@migrations()
def m014_stamp(db: Database) -> None:
    """Add the one-row table that `log_probe` uses to tell whether a write-ahead log belongs to this database."""
    db.execute("CREATE TABLE arena_stamp (previous BLOB NOT NULL, latest BLOB NOT NULL)")
    db.execute("INSERT INTO arena_stamp VALUES (?1, ?1)", [FIRST_STAMP])


@migrations()
def m015_one_table_of_runs(db: Database) -> None:
    unify_runs(db)


@migrations()
def m016_checkpoint_of_a_program_and_progress(db: Database) -> None:
    db.execute("ALTER TABLE entrants ADD COLUMN checkpoint TEXT")
    db.execute("ALTER TABLE tournaments ADD COLUMN progress TEXT")
