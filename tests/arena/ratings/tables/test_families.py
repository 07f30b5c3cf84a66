import math
from dataclasses import replace

import numpy as np
import pytest

from arena.ratings.tables.table import RatingTable
from tests.arena.ratings import simulations
from tests.arena.ratings.made_up_tables import table_of


def test_each_family_has_its_own_advantage():
    # a is at odds of 2 to 1 against b. Doctor's odds are halved in family 2, and unchanged in family 0.
    rows = [("a", "b", 100, 100), ("b", "a", 40, 160), ("a", "b", 40, 20), ("b", "a", 20, 40)]
    games = replace(table_of(rows).games, family=np.repeat([2, 0], [400, 120]))
    table, double = RatingTable(["a", "b"], games, prior=0, anchor="b"), 400 * math.log10(2)
    assert table.rows[0].rating.elo == pytest.approx(double, abs=0.01)
    assert {key: rating.elo for key, rating in table.advantages.items()} == pytest.approx({0: 0, 2: -double}, abs=0.01)
    assert table.advantage == table.advantages[2] and table.side_ratings().keys() == {"a", "b"}


def test_families_are_rated_together_without_bias():
    covered, advantages_covered, bias = simulations.two_families(400)
    assert 0.93 <= covered <= 0.97 and 0.93 <= advantages_covered <= 0.97 and abs(bias) < 8


def test_one_shared_advantage_is_biased():
    covered, _, bias = simulations.two_families(50, separate=False)
    assert covered < 0.8 and bias > 40
