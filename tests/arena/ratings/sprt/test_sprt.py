import math
import re

import pytest

from arena.base.errors import UsageError
from arena.ratings.sprt.forecast import pairs_to_verdict
from arena.ratings.sprt.sequential import (
    MIN_ERROR_RATE,
    SequentialTest,
    Verdict,
    check_bounds,
    log_likelihood_ratio,
    thresholds,
)
from records.db.tournaments import SprtBounds
from referee.support.suggestions import for_command_line
from tests.arena.ratings import simulations

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("rates", [(1e-320, 0.05), (0.05, 1e-320), (0.5, 0.05), (math.nan, 0.05)])
def test_error_rates_out_of_range_are_refused(rates):
    with for_command_line(), pytest.raises(UsageError, match=r"--alpha and --beta .* at least 1e-09"):
        check_bounds(SprtBounds(0, 10, *rates))


def test_the_most_extreme_test_allowed_is_finite():
    bounds = check_bounds(SprtBounds(-2000, 2000, MIN_ERROR_RATE, MIN_ERROR_RATE))
    assert thresholds(bounds) == pytest.approx((-20.723, 20.723), abs=1e-3)
    assert log_likelihood_ratio([0, 0, 0, 0, 10**7], bounds) == pytest.approx(10**7 * math.log(10**5), rel=1e-3)


def after(pairs, bounds):
    """A test that has seen these pairs, each given as its starting position and its wins."""
    test = SequentialTest(bounds)
    for number, (start, wins) in enumerate(pairs):
        for game in (0, 1):
            test.add(number, 2 * (game < wins), (number, game), start)
    return test


@pytest.mark.parametrize("normalized", [False, True])
def test_two_starting_positions_decide_nothing_however_often_they_are_won(normalized):
    test = after([(number % 2, 2) for number in range(200)], SprtBounds(0, 50, normalized=normalized))
    assert (test.verdict, test.starts, test.lacks_starts, test.is_exhausted) == (Verdict.UNDECIDED, 2, True, True)
    assert test.ratio == after([(0, 2), (1, 2)], test.bounds).ratio
    assert pairs_to_verdict(test) is None


def test_pairs_with_their_own_starts_give_the_pentanomial_ratio():
    test = after(enumerate([2, 1, 0, 1, 2, 2, 1]), SprtBounds(0, 50))
    assert test.ratio == log_likelihood_ratio(test.counts, test.bounds)
    assert not test.lacks_starts


def test_repeats_of_enough_starts_can_decide():
    pairs = [(start, (2, 1, 1, 0, 2, 1)[(start + lap) % 6]) for lap in range(6) for start in range(60)]
    assert after(pairs[:60], SprtBounds(0, 50)).verdict is Verdict.UNDECIDED
    assert after(pairs, SprtBounds(0, 50)).verdict is Verdict.BETTER


def test_reused_starts_do_not_raise_the_error_rate():
    assert simulations.reused_starts(SprtBounds(0, 100), starts=5, trials=40)[0] <= 0.05


def test_a_test_on_two_setups_stops_undecided_and_says_why(arena):
    arena("setups", "generate", "--out", "two", "--count", 2, "--seed", 1)
    command = ("match", "mcts-10", "random", "--sprt", 0, 50, "--setups", "two", "--seed", 1)
    assert "2 starting positions cannot decide it" in arena(*command).out
    said = arena(*command, "--json").json
    assert (said["verdict"], said["too_few_starts"], said["pairs_needed"]) == ("undecided", True, None)
    assert said["total"] < 400


def test_a_gate_says_what_it_counts_and_elo_shows_it_as_biased(arena):
    command = ("match", "mcts-10", "random", "--sprt", 0, 100, "--seed", 1)
    match, table = arena(*command, "--json").json, arena("elo", "--json").json
    assert table["games"] == 2 * match["pairs"] + match["uncounted"]
    assert match["score_elo"] == pytest.approx(400 * math.log10(match["score"] / (1 - match["score"])))
    assert "Plain Elo" not in arena(*command).out
    assert re.search(r"an advantage of \d+ to \w+\nPlain Elo", arena(*command, "--details").out)
    assert "Early stopping biases such a rating" in arena("elo").out
    assert all(row["rests_on_gates"] for row in table["players"])
