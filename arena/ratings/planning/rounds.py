"""Planning one round: how far it should narrow each interval, and the pairs that do so."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from arena.ratings.model import Array
from arena.ratings.planning.belief import Belief
from arena.ratings.planning.candidates import Candidates, candidates_for
from arena.ratings.planning.design import Design
from arena.ratings.planning.goal import Goal, Obstacle, Pairing, Round
from arena.ratings.planning.needs import Needs, allowed_errors, measured_margins
from arena.ratings.table import Table

_FIRST_MARGIN = 150.0
"""An entrant's first round aims at ± this many Elo, which takes about ten pairs. Each later one halves its interval."""
_FIRST_PAIRS = 12
"""A round has at most this many pairs for each entrant in need, or else `_MAX_GROWTH` times the pairs so far."""
_MAX_GROWTH = 4
_APPROACH, _LAST_STEP = 1.1, 1.25
"""An interval over `_LAST_STEP` times the error aims only at `_APPROACH` times it, as a long step may overshoot."""
_AIM, _LINK_AIM = 0.985, 0.8
"""The last step aims at this share of the error, so that noise in later fits seldom calls for another."""
_MAX_OVERSHOOT = 0.93
"""A small round is filled up to the goal's `min_round`, but not to narrow an interval below this share of the error."""


def plan_round(goal: Goal, table: Table | None) -> Round:
    """The next round, given the table of all the games that count, fitted with no anchor. None means no games yet."""
    measured = measured_margins(goal, table)
    if all(measured.get(name, np.inf) <= error for name, error in allowed_errors(goal).items()):
        return _round_of(goal, measured, {}, {}, {})
    if len(goal.entrants) < 2:
        wide = [name for name, error in allowed_errors(goal).items() if measured.get(name, np.inf) > error]
        return _round_of(goal, measured, {}, {}, dict.fromkeys(wide, Obstacle.NO_OPPONENT))
    belief = Belief(goal, table)
    needs = Needs(goal, table, belief, candidates_for(goal, belief))
    is_given_up = np.isin(needs.names, list(needs.obstacles))

    def variances_at(margins: Array) -> Array:
        return np.where(is_given_up, np.inf, needs.variances * (margins / needs.margins) ** 2)

    final = needs.errors * np.where(np.isin(needs.names, list(goal.targets)), _AIM, _LINK_AIM)
    halved = np.maximum(np.minimum(needs.margins / 2, _FIRST_MARGIN), _APPROACH * needs.errors)
    aims = np.where(needs.margins > _LAST_STEP * needs.errors, halved, final)
    pairs_so_far = len(table.games.score) // 2 if table else 0
    design = Design(belief.covariance, needs.contrasts, needs.useful, goal.min_share)
    max_pairs = max(_FIRST_PAIRS * len(needs.names), _MAX_GROWTH * pairs_so_far)
    is_target = np.isin(needs.names, list(goal.targets))
    design.narrow(variances_at(np.where(is_target, aims, np.inf)), max_pairs)
    design.narrow(variances_at(np.where(is_target, np.inf, aims)), design.pairs.sum() + max_pairs, chains=True)
    design.narrow(variances_at(np.minimum(final, _MAX_OVERSHOOT * needs.errors)), goal.min_round)
    pairs = _by_pairing(belief.names, needs.useful, design.pairs)
    if not pairs:
        return _round_of(goal, measured, {}, {}, {name: needs.obstacle_to(name) for name in needs.names} | needs.obstacles)
    design.narrow(variances_at(final), learning=True)
    return _round_of(goal, measured, pairs, _by_pairing(belief.names, needs.useful, design.pairs), needs.obstacles)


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
