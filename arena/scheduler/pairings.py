"""Who meets whom in a plan."""

from itertools import combinations

from arena.execution.schedule import Pairing
from arena.execution.worker_pool import MAX_ENTRANTS
from records.db.tournaments import Plan

_BLOCK = MAX_ENTRANTS // 3
"""A worker then has room for the two blocks that are playing, and for the one that comes next."""


def pairings_of(plan: Plan) -> list[Pairing]:
    """The plan's pairings, in an order in which a worker needs only a few networks at a time.

    The entrants are cut into blocks, which meet one block against another. Within that, all take turns.
    """
    gauntlets = set(plan.gauntlets or plan.entrants)
    places = [
        (first, second)
        for first, second in combinations(range(len(plan.entrants)), 2)
        if plan.entrants[first] in gauntlets or plan.entrants[second] in gauntlets
    ]
    places.sort(key=lambda two: (two[0] // _BLOCK, two[1] // _BLOCK, sum(two) % _BLOCK))
    return [(plan.entrants[first], plan.entrants[second]) for first, second in places]
