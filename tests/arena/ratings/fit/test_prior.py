import math
from itertools import combinations

import pytest

from tests.arena.ratings.made_up_tables import agreement, chain, go_list, leads, match, table_of

STEP = 400 * math.log10(7 / 3)


def ratings_of(table):
    return {row.name: row.rating for row in table.rows}


def sides_of(table):
    sides = table.side_ratings()
    return [{name: ratings[side] for name, ratings in sides.items()} for side in (0, 1)]


def assert_agrees(ratings, truth):
    slope, inside = agreement(ratings, truth)
    assert 0.98 <= slope <= 1.02 and inside >= 0.95


def test_a_real_list_is_not_shrunk(shared):
    rows, anchor, published = go_list(shared)
    assert_agrees(ratings_of(table_of(rows, anchor=anchor)), published)
    # The list does not say who had which side, so each pairing's games are split evenly between them.
    split = [row for a, b, w, lost in rows for row in ((a, b, w // 2, -(-lost // 2)), (b, a, lost // 2, -(-w // 2)))]
    for side in sides_of(table_of(split, anchor=anchor)):
        assert_agrees(side, published)


@pytest.mark.parametrize("results", [(7, 3), (35, 15)])
def test_a_long_history_is_not_shrunk(results):
    table = table_of(chain(51, *results), anchor="g0")
    for ratings in (ratings_of(table), *sides_of(table)):
        assert_agrees(ratings, {f"g{number}": STEP * number for number in range(51)})
    assert table.prior > 1000 and table.rows[0].rating.elo == pytest.approx(7360, abs=20)


def test_a_long_history_of_small_steps_is_not_shrunk():
    top = table_of(chain(100, 26, 24), anchor="g0").rows[0].rating
    assert top.elo == pytest.approx(99 * 400 * math.log10(26 / 24), rel=0.01)


def test_a_chains_errors_add_in_squares():
    one_link = 400 / math.log(10) / math.sqrt(100 * 0.7 * 0.3)
    top = table_of(chain(51, 35, 15), anchor="g0").rows[0].rating
    assert top.margin == pytest.approx(1.96 * one_link * math.sqrt(50), rel=0.05)


def test_an_explicit_prior_is_used_as_given():
    table = table_of(chain(51, 35, 15), prior=1000, anchor="g0")
    assert (table.prior, round(table.rows[0].rating.elo)) == (1000, 5706)


@pytest.mark.parametrize(
    "rows",
    [
        match("a", "b", 1, 0),
        match("a", "b", 5000, 0),
        match("a", "b", 20, 1),
        [("a", "b", 50, 0), ("b", "a", 50, 0)],
        [row for a, b in combinations("abcdef", 2) for row in match(a, b, 45, 5)],
        match("a", "b", 30, 20) + match("a", "random", 50, 0) + match("b", "random", 50, 0),
    ],
)
def test_ordinary_fields_and_sweeps_keep_the_usual_prior(rows):
    table = table_of(rows)
    assert table.prior == 1000 and table.rows == table_of(rows, prior=1000).rows


def test_a_chain_of_sweeps_is_placed_above_its_bounds_but_not_far_above():
    for lead in leads(table_of(chain(20, 20, 0), anchor="g0")):
        assert lead.low < lead.elo < 1600
