"""The `entrants` table: the named players that get ratings, and the network, built-in, program or person
behind each.
"""

import json
import os
import re
from collections.abc import Container
from enum import StrEnum
from itertools import count
from typing import Any, Self

import msgspec

from records.db import program_files
from records.db.attributes import Attributes
from records.db.database import Store
from records.files.writing import printable
from records.record import Seat
from records.transfer.identities import UNNAMED, derived_identity, drawn_identity, split_variant
from referee.support.errors import ArenaError
from referee.support.suggestions import command

MAX_NAME_LENGTH = 200
UNKNOWN = "?"
"""The placeholder name for a player that a record does not name. Its games are stored but not rated."""


class EntrantKind(StrEnum):
    """The kinds of entrant, as stored in the database. `arena.entrants.kinds` defines the behaviour of each."""

    BUILTIN = "builtin"
    NETWORK = "network"
    SIDES = "sides"
    COMMAND = "command"
    REMOTE = "remote"
    TCP = "tcp"
    PERSON = "person"
    IMPORTED = "imported"


class Entrant(msgspec.Struct, frozen=True):
    """A row of the `entrants` table: a named player and its settings. Fields that its kind does not use are None."""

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
    """Whether the entrant is a network at another simulation count, `NAME@SIMS`, stored only because it
    played games.
    """
    calibration: tuple[tuple[float, float], ...] | None = None
    """For int8 inference, the range of each layer's activations, measured at registration."""
    note: str | None = None
    tags: tuple[str, ...] | None = None
    identity: str = ""
    """An identifier that stays the same across databases and renaming. `save` assigns one if this is empty."""
    aliases: tuple[str, ...] | None = None
    """The `identity` values of other entrants that were found to be the same player as this entrant."""
    tuning: str | None = None
    """The search constants that the user overrode, such as `exploration:1.5 temperature:0.5`."""
    sides: tuple[str, str] | None = None
    """For an entrant that combines two others, the `identity` of the one that plays Doctor and the one that plays
    Plague.
    """
    run_name: str | None = None
    step: int | None = None
    parent_identity: str | None = None
    parent_is_guess: bool = False
    """Whether the parent was guessed from the weights.

    This field and the three before it hold only the stored lineage. `records.db.lineage` fills in implied parents.
    """
    is_trained: bool = False
    """Whether the `train` command produced the entrant."""
    attributes: Attributes | None = None
    given: tuple[str, ...] | None = None
    """The fields that the user set explicitly, which inference from checkpoint paths must not override.

    The possible items are `name`, `run`, `generation`, `step`, `parent` and `attribute:KEY`.
    """
    checkpoint: str | None = None
    """For an outside program that is given a checkpoint, the key `SHA256/NAME` of the arena's stored copy
    of that file.
    """

    def with_given(self, *fields: str) -> Self:
        """Return a copy in which these fields are also marked as set by the user."""
        return msgspec.structs.replace(self, given=tuple(dict.fromkeys([*(self.given or ()), *fields])) or None)

    @property
    def identities(self) -> tuple[str, ...]:
        """Every identifier of the entrant across databases: its `identity`, followed by its `aliases`."""
        return self.identity, *(self.aliases or ())

    @property
    def sha256(self) -> str | None:
        """The hash of what the entrant plays with: its model, or its program's checkpoint."""
        return program_files.hash_in(self.checkpoint) if self.checkpoint else self.model

    @property
    def is_variant(self) -> bool:
        """Whether this entrant is a *variant*: a copy of another entrant, changed only in its seeds or search budget.

        `NAME~2` has different random seeds from `NAME`, and `NAME@SIMS` has a different simulation count.
        """
        return bool(split_variant(self.identity)[1])

    def variant(self, ending: str) -> Self:
        """Return a copy of the entrant with a suffix such as `~2` on its name and `identity`, and no training history
        or notes.
        """
        name, identity = self.name + ending, self.identity + ending
        own = dict.fromkeys(("aliases", "note", "tags", "run_name", "step", "parent_identity", "attributes", "given"))
        return msgspec.structs.replace(
            self, name=name, identity=identity, parent_is_guess=False, is_trained=False, **own
        )

    @property
    def strength(self) -> tuple[str | int | None, ...]:
        """The model hash and search settings, which together determine how a network plays.

        A network's `identity` is a hash of this tuple. `tuning` is included only if it is set, so that the identities
        of networks without it stay the same.
        """
        usual = self.model, self.sims, self.precision, self.search
        return (*usual, self.tuning) if self.tuning else usual

    def seat(self, seed: int) -> Seat:
        """Return the entrant's description for a game record, given its seed in that game."""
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
    """Return `name` if it is a valid name, or raise `ArenaError`. `what` is the subject of the error message."""
    if not name or name != name.strip():
        raise ArenaError(f"{what} may not be empty, or begin or end with a space")
    if len(name) > MAX_NAME_LENGTH:
        raise ArenaError(f"{what} may have at most {MAX_NAME_LENGTH} characters, not {len(name)}")
    if printable(name) != name:
        raise ArenaError(f"{what} may not hold control characters or bytes that are not UTF-8: {printable(name)}")
    return name


