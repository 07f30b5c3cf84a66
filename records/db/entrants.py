"""Entrants: the names that get ratings, and what each name stands for."""

import json
import os
from enum import StrEnum
from itertools import count
from typing import Any, Self

import msgspec

from records.db.attributes import Attributes
from records.db.database import Store
from records.files.writing import printable
from records.record import Seat
from records.transfer.identities import UNNAMED, derived_identity, drawn_identity, split_variant
from referee.support.errors import ArenaError
from referee.support.suggestions import command

MAX_NAME_LENGTH = 200
UNKNOWN = "?"
"""Stands for a player whom a record does not name. Such games are kept, but not rated."""


class EntrantKind(StrEnum):
    """The stored name of a kind of entrant. `arena.entrants.kinds` says how each behaves."""

    BUILTIN = "builtin"
    NETWORK = "network"
    SIDES = "sides"
    COMMAND = "command"
    REMOTE = "remote"
    TCP = "tcp"
    PERSON = "person"
    IMPORTED = "imported"


class Entrant(msgspec.Struct, frozen=True):
    """A row of `entrants`: a name, and what plays under it. The fields that its kind does not use are None."""

    name: str
    kind: EntrantKind
    generation: int | None = None
    model: str | None = None
    sims: int | None = None
    precision: str | None = None
    search: int | None = None
    command: list[str] | None = None
    folder: str | None = None
    ports: list[int] | None = None
    public_key: str | None = None
    retired: bool = False
    derived: bool = False
    """Whether it is `NAME@SIMS`, which has a row only because it has played."""
    calibration: tuple[tuple[float, float], ...] | None = None
    """In int8, the range of each layer's activations, as found when it was registered."""
    note: str | None = None
    tags: tuple[str, ...] | None = None
    identity: str = ""
    """What it is known by in every database, whatever it is called. `save` gives a new entrant one."""
    aliases: tuple[str, ...] | None = None
    """The identities of other entrants that have turned out to be this one."""
    tuning: str | None = None
    """The constants of its search that the user chose, such as `exploration:1.5 temperature:0.5`."""
    sides: tuple[str, str] | None = None
    """The identities of the entrants that play for it as Doctor and as Plague."""
    run_name: str | None = None
    step: int | None = None
    parent_identity: str | None = None
    parent_is_guess: bool = False
    """These four are what was given or found of its lineage. `records.db.lineage` completes that."""
    is_trained: bool = False
    """Whether `train` made it."""
    attributes: Attributes | None = None
    given: tuple[str, ...] | None = None
    """What the user set, and no path overrules: `name`, `run`, `generation`, `step`, `parent`, `attribute:KEY`."""

    def with_given(self, *fields: str) -> Self:
        return msgspec.structs.replace(self, given=tuple(dict.fromkeys([*(self.given or ()), *fields])) or None)

    @property
    def identities(self) -> tuple[str, ...]:
        return self.identity, *(self.aliases or ())

    @property
    def is_variant(self) -> bool:
        """Whether it is a copy `NAME~2` or a `NAME@SIMS`, and so follows another entrant."""
        return bool(split_variant(self.identity)[1])

    def variant(self, ending: str) -> Self:
        """The entrant that is named after this one with an ending such as `~2`."""
        name, identity = self.name + ending, self.identity + ending
        own = dict.fromkeys(("aliases", "note", "tags", "run_name", "step", "parent_identity", "attributes", "given"))
        return msgspec.structs.replace(
            self, name=name, identity=identity, parent_is_guess=False, is_trained=False, **own
        )

    @property
    def strength(self) -> tuple[str | int | None, ...]:
        """All that fixes how a network plays. Identities are derived from it, so the usual tuning adds nothing."""
        usual = self.model, self.sims, self.precision, self.search
        return (*usual, self.tuning) if self.tuning else usual

    def seat(self, seed: int) -> Seat:
        strength = self.model, self.sims, self.precision, self.search, self.tuning
        kind = str(self.kind) if self.kind is EntrantKind.PERSON else None
        return Seat(self.name, seed, self.generation, *strength, kind)


_FIELDS = Entrant.__struct_fields__
_JSON_FIELDS = ("command", "ports", "calibration", "tags", "aliases", "sides", "attributes", "given")
_JOINED_FIELDS = {
    "run_name": "(SELECT name FROM runs WHERE id = entrants.run)",
    "parent_identity": "(SELECT identity FROM entrants AS other WHERE other.id = entrants.parent)",
    "parent_is_guess": "parent_is_guess AND parent IS NOT NULL",
}
_COLUMNS = ", ".join(f"{_JOINED_FIELDS[field]} AS {field}" if field in _JOINED_FIELDS else field for field in _FIELDS)


def check_name(name: str, what: str = "a name") -> str:
    if not name or name != name.strip():
        raise ArenaError(f"{what} may not be empty, or begin or end with a space")
    if len(name) > MAX_NAME_LENGTH:
        raise ArenaError(f"{what} may have {MAX_NAME_LENGTH} characters, not {len(name)}")
    if printable(name) != name:
        raise ArenaError(f"{what} may not hold control characters or bytes that are not UTF-8: {printable(name)}")
    return name


