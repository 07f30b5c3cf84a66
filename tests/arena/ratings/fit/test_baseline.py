from itertools import combinations, pairwise

import pytest

from tests.arena.ratings.made_up_tables import match, rows_of, table_of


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
    assert sum(after.baseline[name] for name in established) > 0.93


def test_a_long_match_between_two_newcomers_does_not_move_the_baseline():
    field = round_robin("abcde", 15, 10)
    after = rows_of(table_of(field + match("x", "y", 500, 500) + match("x", "a", 1, 1)))
    for name, row in rows_of(table_of(field)).items():
        assert after[name].rating.margin == pytest.approx(row.rating.margin, rel=0.02)


def test_an_even_round_robin_is_measured_against_its_plain_mean():
    assert table_of(round_robin("abcd", 6, 4)).baseline == pytest.approx(dict.fromkeys("abcd", 0.25))


def test_an_entrant_that_is_most_of_the_baseline_is_measured_against_the_rest():
    table = table_of([row for other in "bcd" for row in match("a", other, 1, 1)])
    assert table.baseline["a"] > 0.7
    assert table.contrasts.dense()[0, :4] == pytest.approx([1, -1 / 3, -1 / 3, -1 / 3])
    assert rows_of(table)["a"].rating.margin > 180


def test_each_of_two_entrants_has_the_interval_of_their_difference():
    table = table_of(match("a", "b", 30, 20))
    assert [row.rating.margin for row in table.rows] == pytest.approx([table.difference("a", "b").rating().margin] * 2)


def test_a_ladder_of_built_ins_does_not_outvote_a_network():
    ladder = ["random", "mcts-10", "mcts-100", "mcts-1000", "starter"]
    rows = [row for low, high in pairwise(ladder) for row in match(high, low, 50, 10)] + match("a", "starter", 150, 150)
    assert rows_of(table_of(rows, built_ins=set(ladder)))["a"].rating.margin < 32
