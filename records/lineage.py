"""Which run each entrant belongs to, in what order, and what it was trained from."""

from dataclasses import dataclass

from records import entrants
from records.entrants import Entrant
from records.places import order_of
from records.store import Store


@dataclass(frozen=True, slots=True)
class Lineage:
    """An entrant's place among the others.

    Attributes:
        run: None for one that has a generation or a step, but whose run is not known.
        parent: the one that was given, or guessed from the weights, or else the run's previous checkpoint.
    """

    entrant: Entrant
    run: str | None
    parent: str | None


def lineages(store: Store) -> dict[str, Lineage]:
    """By name, in each run's order, every entrant that has a place. Copies and `NAME@SIMS` have none."""
    everyone, trained = entrants.everyone(store), entrants.trained_by(store)
    names = {identity: entrant.name for entrant in everyone for identity in entrant.identities}
    by_run: dict[str | None, list[Entrant]] = {}
    for entrant in everyone:
        run = entrant.run_name or trained.get(entrant.name, (None, None))[0]
        if not entrant.is_variant and {run, entrant.generation, entrant.step, entrant.parent_identity} != {None}:
            by_run.setdefault(run, []).append(entrant)
    found = {}
    for run, members in by_run.items():
        previous = None
        for entrant in sorted(members, key=lambda each: order_of(each.generation, each.step)):
            parent = names.get(entrant.parent_identity or "") or trained.get(entrant.name, (None, None))[1]
            found[entrant.name] = Lineage(entrant, run, parent or previous)
            previous = entrant.name if run else None
    return found


def by_run(found: dict[str, Lineage]) -> dict[str | None, list[Lineage]]:
    runs: dict[str | None, list[Lineage]] = {}
    for lineage in found.values():
        runs.setdefault(lineage.run, []).append(lineage)
    return runs
