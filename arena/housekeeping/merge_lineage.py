"""The part of `arena merge` that matches the training runs of registered checkpoints between two databases.

Runs are compared by the networks that they contain, because unrelated runs can have the same name.
"""

from collections.abc import Iterable, Mapping

from arena.entrants.lineage.series import holds_the_other
from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant, free_name
from records.db.lineage import RunPosition, position_of


def name_runs(store: Store, source: Store, trained: Mapping[str, str]) -> dict[str, str]:
    """Map the name of each training run in the source database to its name in the destination.

    Args:
        store: The destination database.
        source: The database that is being merged in.
        trained: The same mapping for the runs made by `train`, whose names are already chosen.
    """
    everyone, theirs = entrants.everyone(store), entrants.everyone(source)
    known = {identity: entrant.identity for entrant in everyone for identity in entrant.identities}
    our_runs, their_runs = _identities_by_position(everyone, known), _identities_by_position(theirs, known)
    run_of = {entrant.identity: entrant.run_name for entrant in everyone}
    names = dict(trained)
    for run in (run for run in entrants.run_names(source) if run not in trained):
        positions = their_runs.get(run, {})
        same = [name for name, ours in our_runs.items() if holds_the_other(ours, positions)]
        if _went_on_in_both(our_runs.get(run, {}), positions):
            same.append(run)
        members = [known.get(entrant.identity, "") for entrant in theirs if entrant.run_name == run]
        # A run without generations or steps matches a run of the same name that shares an entrant with it.
        if not positions and any(run_of.get(member) == run for member in members):
            same.append(run)
        taken = {*entrants.run_names(store), *names.values(), *set(entrants.run_names(source)) - {run}}
        names[run] = run if run in same else next(iter(same), None) or free_name(run, taken)
    return names


def _went_on_in_both(ours: Mapping[RunPosition, str], theirs: Mapping[RunPosition, str]) -> bool:
    """Return whether two training runs with the same name are one run, continued separately in each database.

    For example, one database has generations 0 to 5 and 7, and the other has 0 to 6. The runs must have the same
    network at every generation and step that both have, and must share more than their initial weights.
    """
    shared = ours.keys() & theirs.keys()
    return bool(shared) and all(ours[each] == theirs[each] for each in shared) and max(shared) > min(*ours, *theirs)


def _identities_by_position(members: Iterable[Entrant], known: Mapping[str, str]) -> dict[str, dict[RunPosition, str]]:
    """Return each entrant's identity (permanent ID), keyed by training run name and then by (generation, step).

    `known` maps identities and aliases to the identities that the destination database uses.
    """
    runs: dict[str, dict[RunPosition, str]] = {}
    for entrant in members:
        if entrant.run_name and (position := position_of(entrant)):
            identity = next((known[each] for each in entrant.identities if each in known), entrant.identity)
            runs.setdefault(entrant.run_name, {})[position] = identity
    return runs
