"""Which run each entrant belongs to, in what order, and what it was trained from."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant

RunPosition = tuple[float, float]
"""The key that sorts a run's checkpoints."""


@dataclass(frozen=True, slots=True)
class Lineage:
    """An entrant's place among the others.

    Attributes:
        run: None for one that has a generation or a step, but whose run is not known.
        parent: The one that was given, or guessed from the weights, or else the run's previous checkpoint.
    """

    entrant: Entrant
    run: str | None
    parent: str | None


def order_of(generation: int | None, step: int | None) -> RunPosition:
    """Return a checkpoint's position in its run. One with no step is the last of its generation."""
    return -1 if generation is None else generation, math.inf if step is None else step


def position_of(entrant: Entrant) -> RunPosition | None:
    """Return an entrant's position in its run, or None if it has neither a generation nor a step."""
    return None if (entrant.generation, entrant.step) == (None, None) else order_of(entrant.generation, entrant.step)


def lineages(store: Store) -> dict[str, Lineage]:
    """By name, in each run's order, every entrant that has a place. Copies and `NAME@SIMS` have none."""
    everyone = entrants.everyone(store)
    names = {entrant.identity: entrant.name for entrant in everyone}
    members: dict[str | None, list[Entrant]] = {}
    for entrant in everyone:
        if not entrant.is_variant and (entrant.run_name or entrant.parent_identity or position_of(entrant)):
            members.setdefault(entrant.run_name, []).append(entrant)
    found = {}
    for run, own in members.items():
        previous = None
        for entrant in sorted(own, key=lambda each: order_of(each.generation, each.step)):
            follows_previous = run and position_of(entrant) and "parent" not in (entrant.given or ())
            parent = names.get(entrant.parent_identity or "") or (previous if follows_previous else None)
            found[entrant.name] = Lineage(entrant, run, parent)
            previous = entrant.name if position_of(entrant) else previous
    _break_cycles(found)
    return found


def ancestors(name: str, found: Mapping[str, Lineage]) -> Iterator[str]:
    """Yield an entrant's parent, then that one's, and so on. No name is repeated."""
    seen = set()
    while name in found and (parent := found[name].parent) and parent not in seen:
        seen.add(name := parent)
        yield name


def by_run(found: Mapping[str, Lineage]) -> dict[str | None, list[Lineage]]:
    runs: dict[str | None, list[Lineage]] = {}
    for lineage in found.values():
        runs.setdefault(lineage.run, []).append(lineage)
    return runs


def _break_cycles(found: dict[str, Lineage]) -> None:
    """Drop one link of each cycle, an implied one if possible. A parent that is later in the same run makes one."""
    visited: set[str] = set()
    for start in found:
        path: dict[str, None] = {}
        name: str | None = start
        while name in found and name not in visited:
            visited.add(name)
            path[name], name = None, found[name].parent
        if name in path:
            cycle = list(path)[list(path).index(name) :]
            weakest = min(cycle, key=lambda each: found[each].entrant.parent_identity is not None)
            found[weakest] = replace(found[weakest], parent=None)
