"""The baseline of the Elo table's confidence intervals: a weighted mean of the precisely rated entrants.

An entrant's interval is the interval of its difference from this baseline. The weights are a heuristic, which
docs/ratings.md motivates. The *centre* is the entrant whose differences from the others have the smallest weighted sum
of standard errors. Before normalization, entrant i has the weight

    w_i = min(e_i / e_centre, 1) / max(v_i / (FULL_WEIGHT × median v), 1)²

    e_i   its experience, min(games / ESTABLISHED_GAMES, 1)²
    v_i   the variance of its difference from the centre

The sum that picks the centre and the median are both weighted by each entrant's *vote*, which is normally e_i.
"""

import numpy as np

from arena.ratings.fit.joint import Fit
from arena.ratings.fit.model import Array

ESTABLISHED_GAMES = 100
"""The number of games from which an entrant counts as established.

Confidence intervals are measured against a weighted mean of the entrants, and one with fewer games has less say in it.
"""
FULL_WEIGHT = 1.5
"""The largest variance, as a multiple of the median, at which an entrant keeps its full weight in the baseline.

The baseline is the weighted mean rating that confidence intervals are measured against. The variance is that of the
entrant's Elo difference from the most precisely rated entrant.
"""
BUILT_IN_VOTE = 0.01
"""The factor that reduces a built-in player's say in which entrants confidence intervals are measured against.

It applies once another entrant has enough games. The built-ins that link the networks to `random` are only roughly
rated, and must not outvote one or two networks.
"""


def baseline_weights(fit: Fit, candidates: Array, built_ins: Array) -> Array | None:
    """Compute each player's weight in the baseline that confidence intervals are measured against.

    Only one subgroup (players that have all scored against each other, directly or through others) gets any weight.
    It is the one whose members in `candidates` have the largest total vote, where a player's vote grows with its number
    of games. A player's weight falls if it has few games. It also falls with the square of the variance of its
    difference from the centre, the member whose differences from the others are best known. So players with imprecise
    ratings hardly count. The module's docstring has the formulas.

    Args:
        fit: The joint fit.
        candidates: Shape [k], int. The indices of the players that may be in the baseline.
        built_ins: Shape [b], int. The indices of the built-in players.

    Returns:
        Shape [players]. Weights that sum to 1, or None if no two candidates share a subgroup.
    """
    model, n = fit.model, fit.model.games.players
    games = np.bincount(model.doctor, model.played, n) + np.bincount(model.plague, model.played, n)
    experience = np.minimum(games / ESTABLISHED_GAMES, 1) ** 2
    votes = experience.copy()
    if _built_ins_are_only_links(built_ins, candidates, games):
        votes[built_ins] *= BUILT_IN_VOTE
    sizes = np.bincount(model.subgroup[candidates], minlength=n)
    eligible = candidates[sizes[model.subgroup[candidates]] >= 2]
    if not len(eligible):
        return None
    support = np.bincount(model.subgroup[eligible], votes[eligible])[model.subgroup[eligible]]
    members = eligible[model.subgroup[eligible] == model.subgroup[eligible[support.argmax()]]]
    errors = _errors_of_differences(fit.covariance, members)
    centre = (errors @ votes[members]).argmin()
    # The centre's error from itself is zero, so it enters the median with its nearest neighbour's error instead.
    distances = np.maximum(errors[centre], np.delete(errors[centre], centre).min()) ** 2
    limit = max(FULL_WEIGHT * _weighted_median(distances, votes[members]), 1e-100)
    weights = np.zeros(n)
    weights[members] = np.minimum(experience[members] / experience[members[centre]], 1)
    weights[members] /= np.maximum(distances / limit, 1) ** 2
    return weights / float(weights.sum())


def _built_ins_are_only_links(built_ins: Array, candidates: Array, games: Array) -> bool:
    """Return whether the built-ins serve only to link the other candidates to `random`.

    This is assumed if some other candidate has at least `ESTABLISHED_GAMES` games, and at least half as many as any
    built-in candidate.

    Args:
        built_ins: Shape [b], int. The indices of the built-in players.
        candidates: Shape [k], int. The indices of the players that may be in the baseline.
        games: Shape [players]. Each player's number of games.
    """
    most = games[np.setdiff1d(candidates, built_ins)].max(initial=0)
    return bool(most >= max(ESTABLISHED_GAMES, games[np.intersect1d(candidates, built_ins)].max(initial=0) / 2))


def _errors_of_differences(covariance: Array, members: Array) -> Array:
    """Compute the standard error of the difference between every two members.

    The arithmetic is done in place on one copy, because the matrix is large.

    Args:
        covariance: Shape [parameters, parameters], in squared log-odds. It is not modified.
        members: Shape [m], int. The indices of the players to compare.

    Returns:
        Shape [m, m], in log-odds.
    """
    errors: Array = covariance[np.ix_(members, members)]
    own = errors.diagonal().copy()
    errors *= -2
    errors += own
    errors += own[:, None]
    np.sqrt(errors.clip(0, out=errors), out=errors)
    return errors


def _weighted_median(values: Array, weights: Array) -> float:
    """Return the weighted median of `values`. Both arrays have shape [n]."""
    order = np.argsort(values)
    return float(values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]])
