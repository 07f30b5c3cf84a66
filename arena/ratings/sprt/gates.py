"""Gates: the matches by which a candidate checkpoint replaces a champion, or is rejected."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from arena.ratings.sprt.sequential import Verdict
from arena.ratings.sprt.verdicts import MatchEvidence
from records.db import games, tournaments
from records.db.database import Store
from records.db.lineage import Lineage


@dataclass(frozen=True, slots=True)
class Gate:
    """A candidate's match against the champion of its time."""

    candidate: str
    champion: str
    verdict: Verdict


def stored_gates(store: Store, lineages: Mapping[str, Lineage]) -> list[Gate]:
    """Return the gates of these checkpoints, oldest first.

    A sequential test of a checkpoint is a gate. A match of fixed length is one only if it is against the checkpoint's
    parent, in a run that shows gating by having trained two checkpoints from one parent.
    """
    children = Counter((each.run, each.parent) for each in lineages.values() if each.run and each.parent)
    branching = {run for (run, _), count in children.items() if count > 1}
    matches = [
        (match, match.plan.entrants)
        for match in tournaments.every_tournament(store)
        if match.format == "match" and match.plan and match.plan.entrants[0] in lineages
    ]
    tested = {names[0] for match, names in matches if match.sprt}
    gates = []
    for match, (candidate, champion) in matches:
        lineage = lineages[candidate]
        is_gate = match.sprt or (candidate not in tested and lineage.run in branching and lineage.parent == champion)
        if is_gate and games.seating_counts(store, match.name):
            evidence = MatchEvidence.read(store, match, candidate, champion)
            if evidence.counted:
                gates.append(Gate(candidate, champion, evidence.verdict))
    return gates


def follow_gates(gates: Sequence[Gate], members: Collection[str]) -> tuple[dict[str, Gate], str | None]:
    """Follow one run's gates in the order in which they were played.

    A test against an entrant that is neither in the run nor its champion is a side question, and so is one that a
    checkpoint plays after it has been promoted. Neither changes the champion.

    Args:
        gates: The gates of all runs, oldest first.
        members: The names of the run's checkpoints.

    Returns:
        The last gate of each candidate, and the present champion, or None if the run has no gate.
    """
    own: dict[str, Gate] = {}
    champions: list[str] = []
    for gate in gates:
        if gate.candidate not in members or gate.candidate in champions:
            continue
        # The user may have promoted a checkpoint without a gate. A former champion, though, has not come back.
        is_newly_promoted = gate.champion in members and gate.champion not in champions
        if champions and gate.champion != champions[-1] and not is_newly_promoted:
            continue
        own[gate.candidate] = gate
        champions += [gate.champion, gate.candidate] if gate.verdict is Verdict.BETTER else [gate.champion]
    return own, champions[-1] if champions else None
