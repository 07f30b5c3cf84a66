"""Gates: the matches that decide whether a candidate checkpoint replaces its run's champion.

The *champion* is the checkpoint of a training run that last passed a gate, and that a candidate must beat.
"""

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
    """A candidate checkpoint's match against the checkpoint that was then the champion, with the verdict."""

    candidate: str
    champion: str
    verdict: Verdict


def stored_gates(store: Store, lineages: Mapping[str, Lineage]) -> list[Gate]:
    """Return the stored gates (matches for promotion to champion) of some checkpoints, oldest first.

    Every sequential test with a checkpoint as its first entrant is a gate. A match of fixed length is a gate only if
    the checkpoint has no sequential test, the opponent is its parent, and its run shows signs of gating by having
    trained two checkpoints from one parent.

    Args:
        store: The database.
        lineages: The checkpoints, keyed by name.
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
    """Replay a training run's gates (promotion matches) in order, to find its champion, the last one promoted.

    Once there is a champion, a match counts only if the opponent is that champion, or is a checkpoint of the run that
    has never been champion (the user is assumed to have promoted it by hand). For example, after gen2 has replaced
    gen1, a match of gen3 against gen1 is ignored. A checkpoint's matches as a candidate are also ignored once it has
    been promoted.

    Args:
        gates: The gates of all runs, oldest first.
        members: The names of the run's checkpoints.

    Returns:
        The last gate of each candidate, keyed by name, and the present champion, which is None if the run has no gate.
    """
    own: dict[str, Gate] = {}
    champions: list[str] = []
    for gate in gates:
        if gate.candidate not in members or gate.candidate in champions:
            continue
        # An opponent from this run that was never champion was promoted by the user without a gate, so its match
        # counts. A match against a former champion does not make that checkpoint the champion again.
        is_newly_promoted = gate.champion in members and gate.champion not in champions
        if champions and gate.champion != champions[-1] and not is_newly_promoted:
            continue
        own[gate.candidate] = gate
        champions += [gate.champion, gate.candidate] if gate.verdict is Verdict.BETTER else [gate.champion]
    return own, champions[-1] if champions else None
