"""Planning one round of rating games: how precise each rating should become, and which games achieve that.

A *margin* is the half-width of a 95% interval, in Elo. Each round narrows the margins that are too wide by a constant
factor, using the greedy design of `design.py`, and allowing for the games that are still being played. See
"Playing to a target" in docs/ratings.md.
"""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from arena.ratings.fit.model import Array
from arena.ratings.planning.belief import Belief
from arena.ratings.planning.candidates import Candidates, candidates_among, candidates_for
from arena.ratings.planning.design import Design
from arena.ratings.planning.goal import Goal, Obstacle, Pairing, Round
from arena.ratings.planning.needs import Needs, measured_margins, too_wide
from arena.ratings.tables.table import RatingTable

_FIRST_MARGIN = 150.0
"""The margin of error in Elo that an entrant's first round of games aims at. It takes about ten game pairs."""
_FIRST_PAIRS = 12
"""The most game pairs that an early round of games may have for each entrant that needs games.

Later rounds may be larger: up to `_MAX_GROWTH` times the game pairs played so far.
"""
_MAX_GROWTH = 4
_TRIAL_PAIRS = 16
"""The most game pairs that two entrants with a very wide Elo gap play in one round.

Once they have played more than half this number, the limit is twice their game pairs so far.
"""
_CAUTION, _MAX_CAUTION, _LAST_STEP = 0.35, 1.2, 1.06
"""Constants that keep a round of games from aiming straight at the target error, which would often waste games.

A margin of error that is measured early is noisy, so a round leaves the fraction `_CAUTION` of the excess to later
rounds. For example, with a target of ±50 Elo and a margin of ±66, it aims no lower than ±54. This lower limit is at
most `_MAX_CAUTION` times the target, and is dropped once the margin is within `_LAST_STEP` times the target.
"""
_AIM, _LINK_AIM = 0.995, 0.8
"""The fractions of the allowed margin of error that the last round of games aims at.

`_AIM` applies to the entrants that the user asked to rate. `_LINK_AIM` applies to those that need only a rough rating,
such as `random`. It leaves slack, so that adding an entrant does not push their margins back over the limit.
"""
_MAX_OVERSHOOT = 0.985
"""The smallest margin of error, as a fraction of the target, that extra games in a last round may aim at.

Such games are added to fill the round to `Goal.min_round` pairs.
"""
_CLUSTER_ROUND, _CLUSTER_AIM = 2000, 0.95
"""The round size, in game pairs, that indicates a large cluster, and the fraction of the target error to aim at there.

Small last rounds would leave hundreds of threads idle. So on such a cluster, one round may take a margin of error from
twice the target straight to `_CLUSTER_AIM` times the target. That costs about a tenth more games.
"""
_BLIND_MARGIN = 1.8
"""The smallest margin of error, as a multiple of the target, that extra games for an unrated entrant may aim at.

Such games only fill a small round, and while the entrant's strength is unknown its opponents may be badly chosen.
"""


