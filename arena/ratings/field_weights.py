"""The reference of a table's intervals: a weighted mean of the entrants that are well known against each other."""

import numpy as np

from arena.ratings.fit import Fit
from arena.ratings.model import Array

ESTABLISHED_GAMES = 100
"""With this many games, an entrant counts fully in the choice of the field's centre."""
FULL_WEIGHT = 1.5
"""An entrant has full weight while its variance from the centre is at most this many times the median one."""


def field_weights(fit: Fit, candidates: Array) -> Array | None:
    """Weights by player that sum to one, over the main subgroup of `candidates`. None if no two share a subgroup.

    The centre is the entrant whose differences from the rest are best known. An entrant's weight falls if it has
    few games, and with the square of the variance of its difference from the centre, so poorly known ones hardly count.
    """
    model, n = fit.model, fit.model.games.players
    games = np.bincount(model.doctor, model.played, n) + np.bincount(model.plague, model.played, n)
    votes = np.minimum(games / ESTABLISHED_GAMES, 1) ** 2
    sizes = np.bincount(model.subgroup[candidates], minlength=n)
    eligible = candidates[sizes[model.subgroup[candidates]] >= 2]
    if not len(eligible):
        return None
    support = np.bincount(model.subgroup[eligible], votes[eligible])[model.subgroup[eligible]]
    members = eligible[model.subgroup[eligible] == model.subgroup[eligible[support.argmax()]]]
    covariance = fit.covariance[np.ix_(members, members)]
    variances = np.maximum(covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance, 0)
    centre = (np.sqrt(variances) @ votes[members]).argmin()
    # The centre counts in the median as if it were its own nearest neighbour.
    distances = np.maximum(variances[centre], np.delete(variances[centre], centre).min())
    limit = max(FULL_WEIGHT * _weighted_median(distances, votes[members]), 1e-100)
    weights = np.zeros(n)
    weights[members] = np.minimum(votes[members] / votes[members[centre]], 1) / np.maximum(distances / limit, 1) ** 2
    return weights / float(weights.sum())


def _weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    return float(values[order[np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]])
