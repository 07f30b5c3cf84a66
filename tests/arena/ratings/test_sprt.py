import math

import pytest

from arena.errors import UsageError
from arena.ratings.sprt import MIN_ERROR_RATE, check_bounds, log_likelihood_ratio, thresholds
from records.tournaments import SprtBounds
from referee.runtime.wording import for_command_line


@pytest.mark.parametrize("rates", [(1e-320, 0.05), (0.05, 1e-320), (0.5, 0.05), (math.nan, 0.05)])
def test_error_rates_out_of_range_are_refused(rates):
    with for_command_line(), pytest.raises(UsageError, match=r"--alpha and --beta .* at least 1e-09"):
        check_bounds(SprtBounds(0, 10, *rates))


def test_the_most_extreme_test_allowed_is_finite():
    bounds = check_bounds(SprtBounds(-2000, 2000, MIN_ERROR_RATE, MIN_ERROR_RATE))
    assert thresholds(bounds) == pytest.approx((-20.723, 20.723), abs=1e-3)
    assert log_likelihood_ratio([0, 0, 0, 0, 10**7], bounds) == pytest.approx(10**7 * math.log(10**5), rel=1e-3)
