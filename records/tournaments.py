"""Tournaments: the terms that fix their fixtures, and the faults that befell them."""

from dataclasses import dataclass

import msgspec

from records import entrants
from records.files import printable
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

    def __str__(self) -> str:
        return f"--sprt {self.elo0:g} {self.elo1:g} --alpha {self.alpha:g} --beta {self.beta:g}"


@dataclass(frozen=True, slots=True)
class Tournament:
    name: str
    seed: int | None = None
    """None while it has no fixtures: it only holds imported games, or people's."""
    setup_seed: int | None = None
    setups: tuple[Position, ...] | None = None
    """The given set-ups, where they are not drawn from `setup_seed`."""
    play_setup: bool = False
    sprt: SprtBounds | None = None


def find(store: Store, name: str) -> Tournament | None:
    row = store.execute(
        "SELECT seed, setup_seed, setups, play_setup, sprt FROM tournaments WHERE name = ?", [name]
    ).fetchone()
    if row is None:
        return None
    seed, setup_seed, setups, play_setup, sprt = row
    setups = setups and msgspec.msgpack.decode(setups, type=tuple[Position, ...])
    return Tournament(
        name, seed, setup_seed, setups, bool(play_setup), sprt and msgspec.json.decode(sprt, type=SprtBounds)
    )


def save(store: Store, tournament: Tournament) -> None:
    setups = tournament.setups and msgspec.msgpack.encode(tournament.setups)
    sprt = tournament.sprt and msgspec.json.encode(tournament.sprt).decode()
    with store.transaction():
        store.execute(
            "INSERT INTO tournaments VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
            " SET seed = ?2, setup_seed = ?3, setups = ?4, play_setup = ?5, sprt = ?6",
            [tournament.name, tournament.seed, tournament.setup_seed, setups, tournament.play_setup, sprt],
        )


def id_of(store: Store, name: str, *, create: bool = False) -> int:
    if create:
        store.execute("INSERT INTO tournaments (name) VALUES (?) ON CONFLICT DO NOTHING", [name])
    found: int | None = store.value("SELECT id FROM tournaments WHERE name = ?", [printable(name)])
    if found is None:
        known = [repr(name) for (name,) in store.execute("SELECT name FROM tournaments ORDER BY id LIMIT 8")]
        raise ArenaError(f"no tournament is named {name!r}" + (f"; there are {', '.join(known)}" if known else ""))
    return found


def note_fault(store: Store, tournament: str, entrant: str | None, voids: int, withdrawn: bool, cause: str) -> None:
    with store.transaction():
        store.execute(
            "INSERT INTO faults (tournament, entrant, voids, withdrawn, cause) VALUES (?, ?, ?, ?, ?)",
            [id_of(store, tournament), entrant and entrants.id_of(store, entrant), voids, withdrawn, printable(cause)],
        )


def voids(store: Store, names: tuple[str, ...] = ()) -> dict[str | None, int]:
    """Void games in these tournaments, or in all, by the entrant at fault. None is the arena itself."""
    among = f"WHERE tournament IN ({', '.join(str(id_of(store, name)) for name in names)})" if names else ""
    query = f"SELECT name, sum(voids) FROM faults LEFT JOIN entrants ON entrants.id = entrant {among} GROUP BY name"
    return {name: count for name, count in store.execute(query) if count}
