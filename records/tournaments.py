"""Tournaments: the terms that fix their fixtures, and the faults during their runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

from records import entrants
from records.files import printable
from records.record import family_of_setups
from records.store import Store
from referee.errors import ArenaError
from referee.types import Position


@dataclass(frozen=True, slots=True)
class SprtBounds:
    """The hypotheses and error rates of a sequential test."""

    elo0: float
    elo1: float
    alpha: float = 0.05
    beta: float = 0.05
    normalized: bool = False

    def __str__(self) -> str:
        unit = "normalized Elo" if self.normalized else "Elo"
        return f"{self.elo0:g} against {self.elo1:g} {unit}, alpha {self.alpha:g} and beta {self.beta:g}"


@dataclass(frozen=True, slots=True)
class Plan:
    """What one run asks of a tournament: who plays whom, and how much.

    The last is stored, so that it can be resumed.
    """

    entrants: tuple[str, ...]
    pairs: int
    """For each pairing. Where play can stop early, it is the cap."""
    gauntlets: tuple[str, ...] = ()
    """If there are any, only their pairings are played."""
    target_error: float | None = None
    turn_time: float | None = None
    equal_time_for: tuple[str, ...] = ()
    """For a match at equal time: the two names that were given, from which `entrants` were chosen."""

    def renamed(self, new_names: Mapping[str, str | None]) -> "Plan | None":
        """With these entrants renamed, or left out where the new name is None. None if no pairing remains."""
        entrants, gauntlets, equal_time_for = (
            tuple(filter(None, (new_names.get(name, name) for name in names)))
            for names in (self.entrants, self.gauntlets, self.equal_time_for)
        )
        if len(entrants) < 2 or (self.gauntlets and not gauntlets):
            return None
        return replace(self, entrants=entrants, gauntlets=gauntlets, equal_time_for=equal_time_for)


@dataclass(frozen=True)
class Tournament:
    """A tournament's terms: all that decides its fixtures, apart from who plays and how often."""

    name: str
    seed: int | None = None
    """None while it has no fixtures: it only holds imported games, or people's."""
    setup_seed: int | None = None
    setups: tuple[Position, ...] | None = None
    """The given set-ups, where they are not drawn from `setup_seed`."""
    play_setup: bool = False
    sprt: SprtBounds | None = None
    plan: Plan | None = None
    book: str | None = None
    """The name and version of the book of openings that it plays from."""
    last_played: str | None = field(default=None, compare=False)
    """When it last got a game, in UTC. For release 1's games it is only the day."""
    former_names: tuple[str, ...] = ()
    """By these `merge` still knows it in a database that has not renamed it."""

    @property
    def names(self) -> tuple[str, ...]:
        """All that it has been called, from the first name to the present one."""
        return *self.former_names, self.name

    @cached_property
    def family(self) -> str | None:
        """The family of its starting positions, as its games store it."""
        return self.book or (family_of_setups(self.setups) if self.setups and not self.play_setup else None)

    @property
    def terms(self) -> tuple[object, ...]:
        """Tournaments with equal terms have the same fixtures."""
        return self.seed, self.setup_seed, self.setups, self.play_setup, self.book, self.sprt

    @property
    def is_match(self) -> bool:
        """A match has set-ups of its own, drawn from a seed that depends on its name too."""
        return self.setup_seed != self.seed


def find(store: Store, name: str) -> Tournament | None:
    row = next(store.db.query("SELECT * FROM tournaments WHERE name = ?", [printable(name)]), None)
    if row is None:
        return None
    return Tournament(
        name=name,
        book=row["book"],
        seed=row["seed"],
        setup_seed=row["setup_seed"],
        setups=row["setups"] and msgspec.msgpack.decode(row["setups"], type=tuple[Position, ...]),
        play_setup=bool(row["play_setup"]),
        sprt=row["sprt"] and msgspec.json.decode(row["sprt"], type=SprtBounds),
        plan=row["plan"] and msgspec.json.decode(row["plan"], type=Plan),
        last_played=row["last_played"],
        former_names=msgspec.json.decode(row["former_names"] or "[]", type=tuple[str, ...]),
    )


def names(store: Store) -> list[str]:
    """Oldest first."""
    return [name for (name,) in store.execute("SELECT name FROM tournaments ORDER BY id")]


def every_tournament(store: Store) -> list[Tournament]:
    names = store.execute("SELECT name FROM tournaments ORDER BY id").fetchall()
    return [tournament for (name,) in names if (tournament := find(store, name))]


def lock_name(name: str) -> str:
    return f"the tournament {name!r}"


def save(store: Store, tournament: Tournament) -> None:
    row = {
        "name": tournament.name,
        "seed": tournament.seed,
        "setup_seed": tournament.setup_seed,
        "setups": tournament.setups and msgspec.msgpack.encode(tournament.setups),
        "play_setup": tournament.play_setup,
        "book": tournament.book,
        "last_played": tournament.last_played,
        "former_names": msgspec.json.encode(tournament.former_names).decode(),
        "plan": tournament.plan and msgspec.json.encode(tournament.plan).decode(),
        "sprt": tournament.sprt and msgspec.json.encode(tournament.sprt).decode(),
    }
    with store.transaction():
        store.insert("tournaments", row, replacing="name")


def id_of(store: Store, name: str, *, create: bool = False) -> int:
    if create:
        store.insert("tournaments", {"name": name})
    found: int | None = store.value("SELECT id FROM tournaments WHERE name = ?", [printable(name)])
    if found is None:
        known = [repr(name) for (name,) in store.execute("SELECT name FROM tournaments ORDER BY id LIMIT 8")]
        raise ArenaError(f"no tournament is named {name!r}" + (f"; there are {', '.join(known)}" if known else ""))
    return found


def first_name(store: Store, tournament: int) -> str:
    """The name that it was created with, which its games' identities depend on."""
    name, former_names = store.execute(
        "SELECT name, former_names FROM tournaments WHERE id = ?", [tournament]
    ).fetchone()
    return next(iter(msgspec.json.decode(former_names or "[]", type=list[str])), str(name))


def add_fault(store: Store, tournament: str, entrant: str | None, voids: int, withdrawn: bool, cause: str) -> None:
    with store.transaction():
        where = {"tournament": id_of(store, tournament), "entrant": entrant and entrants.id_of(store, entrant)}
        store.insert("faults", where | {"voids": voids, "withdrawn": withdrawn, "cause": printable(cause)})


def voids(store: Store, names: tuple[str, ...] = (), excluded: tuple[str, ...] = ()) -> dict[str | None, int]:
    """Void games in these tournaments, or in all, by the entrant at fault. None is the arena itself."""
    wanted, unwanted = (", ".join(str(id_of(store, name)) for name in each) for each in (names, excluded))
    among = f"WHERE tournament NOT IN ({unwanted})" + f" AND tournament IN ({wanted})" * bool(names)
    query = f"SELECT name, sum(voids) FROM faults LEFT JOIN entrants ON entrants.id = entrant {among} GROUP BY name"
    return {name: count for name, count in store.execute(query) if count}
