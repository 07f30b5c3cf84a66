"""The intervals across seeds, against SciPy and against estimates drawn from a known truth."""

import numpy as np
import pytest
from scipy import stats

from arena.ratings.experiments.seeds import RunEstimates


def draws(sizes, spreads, noise, count=1500):
    """Yield estimates for groups whose true means are all 0, with the groups. Half of the noise is shared."""
    chance, total = np.random.default_rng([*sizes, *spreads, noise]), sum(sizes)
    covariance = noise**2 * (np.eye(total) + 1) / 2
    groups = [each.tolist() for each in np.split(np.arange(total), np.cumsum(sizes)[:-1])]
    errors = chance.multivariate_normal(np.zeros(total), covariance, count)
    for elo in errors + chance.normal(0, np.repeat(spreads, sizes), (count, total)):
        yield RunEstimates(elo, covariance), groups


def test_without_noise_the_intervals_are_students_and_welchs():
    first, second = [510.0, 620.0, 380.0], [300.0, 320.0, 290.0, 335.0]
    estimates = RunEstimates(np.array(first + second), np.zeros((7, 7)))
    mean, lead = estimates.mean([0, 1, 2]), estimates.lead([0, 1, 2], [3, 4, 5, 6]).rating
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval())
    assert (lead.low, lead.high) == pytest.approx(stats.ttest_ind(first, second, equal_var=False).confidence_interval())
    assert estimates.spread([0, 1, 2]) == pytest.approx(np.std(first, ddof=1))


def test_runs_that_happen_to_agree_keep_the_noise_of_their_games():
    mean = RunEstimates(np.full(4, 100.0), 400 * np.eye(4)).mean([0, 1, 2, 3])
    assert mean.margin == pytest.approx(stats.t.ppf(0.975, 3) * 10)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (2, 8)])
@pytest.mark.parametrize(("spread", "noise"), [(0, 20), (100, 5)])
def test_equal_groups_differ_in_at_most_one_draw_in_twenty(sizes, spread, noise):
    leads = [estimates.lead(*groups).rating for estimates, groups in draws(sizes, (spread, spread), noise)]
    assert np.mean([lead.low > 0 or lead.high < 0 for lead in leads]) <= 0.05


@pytest.mark.parametrize("spread", [0, 100])
def test_a_groups_interval_covers_whatever_the_other_groups_spread(spread):
    means = [estimates.mean(groups[0]) for estimates, groups in draws((3, 3), (spread, 10), 20)]
    assert np.mean([mean.low <= 0 <= mean.high for mean in means]) >= 0.94
