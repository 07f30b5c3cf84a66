"""The `tournaments` and `faults` tables: each tournament's settings, and the failures that occurred during play."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import msgspec

from records.db import entrants
from records.db.database import Store
from records.files.writing import printable
from records.openings.starts import Dealt, FromBook, FromFiles, Starts
from referee.support.errors import ArenaError
from referee.types import Position


@dataclass(frozen=True, slots=True)
class SprtBounds:
    """The two Elo hypotheses and the error rates of a sequential probability ratio test (SPRT)."""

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
    """The entrants and the amount of play that one invocation of a tournament requests.

    The latest plan is stored, so that the tournament can be resumed.
    """

    entrants: tuple[str, ...]
    pairs: int
    """The number of pairs of games for each pairing. If play can stop early, this is the maximum."""
    gauntlets: tuple[str, ...] = ()
    """The gauntlet entrants. If there are any, games are scheduled only to rate these entrants."""
    target_error: float | None = None
    turn_time: float | None = None
    equal_time_for: tuple[str, ...] = ()
    """For a match at equal thinking time, the two names that the user gave, from which `entrants` were derived."""
    seconds: float | None = None
    """For play that can stop early, the approximate time limit in seconds."""
    tolerance: float | None = None
    """For a race, the expected loss in Elo at which it stops."""

    def renamed(self, new_names: Mapping[str, str | None]) -> "Plan | None":
        """Return the plan with entrants renamed, dropping those mapped to None. Return None if no pairing remains."""
        entrants, gauntlets, equal_time_for = (
            tuple(filter(None, (new_names.get(name, name) for name in names)))
            for names in (self.entrants, self.gauntlets, self.equal_time_for)
        )
        if len(entrants) < 2 or (self.gauntlets and not gauntlets):
            return None
        return replace(self, entrants=entrants, gauntlets=gauntlets, equal_time_for=equal_time_for)


@dataclass(frozen=True, slots=True)
class CallProgress:
    """The progress of one *call*: a single invocation of a command or `Arena` method that plays a tournament.

    The progress is stored for other processes to read, and deleted when the call finishes. If it remains while no
    process holds the tournament's lock, the call was stopped before it finished.

    Attributes:
        played: The number of games that the call has stored.
        expected: The total number of games that the call expects to play. None before it has planned its games, or if
            it plays until a statistical test reaches a verdict.
        status: A progress message from the tournament's format, such as the widest confidence interval and its target.
        ends_at: The estimated end of the call in seconds since the Unix epoch, or None if there is no estimate.
    """

    played: int = 0
    expected: int | None = None
    status: str = ""
    ends_at: float | None = None


@dataclass(frozen=True)
class Tournament:
    """A stored tournament: the settings that determine its scheduled games, and its latest plan."""

    name: str
    format: str | None = None
    """The name of the format last played. None if the tournament holds only imported or human games."""
    seed: int | None = None
    setup_seed: int | None = None
    """The seed that selects the starting positions."""
    starts: Starts = field(default_factory=Dealt)
    play_setup: bool = False
    """Whether only the tiles of a starting position are given, and the players make the set-up."""
    same_starts: bool = False
    """Whether every pairing plays the same starting positions."""
    sprt: SprtBounds | None = None
    plan: Plan | None = None
    last_played: str | None = field(default=None, compare=False)
    """When a game was last added, in UTC. For games stored by release 1, only the date is known."""
    former_names: tuple[str, ...] = ()
    """Earlier names, by which `merge` recognises the tournament in a database where it was not renamed."""

    @property
    def names(self) -> tuple[str, ...]:
        """All names that the tournament has had, from the first to the current one."""
        return *self.former_names, self.name

    @property
    def family(self) -> str | None:
        """The source of the tournament's starting positions, as stored with its games."""
        return None if self.play_setup else self.starts.family

    @property
    def terms(self) -> tuple[object, ...]:
        """The settings that determine the scheduled games. Tournaments with equal terms have the same fixtures."""
        return self.seed, self.setup_seed, self.starts, self.play_setup, self.same_starts, self.sprt


def find(store: Store, name: str) -> Tournament | None:
    row = next(iter(store.rows("SELECT * FROM tournaments WHERE name = ?", [printable(name)])), None)
    if row is None:
        return None
    return Tournament(
        name=name,
        format=row["format"],
        seed=row["seed"],
        setup_seed=row["setup_seed"],
        starts=_starts_of(row["book"], row["setups"]),
        same_starts=bool(row["same_starts"]),
        play_setup=bool(row["play_setup"]),
        sprt=row["sprt"] and msgspec.json.decode(row["sprt"], type=SprtBounds),
        plan=row["plan"] and msgspec.json.decode(row["plan"], type=Plan),
        last_played=row["last_played"],
        former_names=msgspec.json.decode(row["former_names"] or "[]", type=tuple[str, ...]),
    )


