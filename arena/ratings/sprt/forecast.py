"""Rough forecasts of how many more pairs of games a match needs for a verdict, if its results so far continue.

For a sequential probability ratio test (SPRT), the log-likelihood ratio is modelled as a Brownian motion with drift,
and the forecast is its mean time to reach either threshold. For a match of fixed length, the forecast is when the
confidence interval would exclude zero. See "The sequential test" in docs/ratings.md.
"""

import math

from scipy import special

from arena.ratings.fit.estimates import Rating
from arena.ratings.sprt.pentanomial import NORMALIZED_ELO, expected_score, mean_and_sd
from arena.ratings.sprt.sequential import SequentialTest, Verdict, thresholds
from records.db.tournaments import SprtBounds

MAX_PAIRS = 1_000_000
"""A forecast of more game pairs than this is not reported."""
_USUAL_PAIR_SD = 0.33
"""The typical standard deviation of a game pair's score (0 to 1) between near equals.

Independent games would give 0.35.
"""


def pairs_to_verdict(test: SequentialTest, rating: Rating | None = None) -> int | None:
    """Estimate how many more pairs of games a match needs for a verdict.

    Args:
        test: The pairs so far. If it has SPRT bounds, the forecast comes from its log-likelihood ratio.
        rating: The Elo difference between the two entrants, from which a match of fixed length is forecast.

    Returns:
        0 if there is a verdict already. None if the pairs so far give no estimate, if the estimate is above
        `MAX_PAIRS`, or if the starting positions repeat.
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
    """Estimate the game pairs that a new SPRT takes if the true Elo is midway between its bounds, the slowest case."""
    lower, upper = thresholds(bounds)
    return math.ceil(min(-lower * upper / max(_variance_per_pair(bounds, _USUAL_PAIR_SD), 1e-12), MAX_PAIRS))


def _variance_per_pair(bounds: SprtBounds, sd: float) -> float:
    """Return the variance that one pair of games adds to the log-likelihood ratio. `sd` is that of a pair's score."""
    if bounds.normalized:
        return float(((bounds.elo1 - bounds.elo0) / NORMALIZED_ELO) ** 2)
    return float(((expected_score(bounds.elo1) - expected_score(bounds.elo0)) / sd) ** 2)


def _until_threshold(test: SequentialTest, bounds: SprtBounds) -> float:
    """Return the expected number of pairs until the log-likelihood ratio reaches either threshold.

    The ratio is modelled as a Brownian motion with its observed drift and variance. Infinity means no estimate.
    """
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
    """Return how many more pairs it takes for the confidence interval of `rating` to exclude zero.

    An ordinary interval narrows with the square root of the number of pairs. The bound from winning every game does
    not, so the result is then infinity, which means no estimate.
    """
    if rating.bound is not None or pairs < 2 or abs(rating.elo) < 1e-3:
        return math.inf
    # The margin uses a Student's t quantile, which falls to the normal quantile as pairs are added. Rescale for that.
    margin = rating.margin * float(special.ndtri(0.975) / special.stdtrit(max(pairs - 1, 2), 0.975))
    return pairs * ((margin / rating.elo) ** 2 - 1)
