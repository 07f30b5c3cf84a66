import math
from itertools import combinations

import numpy as np
import pytest

from arena.ratings.fit.model import Games
from arena.ratings.tables.table import RatingTable, Sweep
from tests.arena.ratings.made_up_tables import chain, leads, match, rows_of, table_of


def binomial_bound(games, chance=0.025):
    """The lead at which winning all of `games` has this chance."""
    score = chance ** (1 / games)
    return 400 * math.log10(score / (1 - score))


def two_groups(games):
    across = [row for winner in "ab" for loser in "cd" for row in match(winner, loser, games // 8, 0)]
    return match("a", "b", 10, 10) + match("c", "d", 10, 10) + across


@pytest.mark.parametrize("prior", [None, 0, 500])
@pytest.mark.parametrize("pairs", [1, 5, 20, 100])
def test_a_sweep_gives_the_binomial_bound_whatever_the_prior(prior, pairs):
    table = table_of(match("a", "b", pairs, 0), anchor="b", prior=prior)
    winner, loser = table.rows[0].rating, table.difference("b", "a").rating()
    assert (winner.bound, loser.bound, table.rows[1].rating.bound) == ("lower", "upper", None)
    assert (winner.low, -loser.high) == pytest.approx([binomial_bound(2 * pairs)] * 2, abs=0.01)
    assert table.rows[0].better_than_next == pytest.approx(1 - 0.25**pairs, abs=1e-3)


def test_one_win_on_the_favoured_side_does_not_count_against_the_winner():
    rows = [("a", "b", 40, 10), ("b", "a", 40, 10), ("c", "d", 1, 0)]
    assert rows_of(table_of(rows))["c"].better_than_next == 0.5


def test_many_games_on_one_setup_count_as_one_pair():
    doctor = np.arange(40) % 2
    table = RatingTable(["a", "b"], Games(2, doctor, 1 - doctor, 1.0 - doctor, np.zeros(40, int)), anchor="b")
    assert table.rows[0].rating.low == pytest.approx(binomial_bound(2), abs=0.01)


def test_a_group_that_sweeps_another():
    table = table_of(two_groups(40))
    assert table.subgroups == [("a", "b"), ("c", "d")] and table.sweeps == [Sweep(("a", "b"), ("c", "d"), 40)]
    assert [row.group_sweep for row in table.rows] == ["won", "won", "lost", "lost"]
    assert [row.rating.bound for row in table.rows] == [None, None, "upper", "upper"]
    gap = table.difference("a", "c").rating()
    assert gap.bound == "lower" and binomial_bound(40) - 20 < gap.low < binomial_bound(40)
    assert table.rows[1].better_than_next > 0.999 and leads(table)[1].low == pytest.approx(gap.low)
    assert leads(table)[0].bound is None and table.rows[0].rating.margin == pytest.approx(leads(table)[0].margin)


def test_bounds_add_up_along_a_chain_of_sweeps():
    table = table_of(chain(3, 20, 0))
    gap = table.difference("g2", "g0").rating()
    assert gap.bound == "lower" and 2 * binomial_bound(40) < gap.low <= 2 * binomial_bound(80)
    assert [row.rating.bound for row in table.rows] == ["lower", "neither", "upper"]
    assert [row.rating.bound for row in table_of(chain(3, 20, 0), anchor="g1").rows] == ["lower", None, "upper"]
    assert [row.group_sweep for row in table_of(chain(5, 20, 0)).rows] == [None, "both", "both", "both", None]


def test_two_that_swept_the_same_opponent_cannot_be_compared():
    table = table_of(match("a", "c", 50, 0) + match("b", "c", 5, 0), anchor="c")
    top = table.rows[0]
    assert (top.rating.bound, leads(table)[0].bound) == ("lower", "neither") and top.better_than_next < 0.8


def test_an_entrant_between_two_sweeps_is_bounded_on_both_sides():
    rows = rows_of(table_of(chain(21, 350, 150) + match("g20", "new", 10, 0) + match("new", "g0", 10, 0), anchor="g0"))
    new, least = rows["new"].rating, binomial_bound(20)
    assert new.bound == "both"
    assert (new.low, new.high) == pytest.approx((least, rows["g20"].rating.elo - least), abs=25)


def test_single_games_won_and_lost_are_not_taken_for_sweeps():
    field = [row for a, b in combinations("abcd", 2) for row in match(a, b, 20, 20)]
    games = [("new", "a", 1, 0), ("b", "new", 0, 1), ("new", "c", 0, 1), ("d", "new", 1, 0)]
    assert rows_of(table_of(field + games))["new"].rating.bound is None


def test_the_field_is_at_least_so_far_above_a_swept_anchor():
    table = table_of(match("a", "b", 10, 10) + match("a", "random", 20, 0) + match("b", "random", 20, 0))
    assert table.field_over_anchor.bound == "lower"
    assert table.field_over_anchor.low == pytest.approx(binomial_bound(80), abs=0.1)
    assert table.baseline == pytest.approx({"a": 0.5, "b": 0.5})
    assert [(row.rating.bound, row.group_sweep) for row in table.rows] == [(None, None), (None, None), ("upper", None)]


@pytest.mark.parametrize("prior", [None, 0, 100])
def test_sparse_results_always_give_finite_ordered_intervals(prior):
    for seed in range(40):
        chance = np.random.default_rng(seed)
        names = ["random", *"abcdefg"]
        rows = [
            (*map(str, chance.choice(names, 2, replace=False)), *chance.permutation([chance.integers(1, 30), 0]))
            for _ in range(chance.integers(1, 14))
        ]
        table = table_of(rows, prior=prior, anchor=rows[0][0] if seed % 2 else None)
        sides = [rating for both in table.side_ratings().values() for rating in both]
        for rating in filter(None, [*sides, *(row.rating for row in table.rows), *leads(table)]):
            assert -math.inf < rating.low <= rating.elo <= rating.high < math.inf
        assert all(0 <= (row.better_than_next or 0) <= 1 for row in table.rows)
