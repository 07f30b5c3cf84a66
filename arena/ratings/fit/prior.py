"""The Gaussian prior on the ratings, and the adaptive choice of its standard deviation (sd).

The prior keeps a rating finite when a player wins or loses every game. Each sd is in Elo, and a *precision* is an
inverse variance on the log-odds scale. "The prior" in docs/ratings.md gives the rule.
"""

import numpy as np

from arena.ratings.fit.model import ELO, Array, RatingModel

USUAL_SD = 1000.0
MAX_SD = 64_000.0
NO_PRIOR = 1e5
"""The standard deviation, in Elo, that stands for "no prior". It is too wide to move any rating that the games
determine, but keeps the other ratings finite.
"""
ADVANTAGE_SHARE = 0.2
"""The prior sd of Doctor's advantage, as a fraction of the prior sd of a rating. If the two were equal, winning every
game on one side of a match would inflate both the advantage and the rating.
"""
MAX_USUAL_SHIFT = 25.0
"""The most that the default prior (`USUAL_SD`) may shift the ratings before a wider prior is used.

It is a root mean square, in Elo.
"""
MAX_SHRINKAGE = 0.005
"""The most that a widened prior may shift the ratings, as a fraction of their standard deviation.

The prior's own standard deviation is doubled until the shift is this small.
"""


def choose_prior(model: RatingModel, sd: float | None) -> tuple[float, Array]:
    """Choose the Gaussian prior for a fit.

    Args:
        model: The games to fit.
        sd: The ratings' prior standard deviation in Elo. None adapts it to the games, and 0 means no prior.

    Returns:
        The standard deviation that was chosen, and each parameter's precision (shape [parameters], log-odds scale).
    """
    if sd is None:
        sd = _adaptive_sd(model)
        return sd, _precision(model, sd)
    if sd == 0:
        return sd, _precision(model, NO_PRIOR, NO_PRIOR)
    return sd, _precision(model, sd, sd * ADVANTAGE_SHARE)


def _precision(model: RatingModel, sd: float, advantage_sd: float = USUAL_SD * ADVANTAGE_SHARE) -> Array:
    """Convert the prior sds of the ratings and the advantages, in Elo, to precisions of shape [parameters]."""
    sds = np.where(np.arange(model.parameters) < model.games.players, sd, advantage_sd)
    precision: Array = (ELO / sds.clip(1e-3, NO_PRIOR)) ** 2
    return precision


def _adaptive_sd(model: RatingModel) -> float:
    """Return the prior's standard deviation in Elo, doubling it for as long as it shrinks the ratings too much.

    The criterion is the shrinkage and not just the spread of the ratings, because the same prior shrinks a long chain
    of generations far more than a round-robin with the same spread.
    """
    scored = _without_sweeps(model)
    unshrunk = model.maximise(scored, _precision(model, NO_PRIOR))

    def spread(strengths: Array) -> float:
        return float(np.std(strengths[: model.games.players])) * ELO

    sd, allowed = USUAL_SD, MAX_USUAL_SHIFT
    while sd < MAX_SD and spread(model.maximise(scored, _precision(model, sd), unshrunk) - unshrunk) > allowed:
        sd, allowed = 2 * sd, MAX_SHRINKAGE * spread(unshrunk)
    return sd


def _without_sweeps(model: RatingModel) -> Array:
    """Return Doctor's points, of shape [pairings], with each N–0 between two subgroups scored as (N + 1) / (N + 2).

    A subgroup is a set of players that have all scored against each other, directly or through others. The
    maximum-likelihood gap of an N–0 sweep is infinite, so an unsmoothed sweep would widen the prior without end.
    """
    first, second = np.sort([model.subgroup[model.doctor], model.subgroup[model.plague]], 0)
    sweep = np.unique(first * model.games.players + second, return_inverse=True)[1]
    total = np.bincount(sweep, model.played)[sweep]
    return np.where(first == second, model.scored, (model.scored * total + model.played) / (total + 2))
