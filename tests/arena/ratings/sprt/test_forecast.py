import pytest

from arena.ratings.fit.estimates import Rating
from arena.ratings.sprt.forecast import pairs_to_verdict
from arena.ratings.sprt.sequential import SequentialTest, Verdict
from records.db.tournaments import SprtBounds


def after(wins, bounds=None):
    """A test that has seen pairs with these numbers of wins."""
    test = SequentialTest(bounds)
    for number, won in enumerate(wins):
        for game in (0, 1):
            test.add(number, 2 * (game < won), (number, game), number)
    return test


def test_a_fixed_match_needs_four_times_the_pairs_to_halve_its_interval():
    assert pairs_to_verdict(after([1] * 200), Rating(20, -20, 60)) == pytest.approx(600, rel=0.02)
    assert pairs_to_verdict(after([1] * 200), Rating(-50, -90, -10)) == 0


@pytest.mark.parametrize("rating", [None, Rating(0, -40, 40), Rating(0.01, -40, 40), Rating(600, -70, 2000, "lower")])
def test_an_even_match_or_a_short_sweep_gives_no_forecast(rating):
    assert pairs_to_verdict(after([1] * 200), rating) is None


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("pattern", [[2, 1, 2, 0, 1], [0, 1, 0, 2, 1]])
def test_a_sequential_test_is_forecast_from_its_drift(pattern, normalized):
    bounds = SprtBounds(-10, 10, normalized=normalized)
    finished = after(pattern * 100, bounds)
    assert finished.verdict is not Verdict.UNDECIDED and pairs_to_verdict(finished) == 0
    assert pairs_to_verdict(after(pattern * 8, bounds)) == pytest.approx(sum(finished.counts) - 40, rel=0.1)
    assert pairs_to_verdict(after([], bounds)) is None


def test_a_sequential_test_with_no_drift_still_ends():
    # A random walk with steps of sd s takes (a / s)² of them to reach ±a: here a = ln 19 and s = 20 / 245.7.
    assert pairs_to_verdict(after([0, 2] * 5, SprtBounds(-10, 10, normalized=True))) == pytest.approx(1308, abs=2)
