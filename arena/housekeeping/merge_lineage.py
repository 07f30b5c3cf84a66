"""Telling which of another database's runs of registered checkpoints are ours. A shared name does not show that."""

from collections.abc import Iterable, Mapping

from arena.entrants.lineage.series import holds_the_other
from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant
from records.db.lineage import RunPosition, position_of
from records.naming import free_name


def name_runs(store: Store, source: Store, trained: Mapping[str, str]) -> dict[str, str]:
    """Return the name that each of the source's runs has here.

    Args:
        store: Our database.
        source: Theirs.
        trained: The names already chosen for their runs that `train` made.
    """
    everyone, theirs = entrants.everyone(store), entrants.everyone(source)
    known = {identity: entrant.identity for entrant in everyone for identity in entrant.identities}
    our_runs, their_runs = _placements(everyone, known), _placements(theirs, known)
    run_of = {entrant.identity: entrant.run_name for entrant in everyone}
    names = dict(trained)
    for run in (run for run in entrants.run_names(source) if run not in trained):
        placements = their_runs.get(run, {})
        same = [name for name, ours in our_runs.items() if holds_the_other(ours, placements)]
        if _went_on_in_both(our_runs.get(run, {}), placements):
            same.append(run)
        members = [known.get(entrant.identity, "") for entrant in theirs if entrant.run_name == run]
        if not placements and any(run_of.get(member) == run for member in members):  # It has no order, only members.
            same.append(run)
        taken = {*entrants.run_names(store), *names.values(), *set(entrants.run_names(source)) - {run}}
        names[run] = run if run in same else next(iter(same), None) or free_name(run, taken)
    return names


def _went_on_in_both(ours: Mapping[RunPosition, str], theirs: Mapping[RunPosition, str]) -> bool:
    """Whether two runs of one name agree wherever both have a network, and share more than their initial weights."""
    shared = ours.keys() & theirs.keys()
    return bool(shared) and all(ours[each] == theirs[each] for each in shared) and max(shared) > min(*ours, *theirs)


def _placements(members: Iterable[Entrant], known: Mapping[str, str]) -> dict[str, dict[RunPosition, str]]:
    """By run, who is at each position, under the identity that the entrant has here if it is known."""
    runs: dict[str, dict[RunPosition, str]] = {}
    for entrant in members:
        if entrant.run_name and (position := position_of(entrant)):
            identity = next((known[each] for each in entrant.identities if each in known), entrant.identity)
            runs.setdefault(entrant.run_name, {})[position] = identity
    return runs
