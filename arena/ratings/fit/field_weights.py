"""The reference of a table's intervals: a weighted mean of the entrants that are well known against each other."""

import numpy as np

from arena.ratings.fit.joint import Fit
from arena.ratings.fit.model import Array

ESTABLISHED_GAMES = 100
"""With this many games, an entrant counts fully in the choice of the field's centre."""
FULL_WEIGHT = 1.5
"""An entrant has full weight while its variance from the centre is at most this many times the median one."""
BUILT_IN_VOTE = 0.01
"""The share of their vote that built-ins keep beside other entrants. A ladder of them down to `random` is known only
roughly, and must not outvote one or two networks."""


def field_weights(fit: Fit, candidates: Array, built_ins: Array) -> Array | None:
    """Weights by player that sum to one, over the main subgroup of `candidates`. None if no two share a subgroup.

    The centre is the entrant whose differences from the rest are best known. An entrant's weight falls if it has
    few games, and with the square of the variance of its difference from the centre, so poorly known ones hardly count.
    `built_ins` are the numbers of the players that are built in.
    """
    model, n = fit.model, fit.model.games.players
    games = np.bincount(model.doctor, model.played, n) + np.bincount(model.plague, model.played, n)
    standing = np.minimum(games / ESTABLISHED_GAMES, 1) ** 2
    votes = standing.copy()
    if _only_link_the_field(built_ins, candidates, games):
        votes[built_ins] *= BUILT_IN_VOTE
    sizes = np.bincount(model.subgroup[candidates], minlength=n)
    eligible = candidates[sizes[model.subgroup[candidates]] >= 2]
    if not len(eligible):
        return None
    support = np.bincount(model.subgroup[eligible], votes[eligible])[model.subgroup[eligible]]
    members = eligible[model.subgroup[eligible] == model.subgroup[eligible[support.argmax()]]]
    errors = _errors_of_differences(fit.covariance, members)
    centre = (errors @ votes[members]).argmin()
    # The centre counts in the median as if it were its own nearest neighbour.
    distances = np.maximum(errors[centre], np.delete(errors[centre], centre).min()) ** 2
    limit = max(FULL_WEIGHT * _weighted_median(distances, votes[members]), 1e-100)
    weights = np.zeros(n)
    weights[members] = np.minimum(standing[members] / standing[members[centre]], 1)
    weights[members] /= np.maximum(distances / limit, 1) ** 2
    return weights / float(weights.sum())


def _only_link_the_field(built_ins: Array, candidates: Array, games: Array) -> bool:
    """Whether some other entrant is established, and has at least half the games of every built-in."""
    most = games[np.setdiff1d(candidates, built_ins)].max(initial=0)
    return bool(most >= max(ESTABLISHED_GAMES, games[np.intersect1d(candidates, built_ins)].max(initial=0) / 2))


def _errors_of_differences(covariance: Array, members: Array) -> Array:
    """The standard error of each member's difference from each other. It works in place, as the matrix is large."""
    errors: Array = covariance[np.ix_(members, members)]
    own = errors.diagonal().copy()
    errors *= -2
    errors += own
    errors += own[:, None]
    np.sqrt(errors.clip(0, out=errors), out=errors)
    return errors


def _weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    return float(values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]])
