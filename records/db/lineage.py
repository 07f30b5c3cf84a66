"""Lineage: each entrant's training run, its generation and step in that run, and the parent that it was
trained from.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant

RunPosition = tuple[float, float]
"""A (generation, step) key that sorts the checkpoints of a training run."""


@dataclass(frozen=True, slots=True)
class Lineage:
    """An entrant with its training run and its parent.

    Attributes:
        entrant: The entrant.
        run: The run's name, or None if the run is unknown.
        parent: The name of the parent that the user gave or that was guessed from the weights, or else of the run's
            previous checkpoint.
    """

    entrant: Entrant
    run: str | None
    parent: str | None


def order_of(generation: int | None, step: int | None) -> RunPosition:
    """Return a checkpoint's sort key within its training run. A checkpoint with no step sorts last in its
    generation.
    """
    return -1 if generation is None else generation, math.inf if step is None else step


def position_of(entrant: Entrant) -> RunPosition | None:
    """Return an entrant's (generation, step) sort key in its training run, or None if it has neither number."""
    return None if (entrant.generation, entrant.step) == (None, None) else order_of(entrant.generation, entrant.step)


def lineages(store: Store) -> dict[str, Lineage]:
    """Return the training run and parent of every entrant that has a run, parent, generation or step, keyed by name.

    Each run's entrants are in training order. Entrants that only vary another's seeds (`NAME~2`) or simulation count
    (`NAME@SIMS`) are left out.
    """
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
    """Yield the names of an entrant's parent, grandparent and so on, stopping before a name would repeat."""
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
    """Remove one parent link from each cycle, preferring a link that is only implied by the order of a training run.

    A cycle arises if an entrant's stored parent comes later in the same run.
    """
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
