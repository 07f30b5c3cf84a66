import math

import numpy as np
import pytest
from scipy.optimize import minimize

from arena.base.errors import UsageError
from arena.ratings.sprt.pentanomial import log_likelihood, normalized_elo
from arena.ratings.sprt.sequential import check_bounds, log_likelihood_ratio
from records.db.tournaments import SprtBounds
from tests.arena.ratings import simulations

pytestmark = pytest.mark.slow


def test_normalized_elo_follows_its_definition():
    # The mean score is 0.575, and the mean square 0.4375.
    rating = normalized_elo([30, 0, 110, 0, 60])
    assert rating.elo == pytest.approx(0.075 / math.sqrt(2 * (0.4375 - 0.575**2)) * 800 / math.log(10))
    assert rating.margin == pytest.approx(1.96 * 800 / math.log(10) / math.sqrt(400), rel=0.04)


@pytest.mark.parametrize("pairs", [[0, 0, 0, 0, 0], [0, 0, 50, 0, 0], [0, 0, 0, 0, 7]])
def test_pairs_that_all_score_alike_have_no_normalized_elo(pairs):
    assert normalized_elo(pairs) is None
    assert math.isfinite(log_likelihood_ratio(pairs, SprtBounds(-500, 500, normalized=True)))


@pytest.mark.parametrize("gap", [0, 100, 400])
def test_its_interval_covers_the_truth(gap):
    assert 0.93 <= simulations.normalized_coverage(gap, 2000)[1] <= 0.97


@pytest.mark.parametrize("elo", [-50, 5, 200])
@pytest.mark.parametrize("pairs", [[40, 3, 210, 5, 62], [3, 9, 20, 14, 4]])
def test_the_likelihood_is_the_constrained_maximum(pairs, elo):
    observed, scores = np.array(pairs) / sum(pairs), np.arange(5) / 4

    def conditions(shares):
        sd = math.sqrt(shares @ (scores - shares @ scores) ** 2)
        return shares.sum() - 1, shares @ scores - 0.5 - elo * math.log(10) / 800 * math.sqrt(2) * sd

    best = minimize(
        lambda shares: observed @ np.log(observed / shares),
        observed,
        bounds=[(1e-6, 1)] * 5,
        constraints={"type": "eq", "fun": conditions},
        tol=1e-13,
    )
    assert log_likelihood(pairs, elo, normalized=True) == pytest.approx(-sum(pairs) * best.fun, abs=1e-4)


def test_the_normalized_tests_error_rates():
    trials = 150
    *rates, _ = simulations.sprt_errors(SprtBounds(0, 150, normalized=True), trials, lopsided=200)
    assert max(rates) <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / trials)


def test_normalized_bounds_have_their_own_limit():
    with pytest.raises(UsageError, match="within ±500"):
        check_bounds(SprtBounds(0, 600, normalized=True))


def test_pairs_that_share_a_start_narrow_the_interval_only_as_one_does():
    shared, few = normalized_elo([40, 0, 80, 0, 80], starts=5), normalized_elo([1, 0, 2, 0, 2])
    assert (shared.low, shared.high) == pytest.approx((few.low, few.high))
