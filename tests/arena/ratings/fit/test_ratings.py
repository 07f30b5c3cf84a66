import itertools
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

from arena.ratings.fit import model
from arena.ratings.fit.model import ELO, Games
from arena.ratings.sprt.sequential import SequentialTest, Verdict, log_likelihood_ratio, thresholds
from arena.ratings.tables.table import RatingTable
from records import Record, write_sgf
from records.db.tournaments import SprtBounds
from records.record import Seat
from referee import Reason, Side
from referee.types import Outcome
from tests.arena.ratings import simulations
from tests.arena.ratings.made_up_tables import chain, match, table_of
from tests.support import finished_game, import_rows, start_of

pytestmark = pytest.mark.slow


def test_equals_are_ranked_by_name():
    for names in itertools.permutations("abc"):
        rows = [(doctor, plague, 7, 3, 0) for doctor, plague in itertools.permutations(names, 2)]
        table = table_of([*rows, *(("z", name, 1, 5, 0) for name in names)])
        assert [row.name for row in RatingTable([*names, "z"], table.games).rows] == ["a", "b", "c", "z"]


def test_the_outside_tools_tables(shared):
    for case in json.loads((shared / "ratings/cases.json").read_text())["tables"]:
        table = table_of(case["rows"], prior=0, anchor=case["anchor"])
        assert {row.name: row.rating.elo for row in table.rows} == pytest.approx(case["elo"], abs=0.1)
        assert table.advantage.elo == pytest.approx(case["doctor_advantage"], abs=0.1)
        errors = ELO * np.sqrt(table.contrasts.variances(table.fit.covariance))
        assert dict(zip(table.names, errors, strict=True)) == pytest.approx(case["se"], abs=0.1)


def test_the_outside_tools_sprt(shared):
    for case in json.loads((shared / "ratings/cases.json").read_text())["sprt"]:
        bounds = SprtBounds(case["elo0"], case["elo1"], case["alpha"], case["beta"])
        assert log_likelihood_ratio(case["pentanomial"], bounds) == pytest.approx(case["llr"], abs=1e-6)
        assert thresholds(bounds) == pytest.approx((case["lower"], case["upper"]), abs=1e-6)


def test_two_players_have_a_closed_form(arena):
    import_rows(arena, [("a", "b", 30, 20), ("b", "a", 40, 10)])
    said = arena("elo", "--prior", 0, "--anchor", "a", "--cross-table", "--json").json
    first, second = 400 * math.log10(30 / 20), 400 * math.log10(40 / 10)
    assert (said["players"][0]["elo"], said["doctor_advantage"]) == pytest.approx(
        ((second - first) / 2, (second + first) / 2), abs=0.01
    )
    assert [said["players"][0][key] for key in ("doctor_score", "plague_score", "forfeits")] == pytest.approx(
        [0.8, 0.4, 40]
    )
    assert said["players"][0]["better_than_next"] == pytest.approx(0.98, abs=0.01)
    assert said["cross_table"][0] == {"name": "b", "opponent": "a", "games": 100, "score": 0.6}
    assert "cannot separate strength as Doctor" in arena("elo", "--by-side").out


def test_by_side_finds_a_specialist(arena):
    even = [(d, p, 20, 20) for d, p in ("ab", "ba", "as", "bs")]
    import_rows(arena, [*even, ("s", "a", 36, 4), ("s", "b", 36, 4)])
    specialist = arena("elo", "--by-side", "--anchor", "a", "--json").json["players"][0]
    assert (specialist["doctor_elo"], specialist["plague_elo"]) == pytest.approx((382, 0), abs=12)


def test_it_says_what_it_cannot_know(arena):
    import_rows(arena, [("a", "b", 5, 0), ("b", "a", 0, 5), ("c", "d", 3, 2), ("d", "c", 2, 2)])
    for prior in (0, 1000):
        rows = {row["name"]: row for row in arena("elo", "--prior", prior, "--json").json["players"]}
        assert [rows[name]["flag"] for name in "abc"] == ["only wins", "only losses", None]
        assert rows["a"]["group"] == rows["b"]["group"] != rows["c"]["group"] and rows["b"]["better_than_next"] is None
    assert "never met" in arena("elo").out and "Lost by forfeit" in arena("elo").out


def test_identical_games_do_not_narrow_an_interval(arena):
    def interval(copies):
        seats = [(Seat("a", seed), Seat("b", seed)) for seed in range(copies)]
        Path("a.sgf").write_text(
            "".join(write_sgf(Record.of(finished_game(n), doctor=d, plague=p)) for n in range(8) for d, p in seats)
        )
        arena("import", "a.sgf")
        row = arena("elo", "--json").json["players"][0]
        return row["high"] - row["low"], row["repeats"]

    width, repeats = interval(1)
    assert (repeats, interval(5)) == (0, (width, 32))


def test_best_per_generation(arena):
    seats = [Seat("weak", generation=1), Seat("strong", generation=1), Seat("old", generation=0)]
    meetings = [(seats[1], seats[0]), (seats[1], seats[2]), (seats[0], seats[2])]
    records = [
        Record.of(start_of(n), doctor=pair[flip], plague=pair[1 - flip], outcome=Outcome(Reason.TIME, list(Side)[flip]))
        for n, pair in enumerate(meetings)
        for flip in (0, 1)
    ]
    Path("a.sgf").write_text("".join(map(write_sgf, records)))
    arena("import", "a.sgf")
    assert [row["name"] for row in arena("elo", "--best-per-generation", "--json").json["players"]] == ["old", "strong"]


