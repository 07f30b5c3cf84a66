from itertools import combinations

import pytest

from tests.arena.ratings.tables import match, rows_of, table_of


def round_robin(names, wins, losses):
    return [row for first, second in combinations(names, 2) for row in match(first, second, wins, losses)]


@pytest.mark.parametrize("link", [(1, 0), (1, 1), (2, 2)])
@pytest.mark.parametrize("established", ["abcd", "abcdef"])
def test_newcomers_leave_the_established_intervals_alone(established, link):
    field = round_robin(established, 6, 4) + match("a", "random", 9, 1)
    before = rows_of(table_of(field))
    after = table_of(field + round_robin("vwxyz", 2, 1) + match("v", "a", *link))
    assert len(after.games.score) - len(table_of(field).games.score) == 60 + 2 * sum(link)
    for name in established:
        assert rows_of(after)[name].rating.margin == pytest.approx(before[name].rating.margin, rel=0.07)
    assert sum(after.reference[name] for name in established) > 0.93


def test_a_long_match_between_two_newcomers_does_not_move_the_reference():
    field = round_robin("abcde", 15, 10)
    after = rows_of(table_of(field + match("x", "y", 500, 500) + match("x", "a", 1, 1)))
    for name, row in rows_of(table_of(field)).items():
        assert after[name].rating.margin == pytest.approx(row.rating.margin, rel=0.02)


def test_an_even_round_robin_is_measured_against_its_plain_mean():
    assert table_of(round_robin("abcd", 6, 4)).reference == pytest.approx(dict.fromkeys("abcd", 0.25))
