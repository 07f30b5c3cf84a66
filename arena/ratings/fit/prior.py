"""The Gaussian prior on the ratings, and the choice of its width where the user gives none."""

import numpy as np

from arena.ratings.fit.model import ELO, Array, RatingModel

USUAL_SD = 1000.0
MAX_SD = 64_000.0
NO_PRIOR = 1e5
"""An sd so wide that it moves no rating that the games determine, and keeps the others finite."""
ADVANTAGE_SHARE = 0.2
"""The prior's sd for Doctor's advantage, as a share of the entrants'. Were it as wide, winning every game on one side
of a match would inflate both the advantage and the rating."""
MAX_USUAL_SHIFT = 25.0
"""The usual sd is kept if it moves the ratings by at most this many Elo (root mean square)."""
MAX_SHRINKAGE = 0.005
"""Otherwise the sd is doubled until it moves them by at most this share of their spread."""


def choose_prior(model: RatingModel, sd: float | None) -> tuple[float, Array]:
    """The entrants' sd in Elo, and the precision of each parameter. An `sd` of None adapts, and 0 means no prior."""
    if sd is None:
        sd = _adaptive_sd(model)
        return sd, _precision(model, sd)
    if sd == 0:
        return sd, _precision(model, NO_PRIOR, NO_PRIOR)
    return sd, _precision(model, sd, sd * ADVANTAGE_SHARE)


def _precision(model: RatingModel, sd: float, advantage_sd: float = USUAL_SD * ADVANTAGE_SHARE) -> Array:
    sds = np.where(np.arange(model.parameters) < model.games.players, sd, advantage_sd)
    precision: Array = (ELO / sds.clip(1e-3, NO_PRIOR)) ** 2
    return precision


def _adaptive_sd(model: RatingModel) -> float:
    """Widen the prior while it shrinks the field.

    The test is the shrinkage and not the spread alone, because the same prior shrinks a long chain of generations
    far more than a round-robin of the same spread.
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
    """Doctor's points by pairing, with each N–0 between two subgroups scored as (N + 1) / (N + 2).

    A sweep alone fits best at an infinite gap, so it would widen the prior without end.
    """
    first, second = np.sort([model.subgroup[model.doctor], model.subgroup[model.plague]], 0)
    sweep = np.unique(first * model.games.players + second, return_inverse=True)[1]
    total = np.bincount(sweep, model.played)[sweep]
    return np.where(first == second, model.scored, (model.scored * total + model.played) / (total + 2))
