"""The `cpu_times` table of thinking time per entrant and tournament, and a cost model fitted to it.

An entrant that the arena's own workers play is timed in CPU time. Any other, such as a program, is timed by the
referee in wall-clock time. One entrant's mean time is noisy, because it depends on batch sizes and on how much of the
time was warm-up. Entrants are therefore pooled into *families* that do the same work per unit of search budget, such as
networks with the same architecture and precision. An entrant's estimated cost is its family's cost per unit, multiplied
by its own budget.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from records.db import entrants, tournaments
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind


class Family(NamedTuple):
    """The key of a group of entrants that need the same time per unit of search budget, on one kind of device."""

    name: str
    on_gpu: bool = False


@dataclass(slots=True)
class CpuUsage:
    """The total measured thinking time of a family: entrants that need the same time per unit of search budget.

    `turn_units` and `game_units` count the turns and games played, each weighted by the entrant's search budget.
    """

    seconds: float = 0.0
    turn_units: float = 0.0
    game_units: float = 0.0
    is_warm: bool = False
    """Whether the measured time is known to exclude warm-up."""

    def add(self, entrant: Entrant, seconds: float, turns: int, games: int) -> None:
        self.seconds += seconds
        self.turn_units += turns * budget_of(entrant)
        self.game_units += games * budget_of(entrant)


def is_wall_clock(entrant: Entrant) -> bool:
    """Return whether an entrant's times are wall-clock times, because it plays outside the arena's workers."""
    return entrant.kind in (EntrantKind.COMMAND, EntrantKind.REMOTE, EntrantKind.TCP)


def on_wall_clock(store: Store) -> set[str]:
    """Return the names of the entrants that are timed by the wall clock, because they play outside the
    arena's workers.
    """
    return {entrant.name for entrant in entrants.everyone(store) if is_wall_clock(entrant)}


def budget_of(entrant: Entrant) -> int:
    """Return an entrant's search budget: its simulations (at least 1), plus 1 if a network also evaluates the root."""
    return entrant.sims + 1 if entrant.model and entrant.sims is not None else entrant.sims or 1


def family_of(entrant: Entrant, architectures: Mapping[str, str], on_gpu: bool) -> Family:
    """Return an entrant's family: the key that it shares with entrants that need the same time per unit of search
    budget.

    Args:
        entrant: The entrant.
        architectures: The result of `stored_architectures`.
        on_gpu: Whether the games are played with a GPU.
    """
    if entrant.model:
        architecture = architectures.get(entrant.model, entrant.model)
        can_use_gpu = entrant.precision != "int8" and '"onnx"' not in architecture
        return Family(f"{architecture} {entrant.precision}", on_gpu and can_use_gpu)
    if entrant.kind is EntrantKind.BUILTIN:
        return Family(re.split(r"[-~]", entrant.identity)[0])
    return Family(entrant.identity, on_gpu and not is_wall_clock(entrant))


def stored_architectures(store: Store) -> dict[str, str]:
    """Return a description of each model's architecture, keyed by model hash. Equal descriptions mean equal speed.

    The parameter count is rounded to two digits, because for an exported model it is estimated from the file and varies
    slightly.
    """
    rows = store.execute("SELECT sha256, layout, parameters FROM models")
    return {sha256: f"{layout} {parameters:.1e}" for sha256, layout, parameters in rows}


def add(store: Store, tournament: str, entrant: str, seconds: float, turns: int) -> None:
    """Add seconds and turns to an entrant's totals for a tournament."""
    with store.transaction():
        key = {"tournament": tournaments.id_of(store, tournament), "entrant": entrants.id_of(store, entrant)}
        store.insert("cpu_times", key | {"seconds": 0.0, "turns": 0})
        store.execute(
            "UPDATE cpu_times SET seconds = seconds + ?, turns = turns + ? WHERE tournament = ? AND entrant = ?",
            [seconds, turns, *key.values()],
        )


def ms_per_turn(store: Store, tournament: str | None = None) -> dict[str, float]:
    """Return the milliseconds per turn of each entrant that has been timed, keyed by name.

    The times are CPU times, or wall-clock times for entrants that play outside the arena's workers.

    If `tournament` is given, the values are the means measured in that tournament. Otherwise they are estimates that
    are comparable between entrants: all are for the most recently used kind of device, and among entrants of one kind,
    such as networks of one architecture, they are proportional to the search budget.
    """
    if tournament:
        query = (
            "SELECT name, 1000 * seconds / turns FROM cpu_times JOIN entrants ON entrants.id = entrant"
            " WHERE tournament = ? AND turns > 0"
        )
        return dict(store.execute(query, [tournaments.id_of(store, tournament)]).fetchall())
    usage, architectures = usage_by_family(store), stored_architectures(store)
    last_device = store.value("SELECT device FROM games WHERE device IS NOT NULL ORDER BY id DESC LIMIT 1")
    timed = entrants.select(store, "WHERE id IN (SELECT entrant FROM cpu_times WHERE turns > 0)")
    return {
        entrant.name: 1000 * used.seconds / used.turn_units * budget_of(entrant)
        for entrant in timed
        if (used := usage.get(family_of(entrant, architectures, _is_gpu(last_device))))
    }


def usage_by_family(store: Store) -> dict[Family, CpuUsage]:
    """Sum the stored thinking times for each family (entrants that need the same time per unit of search budget).

    An entrant's time in a tournament is attributed to the device of its last game in that tournament.
    """
    played, last_game = Counter[tuple[int, int]](), defaultdict[tuple[int, int], int](int)
    seatings = (
        "SELECT tournament, doctor, plague, count(*), max(id) FROM games WHERE number IS NOT NULL"
        " AND tournament IN (SELECT tournament FROM cpu_times) GROUP BY 1, 2, 3"
    )
    for tournament, doctor, plague, count, last in store.execute(seatings):
        for key in ((tournament, doctor), (tournament, plague)):
            played[key] += count
            last_game[key] = max(last_game[key], last)
    everyone = {entrant.name: entrant for entrant in entrants.everyone(store)}
    names, architectures = entrants.names_by_id(store), stored_architectures(store)
    usage: defaultdict[Family, CpuUsage] = defaultdict(CpuUsage)
    rows = store.execute("SELECT tournament, entrant, seconds, turns FROM cpu_times WHERE turns > 0").fetchall()
    for tournament, number, seconds, turns in rows:
        if count := played[tournament, number]:
            device = store.value("SELECT device FROM games WHERE id = ?", [last_game[tournament, number]])
            entrant = everyone[names[number]]
            usage[family_of(entrant, architectures, _is_gpu(device))].add(entrant, seconds, turns, count)
    return dict(usage)


def _is_gpu(device: str | None) -> bool:
    return device not in (None, "cpu")
