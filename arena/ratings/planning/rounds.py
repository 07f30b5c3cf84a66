"""Planning one round of games: choosing the margin that each entrant aims at, and the pairs that reach it.

A *margin* is the half-width of a 95% interval, in Elo. Each round roughly halves the margins that are too wide, using
the greedy design of `design.py`. See "Playing to a target" in docs/ratings.md.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from arena.ratings.fit.model import Array
from arena.ratings.planning.belief import Belief
from arena.ratings.planning.candidates import Candidates, candidates_for
from arena.ratings.planning.design import Design
from arena.ratings.planning.goal import Goal, Obstacle, Pairing, Round
from arena.ratings.planning.needs import Needs, measured_margins, too_wide
from arena.ratings.tables.table import RatingTable

_FIRST_MARGIN = 150.0
"""The margin in Elo that an entrant's first round aims at, which takes about ten pairs. Later rounds halve it."""
_FIRST_PAIRS = 12
"""A round is limited to this many pairs per entrant that needs games, or to `_MAX_GROWTH` times the pairs played so far
if that is more.
"""
_MAX_GROWTH = 4
_TRIAL_PAIRS = 16
"""In one round, a lopsided pairing plays at most this many pairs, or twice its pairs so far if that is more."""
_APPROACH, _LAST_STEP = 1.1, 1.25
"""A margin above `_LAST_STEP` times the target error aims no lower than `_APPROACH` times that error, because a long
step may overshoot and waste games.
"""
_AIM, _LINK_AIM = 0.995, 0.8
"""The fraction of the allowed error that the last round aims at: `_AIM` for a target, and `_LINK_AIM` for an entrant
that needs only a rough rating. The second leaves slack, so that a new entrant does not push it back over its limit.
"""
_MAX_OVERSHOOT = 0.97
"""Padding a small round to `Goal.min_round` pairs may narrow a margin only to this fraction of the target error."""


def plan_round(goal: Goal, table: RatingTable | None) -> Round:
    """Plan the next round of games towards a goal.

    Args:
        goal: The entrants to rate, the target error and the games that are allowed.
        table: The ratings from all the games that count, fitted with no anchor. None if there are no games yet.

    Returns:
        The pairs to play next, which are empty if the goal is reached or more games cannot help.
    """
    measured = measured_margins(goal, table)
    wide = too_wide(goal, measured)
    if not wide or len(goal.entrants) < 2:
        return _round_of(goal, measured, {}, {}, dict.fromkeys(wide, Obstacle.NO_OPPONENT))
    belief = Belief(goal, table)
    needs = Needs(goal, table, belief, candidates_for(goal, belief))
    is_target = np.isin(needs.names, list(goal.targets))
    final = needs.errors * np.where(is_target, _AIM, _LINK_AIM)
    halved = np.maximum(np.minimum(needs.margins / 2, _FIRST_MARGIN), _APPROACH * needs.errors)
    aims = np.where(is_target & (needs.margins > _LAST_STEP * needs.errors), halved, final)
    growth = _MAX_GROWTH * len(table.games.score) // 2 if table else 0
    target_limit, link_limit = (max(_FIRST_PAIRS * chosen.sum(), growth) for chosen in (is_target, ~is_target))

    design = Design(belief.covariance, needs.contrasts, needs.useful, goal.min_share)
    design.narrow(needs.variances_at(aims, is_target), target_limit)
    design.narrow(needs.variances_at(aims, ~is_target), design.pairs.sum() + link_limit, chains=True)
    design.narrow(needs.variances_at(_MAX_OVERSHOOT * needs.errors, is_target), goal.min_round)
    if not (pairs := _by_pairing(belief.names, needs.useful, _limit_lopsided(design.pairs, needs.useful, belief))):
        return _round_of(goal, measured, {}, {}, {name: needs.obstacle_to(name) for name in wide} | needs.obstacles)

    design.trust_belief()
    for stage in (4, 2, 1):  # Halve the margins in stages, as the real rounds will. One step would need more pairs.
        design.narrow(needs.variances_at(stage * final, is_target))
    design.narrow(needs.variances_at(final, ~is_target), chains=True)
    return _round_of(goal, measured, pairs, _by_pairing(belief.names, needs.useful, design.pairs), needs.obstacles)


def _limit_lopsided(pairs: Array, candidates: Candidates, belief: Belief) -> Array:
    """Cap the planned pairs of each lopsided pairing, since a short trial may show that it is hopeless.

    `pairs` and the result both have shape [candidates].
    """
    played = belief.games_between(candidates.first, candidates.second) // 2
    return np.where(candidates.are_lopsided, np.minimum(pairs, np.maximum(2 * played, _TRIAL_PAIRS)), pairs)


def _round_of(
    goal: Goal,
    measured: dict[str, float],
    pairs: dict[Pairing, int],
    forecast: dict[Pairing, int],
    obstacles: dict[str, Obstacle],
) -> Round:
    unreached = {name: obstacles[name] for name in goal.targets if name in obstacles}
    widest = max((measured.get(name, np.inf) for name in goal.targets if name not in unreached), default=np.inf)
    return Round(
        pairs=pairs,
        forecast=forecast,
        widest=widest if np.isfinite(widest) else None,
        unreached=unreached,
        unlinked={name: obstacle for name, obstacle in obstacles.items() if name not in unreached},
    )


def _by_pairing(names: list[str], candidates: Candidates, pairs: Array) -> dict[Pairing, int]:
    """Convert pair counts (shape [candidates]) to a dict keyed by the two names, leaving out the zeros.

    The reverse Cuthill-McKee ordering keeps each entrant's pairings close together.
    """
    first, second, pairs = candidates.first[pairs > 0], candidates.second[pairs > 0], pairs[pairs > 0]
    graph = sparse.csr_array((pairs, (first.astype(np.int32), second.astype(np.int32))), (len(names), len(names)))
    position = np.argsort(reverse_cuthill_mckee(graph))
    order = np.lexsort(np.sort([position[first], position[second]], 0))
    return {(names[first[k]], names[second[k]]): int(pairs[k]) for k in order}
