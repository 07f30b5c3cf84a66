"""The pairings (which entrant meets which) of a round-robin or a gauntlet, in their order of play.

A gauntlet plays only the pairings that include certain entrants.
"""

from itertools import combinations

from arena.execution.schedule import Pairing
from records.db.tournaments import Plan

_BLOCK = 8
"""The number of entrants in a block, a set whose pairings are played together.

Even a worker with little memory can keep three blocks loaded: the two that are playing, and the next.
"""


def pairings_of(plan: Plan) -> list[Pairing]:
    """Return a plan's pairings, ordered so that a worker needs only a few networks at a time.

    The entrants are divided into blocks. All pairings between two blocks come before those of the next two blocks.
    """
    gauntlets = set(plan.gauntlets or plan.entrants)
    indices = [
        (first, second)
        for first, second in combinations(range(len(plan.entrants)), 2)
        if plan.entrants[first] in gauntlets or plan.entrants[second] in gauntlets
    ]
    indices.sort(key=lambda two: (two[0] // _BLOCK, two[1] // _BLOCK, sum(two) % _BLOCK))
    return [(plan.entrants[first], plan.entrants[second]) for first, second in indices]