def free_name(name: str, taken: Container[str]) -> str:
    """Return `name` if it is not in `taken`, or else the first unused of `NAME (2)`, `NAME (3)` and so on."""
    names = (name if copy == 1 else f"{name} ({copy})" for copy in count(1))
    return next(each for each in names if each not in taken)


def without_copy_number(name: str) -> str:
    """Remove the suffix, such as ` (2)`, that `free_name` adds."""
    return re.sub(r" \([0-9]+\)$", "", name)


def lock_name(name: str) -> str:
    """Return the name of an entrant's lock, which is held in shared mode while the entrant is in a human game."""
    return f"a game of {name!r}"


def everyone(store: Store) -> list[Entrant]:
    return select(store, "ORDER BY id")


def find(store: Store, name: str) -> Entrant | None:
    return next(iter(select(store, "WHERE name = ?", printable(name))), None)


def save(store: Store, entrant: Entrant) -> Entrant:
    """Insert an entrant, or replace the entrant of the same name, and return the entrant as stored.

    The new entrant keeps a replaced entrant's identities (its identifiers across databases) as aliases.
    """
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
    """Return the id of the named training run, inserting the run if it is new."""
    if name is None:
        return None
    store.execute("INSERT OR IGNORE INTO runs (name, settings, parameters) VALUES (?, '{}', 0)", [name])
    found: int = store.value("SELECT id FROM runs WHERE name = ?", [name])
    return found


def _id_by_identity(store: Store, identity: str | None) -> int | None:
    """Return the id of the entrant that has this identity or alias, or None."""
    if identity is None:
        return None
    found: int | None = store.value("SELECT id FROM entrants WHERE identity = ?", [identity])
    return found or store.value("SELECT id FROM entrants WHERE instr(aliases, ?)", [json.dumps(identity)])


def with_model(store: Store, sha256: str | None) -> list[Entrant]:
    return select(store, "WHERE model = ? ORDER BY id", sha256)


def at_same_position(store: Store, entrant: Entrant) -> Entrant | None:
    """Return another entrant with the same training run, generation and step but different weights, or None."""
    if entrant.run_name is None or (entrant.generation, entrant.step) == (None, None):
        return None
    clause = "WHERE run = (SELECT id FROM runs WHERE name = ?) AND generation IS ? AND step IS ? AND name != ?"
    others = select(store, clause, entrant.run_name, entrant.generation, entrant.step, entrant.name)
    return next((other for other in others if other.model is None or other.model != entrant.model), None)


def network_identity(entrant: Entrant, copy: int = 0) -> str:
    """Derive a network entrant's unique identifier from its weights and search settings, so that all databases agree on
    it.

    `copy` distinguishes identical entrants within one database.
    """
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


def identities_by_name(store: Store) -> dict[str, str]:
    return dict(store.execute("SELECT name, identity FROM entrants").fetchall())


def run_names(store: Store) -> list[str]:
    """Return the names of all training runs, whether made by `train` or inferred from registered checkpoints."""
    return [name for (name,) in store.execute("SELECT name FROM runs ORDER BY id")]


def id_of(store: Store, name: str) -> int:
    found: int | None = store.value("SELECT id FROM entrants WHERE name = ?", [printable(name)])
    if found is None:
        raise ArenaError(f"no entrant is named {name!r}; {command('players')} lists them")
    return found


def select(store: Store, clause: str, *parameters: object) -> list[Entrant]:
    """Return the entrants selected by an SQL clause, such as `WHERE name = ?`, with its parameters."""
    rows = store.rows(f"SELECT {_COLUMNS} FROM entrants {clause}", parameters)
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
    """Return the fraction of the shipped puzzle suite that each entrant solved in its last attempt, keyed by name."""
    query = "SELECT name, 1.0 * solved / total FROM puzzle_scores JOIN entrants ON entrants.id = entrant"
    return dict(store.execute(query).fetchall())
