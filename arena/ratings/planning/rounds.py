"""Planning one round: how far it should narrow each interval, and the pairs that do so."""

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
"""An entrant's first round aims at ± this many Elo, which takes about ten pairs. Each later one halves its interval."""
_FIRST_PAIRS = 12
"""A round has at most this many pairs for each entrant in need, or else `_MAX_GROWTH` times the pairs so far."""
_MAX_GROWTH = 4
_TRIAL_PAIRS = 16
"""A lopsided pairing plays at most this many pairs in a round, or else twice as many as it has so far."""
_APPROACH, _LAST_STEP = 1.1, 1.25
"""An interval over `_LAST_STEP` times the error aims only at `_APPROACH` times it, as a long step may overshoot."""
_AIM, _LINK_AIM = 0.995, 0.8
"""The last step aims at this share of the error. A rough rating has more to spare, so that no newcomer upsets it."""
_MAX_OVERSHOOT = 0.97
"""A small round is filled up to the goal's `min_round`, but not to narrow an interval below this share of the error."""


def plan_round(goal: Goal, table: RatingTable | None) -> Round:
    """The next round, given the table of all the games that count, fitted with no anchor. None means no games yet."""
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
    if not (pairs := _by_pairing(belief.names, needs.useful, _with_caution(design.pairs, needs.useful, belief))):
        return _round_of(goal, measured, {}, {}, {name: needs.obstacle_to(name) for name in wide} | needs.obstacles)

    design.trust_belief()
    for stage in (4, 2, 1):  # By halves, as the rounds will go. One long step would need more pairs.
        design.narrow(needs.variances_at(stage * final, is_target))
    design.narrow(needs.variances_at(final, ~is_target), chains=True)
    return _round_of(goal, measured, pairs, _by_pairing(belief.names, needs.useful, design.pairs), needs.obstacles)


def _with_caution(pairs: Array, candidates: Candidates, belief: Belief) -> Array:
    """The pairs, with only a trial for each pairing that may yet prove hopeless."""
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
    """The pairs by name, ordered so that each entrant's pairings are close together."""
    first, second, pairs = candidates.first[pairs > 0], candidates.second[pairs > 0], pairs[pairs > 0]
    graph = sparse.csr_array((pairs, (first.astype(np.int32), second.astype(np.int32))), (len(names), len(names)))
    place = np.argsort(reverse_cuthill_mckee(graph))
    order = np.lexsort(np.sort([place[first], place[second]], 0))
    return {(names[first[k]], names[second[k]]): int(pairs[k]) for k in order}
