"""Entrants: the names that get ratings, and what each name stands for."""

import json
from enum import StrEnum

import msgspec

from records.files import printable
from records.record import Seat
from records.store import Store
from referee.errors import ArenaError
from referee.runtime.wording import command

MAX_NAME_LENGTH = 200
UNKNOWN = "?"
"""Stands for a player whom a record does not name. Such games are kept, but not rated."""


class EntrantKind(StrEnum):
    """The stored name of a kind of entrant. `arena.entrants.kinds` says how each behaves."""

    BUILTIN = "builtin"
    NETWORK = "network"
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
    secret: str | None = None
    public_key: str | None = None
    retired: bool = False
    derived: bool = False
    """Whether it is `NAME@SIMS`, which has a row only because it has played."""
    calibration: tuple[tuple[float, float], ...] | None = None
    """In int8, the range of each layer's activations, as found when it was registered."""

    @property
    def strength(self) -> tuple[str | None, int | None, str | None, int | None]:
        """All that fixes how a network plays."""
        return self.model, self.sims, self.precision, self.search

    def seat(self, seed: int) -> Seat:
        return Seat(self.name, seed, self.generation, self.model, self.sims, self.precision, self.search)


_FIELDS = Entrant.__struct_fields__
_JSON_FIELDS = ("command", "ports", "calibration")


def check_name(name: str, what: str = "a name") -> str:
    if not name or name != name.strip():
        raise ArenaError(f"{what} may not be empty, or begin or end with a space")
    if len(name) > MAX_NAME_LENGTH:
        raise ArenaError(f"{what} may have {MAX_NAME_LENGTH} characters, not {len(name)}")
    if printable(name) != name:
        raise ArenaError(f"{what} may not hold control characters or bytes that are not UTF-8: {printable(name)}")
    return name


def everyone(store: Store) -> list[Entrant]:
    return _select(store, "ORDER BY id")


def find(store: Store, name: str) -> Entrant | None:
    return next(iter(_select(store, "WHERE name = ?", printable(name))), None)


def save(store: Store, entrant: Entrant) -> None:
    """Add an entrant, or replace the one of its name."""
    row = msgspec.structs.asdict(entrant)
    row |= {field: json.dumps(row[field]) for field in _JSON_FIELDS if row[field] is not None}
    with store.transaction():
        store.insert("entrants", row, replacing="name")


def id_of(store: Store, name: str) -> int:
    found: int | None = store.value("SELECT id FROM entrants WHERE name = ?", [printable(name)])
    if found is None:
        raise ArenaError(f"no entrant is named {name!r}; {command('players')} lists them")
    return found


def _select(store: Store, clause: str, *parameters: object) -> list[Entrant]:
    rows = store.db.query(f"SELECT {', '.join(_FIELDS)} FROM entrants {clause}", parameters)
    return [
        msgspec.convert(
            row | {field: json.loads(row[field] or "null") for field in _JSON_FIELDS}, Entrant, strict=False
        )
        for row in rows
    ]
