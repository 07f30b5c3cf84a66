"""The driver of generated games, and the value targets that all of them get."""

from contextlib import closing
from itertools import chain, count

import pytest

from players.learning.selfplay.driver import Driver, one_at_a_time
from players.learning.targets import SearchValues, td_targets


def test_actors_that_share_numbers_play_each_game_once():
    driver, numbers = Driver(), iter(range(200))
    games = list(chain.from_iterable(driver.run([one_at_a_time(str, numbers) for _ in range(3)])))
    assert sorted(games) == [(number, str(number)) for number in range(200)]
    assert driver.games == 200


def endless(ended):
    try:
        while True:
            yield []
    finally:
        ended.append(True)


def test_closing_it_ends_the_actors():
    ended = []
    with closing(Driver().run([endless(ended)])) as batches:
        next(batches)
    assert ended == [True]


def test_an_error_stops_the_others_and_comes_after_the_games_before_it():
    games, ended = [], []
    with pytest.raises(ZeroDivisionError):
        for batch in Driver().run([endless(ended), one_at_a_time(lambda number: 2 // (2 - number), count())]):
            games += batch
    assert games == [(0, 1), (1, 2)]
    assert ended == [True]


@pytest.mark.parametrize(
    ("estimates", "targets"),
    [
        pytest.param([(0.0, 0.0, 0.5), (0.2, 0.2, 0.5)], [0.3, 0.6], id="the usual λ-return"),
        pytest.param([(0.1, 0.1, 1.0), (0.2, 0.2, 1.0)], [1.0, 1.0], id="λ = 1 gives the result"),
        pytest.param([(0.0, 0.0, 0.5), (-0.4, -0.4, 0.0)], [-0.2, -0.4], id="a trace of 0 cuts off what follows"),
        pytest.param([(0.5, -0.4, 0.7), (-0.4, -0.4, 0.0)], [0.5, -0.4], id="an exploring action costs nothing"),
        pytest.param([(0.9, -0.9, 1.0)], [1.0], id="clipped"),
    ],
)
def test_td_targets(estimates, targets):
    assert td_targets([SearchValues(*estimate) for estimate in estimates], 1.0) == pytest.approx(targets)