def test_pairs_that_all_split_leave_an_interval():
    doctor = np.arange(100) % 2
    table = RatingTable(
        ["a", "b"], Games(2, doctor, 1 - doctor, np.arange(100) // 2 % 2 * 1.0, np.arange(100) // 2), anchor="a"
    )
    assert 10 < table.difference("b", "a").interval(0)[0] < 30


def test_a_sweep_is_bounded_by_the_binomial_and_not_in_doubt():
    table = table_of([("a", "b", 20, 0, 0), ("b", "a", 0, 20, 0)], anchor="b")
    least = 0.025 ** (1 / 40)
    assert table.rows[0].rating.low == pytest.approx(400 * math.log10(least / (1 - least)), abs=30)
    assert table.rows[0].better_than_next > 0.99 and table.rows[0].rating.spread.startswith("≥")


def test_sweeping_one_side_is_clear_evidence():
    rating = table_of([("a", "b", 17, 3, 0), ("b", "a", 0, 20, 0)], anchor="b").rows[0].rating
    assert 100 < rating.low < rating.elo < 550


def test_pairs_count_in_scheduled_order():
    test = SequentialTest(SprtBounds(0, 100))
    for number in range(1, 100):
        for side in Side:
            test.add(number, 2, (number, side), number)
    assert (sum(test.counts), test.verdict) == (0, Verdict.UNDECIDED)
    for side in Side:
        test.add(0, 0, side, 0)
    assert test.verdict is Verdict.BETTER and test.counts[0] == 1 and sum(test.counts) < 30


@pytest.mark.parametrize("world", simulations.WORLDS)
def test_intervals_cover_the_truth(world):
    covered, narrowest = simulations.coverage(simulations.WORLDS[world], 400)
    assert 0.93 <= covered <= 0.97 and narrowest > 0


def test_the_sequential_tests_error_rates():
    trials = 300
    false_better, false_not_better, _ = simulations.sprt_errors(SprtBounds(0, 100), trials, lopsided=200)
    assert max(false_better, false_not_better) <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / trials)


@pytest.mark.parametrize("pairs", [5, 50])
def test_intervals_cover_the_truth_when_each_pair_has_its_own_opening(pairs):
    assert 0.93 <= simulations.own_openings_coverage(pairs, 150) <= 0.975


def test_a_group_that_sweeps_another_is_flagged_and_bounded(arena):
    even = [(d, p, 10, 10) for d, p in ("ab", "ba", "cd", "dc")]
    import_rows(arena, [*even, *(row for w in "ab" for x in "cd" for row in ((w, x, 5, 0), (x, w, 0, 5)))])
    rows = {row["name"]: row for row in arena("elo", "--anchor", "c", "--json").json["players"]}
    assert [rows[name]["flag"] for name in "ad"] == ["swept those below", "swept by those above"]
    assert rows["a"]["bound"] == "lower" and 350 < rows["a"]["low"] < 410
    assert "a and b won all 40 games against c and d." in arena("elo").out


def test_the_main_field_is_not_flagged_because_a_few_entrants_swept_one_of_its_members():
    table = table_of(chain(10, 60, 40) + match("x", "y", 60, 40) + match("x", "g0", 200, 0))
    assert {row.name: row.flag for row in table.rows if row.flag} == dict.fromkeys("xy", "swept those below")


def test_a_swept_anchor_and_a_swept_match_are_told_in_words(arena):
    import_rows(arena, [("a", "b", 9, 11), ("b", "a", 9, 11), ("a", "random", 20, 0), ("random", "b", 0, 20)])
    printed = arena("elo").out
    assert re.search(r"random lost every game, .* the others are at least [34]\d\d Elo above it", printed)
    assert "≤" not in printed and "Playing Plague is worth" in printed
    printed = arena("match", "alphabeta-1", "random", "--pairs", 5, "--seed", 1).out
    assert "Elo          at least +140 (95%); alphabeta-1 won every game, so there is no upper limit" in printed


def test_the_commands_default_prior_does_not_shrink_a_long_history(arena):
    import_rows(arena, [row for n in range(50) for row in ((f"g{n + 1}", f"g{n}", 7, 3), (f"g{n}", f"g{n + 1}", 3, 7))])
    adapted, fixed = (arena("elo", "--anchor", "g0", "--json", *prior).json for prior in ((), ("--prior", 1000)))
    assert adapted["players"][0]["elo"] == pytest.approx(7360, rel=0.01) and adapted["prior"] > 1000
    assert fixed["players"][0]["elo"] < 6000 and fixed["prior"] == 1000


@pytest.mark.parametrize("prior", [None, 0])
def test_a_large_field_is_fitted_as_a_small_one_is(monkeypatch, prior):
    rows = chain(40, 7, 3) + match("g39", "g30", 9, 1) + match("g0", "random", 20, 0) + match("x", "y", 3, 2)
    direct = table_of(rows, prior=prior, pins={"g5": 0, "g20": 2000}).rows
    monkeypatch.setattr(model, "_MAX_SOLVED_DIRECTLY", 0)
    for row, exact in zip(table_of(rows, prior=prior, pins={"g5": 0, "g20": 2000}).rows, direct, strict=True):
        assert (row.rating.elo, row.rating.high) == pytest.approx((exact.rating.elo, exact.rating.high), abs=0.1)
