"""Which rows of the Elo table get a rank, and which entrants its notes name."""

import re

from tests.arena.ratings.made_up_tables import match, table_of
from tests.support import import_rows

FIELD = [*match("a", "b", 110, 90), *match("b", "c", 110, 90), *match("a", "c", 120, 80), *match("c", "d", 110, 90)]


def test_a_vague_row_takes_no_rank_and_stands_between_nobody():
    table = table_of([*FIELD, *match("lucky", "d", 2, 0), *match("middling", "b", 1, 1)])
    assert [(row.name, row.rank) for row in table.rows] == [
        *zip("abcd", (1, 2, 3, 4), strict=True),
        ("lucky", None),
        ("middling", None),
    ]
    assert [row.better_than_next is None for row in table.rows] == [False] * 3 + [True] * 3


def test_an_entrant_that_is_surely_first_keeps_its_rank_however_wide_its_interval():
    first = table_of([*FIELD, *match("giant", "a", 40, 0)]).rows[0]
    assert (first.name, first.rank, first.rating.bound) == ("giant", 1, "lower")


def test_a_table_that_is_rough_throughout_is_ranked():
    assert [row.rank for row in table_of([*match("a", "b", 2, 1), *match("b", "c", 2, 1)]).rows] == [1, 2, 3]


def test_a_sweep_names_only_those_who_played_each_other(arena):
    level = [row for pair in ("ab", "bc", "xy", "yz") for row in match(*pair, 2, 2)]
    import_rows(arena, [*level, *match("a", "x", 4, 0), *match("b", "y", 2, 0)])
    sweeps = re.findall(r"(\w[\w, ]*) won all (\d+) games against ([\w, ]+)", arena("elo").out)
    assert sorted(sweeps) == [("a", "8", "x"), ("b", "4", "y")]


def test_an_unranked_entrants_sweep_adds_no_note_and_no_flag(arena):
    field = [row for pair in ("ab", "bc", "ac", "cd", "de") for row in match(*pair, 30, 30)]
    import_rows(arena, [*field, *match("x", "y", 1, 1), *match("x", "e", 1, 0)])
    said = arena("elo").out
    assert re.search(r"Too few games to rank, so listed last: [xy] and [xy]\.", said)
    assert "swe" not in said
    assert "won all" not in said
