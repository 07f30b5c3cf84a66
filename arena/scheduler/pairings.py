"""Who meets whom in a plan."""

from itertools import combinations

from arena.execution.schedule import Pairing
from arena.execution.worker_pool import MAX_ENTRANTS
from records.tournaments import Plan


def pairings_of(plan: Plan) -> list[Pairing]:
    """In blocks, so that a worker needs only a few networks loaded at a time."""
    block = {name: place // (MAX_ENTRANTS // 2) for place, name in enumerate(plan.entrants)}
    gauntlets = set(plan.gauntlets or plan.entrants)
    pairings = (pairing for pairing in combinations(plan.entrants, 2) if not gauntlets.isdisjoint(pairing))
    return sorted(pairings, key=lambda pairing: (block[pairing[0]], block[pairing[1]]))
