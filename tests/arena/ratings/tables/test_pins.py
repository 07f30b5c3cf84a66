import math
from dataclasses import astuple

import pytest

from arena.ratings.fit.estimates import Rating
from referee.support.errors import ArenaError
from tests.arena.ratings.made_up_tables import chain, match, rows_of, table_of

STEP = 400 * math.log10(3 / 2)


def test_one_pin_moves_the_anchored_table():
    anchored, pinned = table_of(chain(4, 30, 20), anchor="g1"), table_of(chain(4, 30, 20), pins={"g1": 1500})
    assert (pinned.anchor, pinned.has_given_anchor) == ("g1", True)
    for plain, moved in zip(anchored.rows, pinned.rows, strict=True):
        assert astuple(moved.rating)[:3] == pytest.approx([value + 1500 for value in astuple(plain.rating)[:3]])


def test_several_pins_are_held_in_the_fit():
    table = table_of(chain(3, 30, 20), pins={"g0": 1000, "g2": 1400}, prior=0)
    top, middle, bottom = (row.rating for row in table.rows)
    assert (top, bottom) == (Rating(1400, 1400, 1400), Rating(1000, 1000, 1000))
    assert middle.elo == pytest.approx(1200, abs=0.01)
    assert 0 < middle.margin < table_of(chain(3, 30, 20), anchor="g0").rows[1].rating.margin
    assert astuple(table.difference("g2", "g0").rating())[:3] == pytest.approx((400, 400, 400))
    assert table.side_ratings()["g2"] == (top, top)


def test_pins_join_groups_that_never_met():
    rows = match("a", "b", 30, 20) + match("c", "d", 30, 20) + match("e", "f", 30, 20)
    table = table_of(rows, anchor="b", pins={"d": 5000})
    assert [(row.name, row.group) for row in table.rows] == list(zip("cdabef", (1, 1, 1, 1, 2, 2), strict=True))
    expected = [5000 + STEP, 5000, STEP, 0, STEP / 2, -STEP / 2]
    assert [row.rating.elo for row in table.rows] == pytest.approx(expected, abs=4)
    alone = table_of(rows[:2], anchor="b").rows[0].rating.margin
    assert table.rows[0].rating.margin == pytest.approx(alone, rel=0.02)
    assert table.difference("c", "a").rating().bound is None and table.rows[1].better_than_next > 0.999


def test_sweeps_against_two_pins_bound_an_entrant_on_both_sides():
    rating = rows_of(table_of(chain(3, 20, 0), pins={"g0": 0, "g2": 3000}))["g1"].rating
    assert rating.bound == "both" and (rating.low, rating.high) == pytest.approx((406, 3000 - 406), abs=10)


@pytest.mark.parametrize("pins", [{"nobody": 0}, {"g0": math.nan}, {"g0": math.inf}, {"g0": 1e300}])
def test_bad_pins_are_refused(pins):
    with pytest.raises(ArenaError, match=next(iter(pins))):
        table_of(chain(2, 3, 2), pins=pins)
