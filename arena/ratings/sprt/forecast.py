"""Rough forecasts of how many more pairs a match needs for a verdict, if it goes on as it has so far."""

import math

from scipy import special

from arena.ratings.fit.estimates import Rating
from arena.ratings.sprt.pentanomial import NORMALIZED_ELO, expected_score, mean_and_sd
from arena.ratings.sprt.sequential import SequentialTest, Verdict, thresholds
from records.db.tournaments import SprtBounds

MAX_PAIRS = 1_000_000
"""A forecast above this is not given."""
_USUAL_PAIR_SD = 0.33
"""The sd of a pair's score, from 0 to 1, between near equals. Two independent games would give 0.35."""


def pairs_to_verdict(test: SequentialTest, rating: Rating | None = None) -> int | None:
    """About how many more pairs a verdict needs: 0 if there is one, and None if the pairs so far give no estimate.

    A test with bounds is forecast from its log-likelihood ratio. A match of fixed length is forecast from `rating`,
    the difference between its entrants. Neither is forecast if its starting positions keep coming back.
    """
    if test.bounds is not None:
        if test.verdict is not Verdict.UNDECIDED:
            return 0
        more = _until_threshold(test, test.bounds)
    elif rating is None:
        return None
    elif rating.low > 0 or rating.high < 0:
        return 0
    else:
        more = _until_clear_of_zero(sum(test.counts), rating)
    return max(1, math.ceil(more)) if more <= MAX_PAIRS and not test.lacks_starts else None


def usual_pairs(bounds: SprtBounds) -> int:
    """About how many pairs a new test takes where the truth lies between its bounds. It is quicker otherwise."""
    lower, upper = thresholds(bounds)
    return math.ceil(min(-lower * upper / max(_variance_per_pair(bounds, _USUAL_PAIR_SD), 1e-12), MAX_PAIRS))


def _variance_per_pair(bounds: SprtBounds, sd: float) -> float:
    """The variance that one pair adds to the log-likelihood ratio, given the sd of a pair's score."""
    if bounds.normalized:
        return float(((bounds.elo1 - bounds.elo0) / NORMALIZED_ELO) ** 2)
    return float(((expected_score(bounds.elo1) - expected_score(bounds.elo0)) / sd) ** 2)


def _until_threshold(test: SequentialTest, bounds: SprtBounds) -> float:
    """The mean time that a Brownian motion with the ratio's drift and variance takes to reach either threshold."""
    pairs = sum(test.counts)
    if pairs < 2:
        return math.inf
    lower, upper = thresholds(bounds)
    drift, ahead, behind = test.ratio / pairs, upper - test.ratio, test.ratio - lower
    if drift < 0:
        drift, ahead, behind = -drift, behind, ahead
    sd = mean_and_sd(test.counts)[1]
    if sd == 0:
        return ahead / drift if drift else math.inf
    if (variance := _variance_per_pair(bounds, sd)) == 0:
        return math.inf
    rate = 2 * drift / variance
    if rate < 1e-6:
        return ahead * behind / variance
    ends_ahead = math.expm1(-rate * behind) / math.expm1(-rate * (ahead + behind))
    return (ends_ahead * ahead - (1 - ends_ahead) * behind) / drift


def _until_clear_of_zero(pairs: int, rating: Rating) -> float:
    """An interval narrows with the square root of the pairs. A sweep's bound does not, so it gives no estimate."""
    if rating.bound is not None or pairs < 2 or abs(rating.elo) < 1e-3:
        return math.inf
    # With few pairs, part of the margin is a t quantile that more pairs will bring down to the normal one.
    margin = rating.margin * float(special.ndtri(0.975) / special.stdtrit(max(pairs - 1, 2), 0.975))
    return pairs * ((margin / rating.elo) ** 2 - 1)