def _starts_of(book: str | None, setups: bytes | None) -> Starts:
    if setups:
        return FromFiles(msgspec.msgpack.decode(setups, type=tuple[Position, ...]))
    return FromBook(book) if book else Dealt()


def names(store: Store) -> list[str]:
    """Return the names of all tournaments, oldest first."""
    return [name for (name,) in store.execute("SELECT name FROM tournaments ORDER BY id")]


def every_tournament(store: Store) -> list[Tournament]:
    return [tournament for name in names(store) if (tournament := find(store, name))]


def lock_name(name: str) -> str:
    return f"the tournament {name!r}"


def save(store: Store, tournament: Tournament) -> None:
    starts = tournament.starts
    row = {
        "name": tournament.name,
        "seed": tournament.seed,
        "setup_seed": tournament.setup_seed,
        "format": tournament.format,
        "setups": msgspec.msgpack.encode(starts.positions) if isinstance(starts, FromFiles) else None,
        "play_setup": tournament.play_setup,
        "book": starts.name if isinstance(starts, FromBook) else None,
        "same_starts": tournament.same_starts,
        "last_played": tournament.last_played,
        "former_names": msgspec.json.encode(tournament.former_names).decode(),
        "plan": tournament.plan and msgspec.json.encode(tournament.plan).decode(),
        "sprt": tournament.sprt and msgspec.json.encode(tournament.sprt).decode(),
    }
    with store.transaction():
        store.insert("tournaments", row, replacing="name")


def save_progress(store: Store, name: str, progress: CallProgress | None) -> None:
    """Store the progress of the command or method that is playing a tournament. None records that it has finished."""
    text = progress and msgspec.json.encode(progress).decode()
    with store.transaction():
        store.execute("UPDATE tournaments SET progress = ? WHERE name = ?", [text, printable(name)])


def progress_of(store: Store, name: str) -> CallProgress | None:
    """Return the progress of the latest command or method to play a tournament, or None if it has finished."""
    text = store.value("SELECT progress FROM tournaments WHERE name = ?", [printable(name)])
    return msgspec.json.decode(text, type=CallProgress) if text else None


def id_of(store: Store, name: str, *, create: bool = False) -> int:
    if create:
        store.insert("tournaments", {"name": name})
    found: int | None = store.value("SELECT id FROM tournaments WHERE name = ?", [printable(name)])
    if found is None:
        known = [repr(name) for (name,) in store.execute("SELECT name FROM tournaments ORDER BY id LIMIT 8")]
        raise ArenaError(f"no tournament is named {name!r}" + (f"; there are {', '.join(known)}" if known else ""))
    return found


def first_name(store: Store, tournament: int) -> str:
    """Return the name that a tournament was created with. The identities of its games are derived from that name."""
    name, former_names = store.execute(
        "SELECT name, former_names FROM tournaments WHERE id = ?", [tournament]
    ).fetchone()
    return next(iter(msgspec.json.decode(former_names or "[]", type=list[str])), str(name))


def add_fault(store: Store, tournament: str, entrant: str | None, voids: int, withdrawn: bool, cause: str) -> None:
    """Record a failure during a tournament.

    Args:
        store: The database.
        tournament: The tournament's name.
        entrant: The entrant at fault, or None if the arena itself failed.
        voids: The number of games that the failure interrupted.
        withdrawn: Whether the entrant was withdrawn as a result.
        cause: A description of the failure.
    """
    with store.transaction():
        where = {"tournament": id_of(store, tournament), "entrant": entrant and entrants.id_of(store, entrant)}
        store.insert("faults", where | {"voids": voids, "withdrawn": withdrawn, "cause": printable(cause)})


def withdrawals(store: Store, name: str) -> list[tuple[str, str, str]]:
    """Return (entrant, time in UTC, cause) for each entrant's latest withdrawal from a tournament, oldest first."""
    latest = "SELECT max(id) FROM faults WHERE tournament = ? AND withdrawn GROUP BY entrant"
    query = f"SELECT name, time, cause FROM faults JOIN entrants ON entrants.id = entrant WHERE faults.id IN ({latest})"
    return list(store.execute(f"{query} ORDER BY faults.id", [id_of(store, name)]))


def voids(store: Store, names: tuple[str, ...] = (), excluded: tuple[str, ...] = ()) -> dict[str | None, int]:
    """Count the void (interrupted) games, keyed by the entrant at fault, or by None if the arena itself failed.

    Args:
        store: The database.
        names: The tournaments to count. If empty, all are counted.
        excluded: Tournaments to leave out.
    """
    wanted, unwanted = (", ".join(str(id_of(store, name)) for name in each) for each in (names, excluded))
    among = f"WHERE tournament NOT IN ({unwanted})" + (f" AND tournament IN ({wanted})" if names else "")
    query = f"SELECT name, sum(voids) FROM faults LEFT JOIN entrants ON entrants.id = entrant {among} GROUP BY name"
    return {name: count for name, count in store.execute(query) if count}