def plan_round(goal: Goal, table: RatingTable | None, pending: Mapping[Pairing, int] | None = None) -> Round:
    """Plan the next round of games towards a goal.

    Args:
        goal: The entrants to rate, the target error and the games that are allowed.
        table: The ratings from all the games that count, fitted with no anchor. None if there are no games yet.
        pending: The number of pairs of each pairing that are being played, and so are not in `table` yet.

    Returns:
        The pairs to play next. If there are none while nothing is pending, then the goal is reached or more games
        cannot help.
    """
    measured = measured_margins(goal, table)
    wide = too_wide(goal, measured)
    if not wide or len(goal.entrants) < 2:
        return _round_of(goal, measured, {}, {}, dict.fromkeys(wide, Obstacle.NO_OPPONENT))
    belief = Belief(goal, table)
    needs = Needs(goal, table, belief, candidates_for(goal, belief))
    is_target = np.isin(needs.names, list(goal.targets))
    final = needs.errors * np.where(is_target, _AIM, _LINK_AIM)
    design = Design(belief.covariance, needs.contrasts, needs.useful, goal.min_share)
    pending = {pairing: pairs for pairing, pairs in (pending or {}).items() if belief.number.keys() >= {*pairing}}
    if pending:
        design.expect(candidates_among(pending, belief), np.array(list(pending.values())))
    aims, padded_aims = _aims(needs, design.variances, goal.step)
    if goal.min_round >= _CLUSTER_ROUND:
        padded_aims = np.where(needs.margins <= 2 * needs.errors, _CLUSTER_AIM * needs.errors, padded_aims)
    growth = _MAX_GROWTH * len(table.games.score) // 2 if table else 0
    target_limit, link_limit = (max(_FIRST_PAIRS * chosen.sum(), growth) for chosen in (is_target, ~is_target))

    # An entrant that has only swept, or been swept, may be out of reach. Its pending games should show that first.
    in_play = {name for pairing in pending for name in pairing}
    is_on_trial = [
        name in in_play and name not in measured and belief.games[belief.number[name]] for name in needs.names
    ]
    is_due = is_target & ~np.array(is_on_trial, bool)
    design.narrow(needs.variances_at(aims, is_due), target_limit)
    # A chain of built-ins is costly and depends on where the targets are, so each batch of it is awaited.
    if not any(is_on_trial) and in_play.isdisjoint(np.array(needs.names)[~is_target]):
        design.narrow(needs.variances_at(final, ~is_target), design.pairs.sum() + link_limit, chains=True)
    if design.pairs.any() or not pending:
        design.narrow(needs.variances_at(padded_aims, is_due), goal.min_round)
    pairs = _by_pairing(belief.names, needs.useful, _limit_lopsided(design.pairs, needs.useful, belief, pending))
    if not pairs and not pending:
        return _round_of(goal, measured, {}, {}, {name: needs.obstacle_to(name) for name in wide} | needs.obstacles)

    design.trust_belief()
    for stage in (4, 2, 1):  # Narrow the margins in stages, as the real rounds will. One step needs more pairs.
        design.narrow(needs.variances_at(stage * final, is_target))
    design.narrow(needs.variances_at(final, ~is_target), chains=True)
    return _round_of(goal, measured, pairs, _by_pairing(belief.names, needs.useful, design.pairs), needs.obstacles)


def _aims(needs: Needs, expected_variances: Array, step: float) -> tuple[Array, Array]:
    """Choose the margin of error that this round of games aims at for each entrant.

    Args:
        needs: The n entrants whose margins are too wide.
        expected_variances: Shape [n]. Their variances once the pending games are played, in squared log-odds.
        step: The factor by which to narrow the expected margins.

    Returns:
        Two arrays of shape [n], in Elo. The first holds the margins to reach. The second holds narrower margins to aim
        at if the round has too few games, and is padded with extra ones up to `Goal.min_round` pairs.
    """
    excess = needs.margins / needs.errors
    is_last = excess <= _LAST_STEP
    floor = needs.errors * np.where(is_last, _AIM, np.minimum(1 + _CAUTION * (excess - 1), _MAX_CAUTION))
    expected = needs.margins * np.sqrt(np.maximum(expected_variances, 0) / needs.variances)
    aims = np.maximum(np.minimum(expected / step, _FIRST_MARGIN), floor)
    padded = np.maximum(np.minimum(needs.margins / 4, _BLIND_MARGIN * needs.errors), floor)
    return aims, np.where(is_last, _MAX_OVERSHOOT * needs.errors, padded)


def _limit_lopsided(pairs: Array, candidates: Candidates, belief: Belief, pending: Mapping[Pairing, int]) -> Array:
    """Cap the planned games of each pairing with a very wide Elo gap, since a short trial may show it to be useless.

    `pairs` and the result both have shape [candidates].
    """
    allowed = np.maximum(belief.games_between(candidates.first, candidates.second), _TRIAL_PAIRS)
    for k in np.flatnonzero(candidates.are_lopsided & (pairs > 0)):
        pairing = belief.names[candidates.first[k]], belief.names[candidates.second[k]]
        allowed[k] -= pending.get(pairing, 0) + pending.get(pairing[::-1], 0)
    return np.where(candidates.are_lopsided, np.minimum(pairs, np.maximum(allowed, 0)), pairs)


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