def lock_name(name: str) -> str:
    """The lock that a person's game shares for each of its two players."""
    return f"a game of {name!r}"


def everyone(store: Store) -> list[Entrant]:
    return select(store, "ORDER BY id")


def find(store: Store, name: str) -> Entrant | None:
    return next(iter(select(store, "WHERE name = ?", printable(name))), None)


def save(store: Store, entrant: Entrant) -> Entrant:
    """Add an entrant, or replace the one of its name, whose identities it then has too. Returns it as stored."""
    with store.transaction():
        identity, replaced = entrant.identity or _new_identity(store, entrant), find(store, entrant.name)
        others = dict.fromkeys([*(replaced.identities if replaced else ()), *(entrant.aliases or ())])
        aliases = tuple(other for other in others if other != identity) or None
        entrant = msgspec.structs.replace(entrant, identity=identity, aliases=aliases)
        row = msgspec.structs.asdict(entrant)
        row |= {field: json.dumps(row[field]) for field in _JSON_FIELDS if row[field] is not None}
        if entrant.folder and printable(entrant.folder) != entrant.folder:
            row["folder"] = os.fsencode(entrant.folder)  # SQLite's text is UTF-8, and a path need not be.
        row |= {
            "run": _run_id(store, row.pop("run_name")),
            "parent": _id_by_identity(store, row.pop("parent_identity")),
        }
        store.insert("entrants", row, replacing="name")
    return entrant


def _run_id(store: Store, name: str | None) -> int | None:
    """Return the id of a run, which is added if it is new."""
    if name is None:
        return None
    store.execute("INSERT OR IGNORE INTO runs (name, settings, parameters) VALUES (?, '{}', 0)", [name])
    found: int = store.value("SELECT id FROM runs WHERE name = ?", [name])
    return found


def _id_by_identity(store: Store, identity: str | None) -> int | None:
    if identity is None:
        return None
    found: int | None = store.value("SELECT id FROM entrants WHERE identity = ?", [identity])
    return found or store.value("SELECT id FROM entrants WHERE instr(aliases, ?)", [json.dumps(identity)])


def with_model(store: Store, sha256: str | None) -> list[Entrant]:
    return select(store, "WHERE model = ? ORDER BY id", sha256)


def at_same_position(store: Store, entrant: Entrant) -> Entrant | None:
    """Return an entrant with other weights that has this one's run, generation and step, if there is one."""
    if entrant.run_name is None or (entrant.generation, entrant.step) == (None, None):
        return None
    clause = "WHERE run = (SELECT id FROM runs WHERE name = ?) AND generation IS ? AND step IS ? AND name != ?"
    others = select(store, clause, entrant.run_name, entrant.generation, entrant.step, entrant.name)
    return next((other for other in others if other.model is None or other.model != entrant.model), None)


def network_identity(entrant: Entrant, copy: int = 0) -> str:
    """A network is the same entrant wherever it is registered with the same settings."""
    return derived_identity(*entrant.strength, copy)


def _new_identity(store: Store, entrant: Entrant) -> str:
    if entrant.name == UNKNOWN:
        return UNNAMED
    if entrant.model is None:
        return drawn_identity()
    identities = (network_identity(entrant, copy) for copy in count())
    return next(
        each for each in identities if not select(store, "WHERE identity = ? AND name != ?", each, entrant.name)
    )


def with_identity(store: Store, identity: str) -> Entrant | None:
    return next(iter(select(store, "WHERE identity = ?", identity)), None)


def names_by_id(store: Store) -> dict[int, str]:
    return dict(store.execute("SELECT id, name FROM entrants").fetchall())


def run_names(store: Store) -> list[str]:
    """The names of all runs, registered or trained."""
    return [name for (name,) in store.execute("SELECT name FROM runs ORDER BY id")]


def id_of(store: Store, name: str) -> int:
    found: int | None = store.value("SELECT id FROM entrants WHERE name = ?", [printable(name)])
    if found is None:
        raise ArenaError(f"no entrant is named {name!r}; {command('players')} lists them")
    return found


def select(store: Store, clause: str, *parameters: object) -> list[Entrant]:
    rows = store.db.query(f"SELECT {_COLUMNS} FROM entrants {clause}", parameters)
    return [_entrant_in(row) for row in rows]


def _entrant_in(row: dict[str, Any]) -> Entrant:
    decoded = {field: json.loads(row[field] or "null") for field in _JSON_FIELDS}
    decoded["folder"] = row["folder"] and os.fsdecode(row["folder"])
    return msgspec.convert(row | decoded, Entrant, strict=False)


def save_puzzle_score(store: Store, name: str, solved: int, total: int) -> None:
    with store.transaction():
        row = {"entrant": id_of(store, name), "solved": solved, "total": total}
        store.insert("puzzle_scores", row, replacing="entrant")


def puzzle_shares(store: Store) -> dict[str, float]:
    """By entrant, the share of the shipped suite that it solved when it was last tried."""
    query = "SELECT name, 1.0 * solved / total FROM puzzle_scores JOIN entrants ON entrants.id = entrant"
    return dict(store.execute(query).fetchall())
