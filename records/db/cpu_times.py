"""The time that hosted entrants have spent on their turns, summed for each tournament, and the cost model on it.

One entrant's mean time says little, since it depends on the batches that it got and on how much of it was warm-up. So
entrants are pooled into *families* that do the same work for each unit of their budget, such as the networks of one
architecture and precision. An entrant's cost is its family's cost for a unit, times its own budget.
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
    """Entrants whose time is in proportion to their budgets, on one kind of device."""

    name: str
    on_gpu: bool = False


@dataclass(slots=True)
class CpuUsage:
    """A family's measured time. `turn_units` and `game_units` are its turns and games, each times its budget."""

    seconds: float = 0.0
    turn_units: float = 0.0
    game_units: float = 0.0
    is_warm: bool = False
    """Whether the time is known to include no warm-up."""

    def add(self, entrant: Entrant, seconds: float, turns: int, games: int) -> None:
        self.seconds += seconds
        self.turn_units += turns * budget_of(entrant)
        self.game_units += games * budget_of(entrant)


def budget_of(entrant: Entrant) -> int:
    """Return the units of work in one of its turns. A network evaluates its root as well as its simulations."""
    return entrant.sims + 1 if entrant.model and entrant.sims is not None else entrant.sims or 1


def family_of(entrant: Entrant, architectures: Mapping[str, str], on_gpu: bool) -> Family:
    """Return an entrant's family in a run that has a GPU or not. `architectures` is as `stored_architectures` gives."""
    if entrant.model:
        architecture = architectures.get(entrant.model, entrant.model)
        can_use_gpu = entrant.precision != "int8" and '"onnx"' not in architecture
        return Family(f"{architecture} {entrant.precision}", on_gpu and can_use_gpu)
    if entrant.kind is EntrantKind.BUILTIN:
        return Family(re.split(r"[-~]", entrant.identity)[0])
    return Family(entrant.identity, on_gpu)


def stored_architectures(store: Store) -> dict[str, str]:
    """Return, by a model's hash, a text that is equal for models that take equally long.

    A program's parameters are estimated from its file, which varies a little, so only two digits of them count.
    """
    rows = store.execute("SELECT sha256, layout, parameters FROM models")
    return {sha256: f"{layout} {parameters:.1e}" for sha256, layout, parameters in rows}


def add(store: Store, tournament: str, entrant: str, seconds: float, turns: int) -> None:
    with store.transaction():
        key = {"tournament": tournaments.id_of(store, tournament), "entrant": entrants.id_of(store, entrant)}
        store.insert("cpu_times", key | {"seconds": 0.0, "turns": 0})
        store.execute(
            "UPDATE cpu_times SET seconds = seconds + ?, turns = turns + ? WHERE tournament = ? AND entrant = ?",
            [seconds, turns, *key.values()],
        )


def ms_per_turn(store: Store, tournament: str | None = None) -> dict[str, float]:
    """Return the CPU milliseconds per turn of each entrant that has been timed, keyed by name.

    For one tournament these are the measured means. Otherwise they are the cost model's, which can be compared: all
    are for the kind of device that was used last, and are in proportion to the budget within a family.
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
    """Return all the stored times by family. An entrant's time in a tournament goes by its last game's device."""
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
