"""What `generations` says of runs whose true strengths are known."""

import re

import numpy as np
import pytest

from arena.ratings import Conclusions
from arena.ratings.sprt.gates import Gate, follow_gates
from arena.ratings.sprt.sequential import Verdict
from arena.ratings.trends.findings import Claim
from records.db.entrants import Entrant, EntrantKind
from records.db.lineage import Lineage
from tests.arena.ratings import runs
from tests.arena.ratings.made_up_tables import match, table_of
from tests.arena.ratings.runs import concluded, lineages_of, rated, summary


@pytest.fixture(scope="module")
def tally():
    return runs.tally(40)


def claims(conclusions):
    return {finding.claim: finding for finding in conclusions.findings}


@pytest.mark.parametrize("claim", [claim for claim in Claim if claim not in (Claim.UNKNOWN, Claim.NEAR_EQUAL)])
def test_each_kind_of_sentence_is_rarely_false(tally, claim):
    assert tally.said[claim] > 0
    assert tally.wrong[claim] <= 0.05 * tally.leagues.total()


def test_clear_cases_get_a_clear_sentence(tally):
    assert len(tally.clear) == 7
    assert {claim for claim, count in tally.clear.items() if tally.found[claim] < 0.8 * count} == set()


def test_the_band_of_the_trend_covers(tally):
    assert np.mean(tally.covered) > 0.92


@pytest.mark.parametrize("gain", [0, 500])
def test_the_trend_of_a_few_games_for_each_checkpoint_is_not_too_flat(gain):
    rises = []
    for seed in range(30):
        (trend,) = concluded({"a": np.linspace(0, gain, 26)}, seed, pairs_each=2)[1].trends
        rises += trend.gains(trend.fitted[:1], trend.fitted[-1])
    # With eight games for each checkpoint, some shrinkage remains: docs/validation.md gives the figures.
    assert np.mean([rise.low < gain < rise.high for rise in rises]) >= 0.8
    assert np.mean([rise.elo for rise in rises]) == pytest.approx(gain, rel=0.4, abs=50)


def test_the_trend_of_a_quarter_of_the_games_is_as_close_as_the_ratings():
    ratings_error, _, _ = runs.smoothing_errors(pairs_each=80, count=2)
    _, trend_error, _ = runs.smoothing_errors(pairs_each=20, count=2)
    assert trend_error < 1.1 * ratings_error


@pytest.mark.parametrize("seed", range(5))
def test_runs_are_compared_between_their_checkpoints(seed):
    said = summary({"wide": {0: 0, 7: 400}, "slim": {0: 0, 3: 80, 6: 120}}, seed)
    assert re.search(r"At generation 6, wide (is ahead|leads)", said)


def test_runs_that_have_only_steps_are_compared():
    steps = {"a": {0: 0, 1000: 200, 5000: 400}, "b": {0: 0, 2500: 80, 4000: 120, 9000: 600}}
    assert "At step 5000, a is ahead" in summary(steps, axis="step")


def test_a_short_run_does_not_hold_back_the_comparison_of_long_ones():
    said = summary({"a": 50.0 * np.arange(9), "b": 20.0 * np.arange(9), "short": [100, 250]})
    assert "At generation 8, a is ahead" in said
    assert "At generation 1, short is ahead" in said


def test_a_retired_run_is_compared_only_when_it_is_named():
    elos = {"a0": 0, "a1": 100, "old0": 0, "old1": 300}
    lineages = lineages_of([("a0", "a", 0), ("a1", "a", 1)])
    for number, name in enumerate(["old0", "old1"]):
        lineages[name] = Lineage(Entrant(name, EntrantKind.NETWORK, number, retired=True), "old", None)
    table = rated(elos, np.random.default_rng(0))
    assert Claim.AHEAD not in claims(Conclusions(table, lineages))
    assert claims(Conclusions(table, lineages, runs={"a", "old"}))[Claim.AHEAD].subjects == ("old", "a")


def test_a_run_whose_last_step_gained_nothing_is_rarely_said_to_be_improving():
    assert sum("still improving near" in summary({"a": [435, 636, 625]}, seed) for seed in range(40)) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_following_the_advice_brings_it_to_an_end(seed):
    equals = {"a": [0, 200, 200], "b": [0, 200, 203]}
    assert "error=" in summary(equals, seed, pairs_each=30)
    assert "error=" not in summary(equals, seed, pairs_each=1200)


def test_a_small_difference_is_said_not_to_matter():
    def is_said(last, seed):
        return "From a1 to a2 the change is too small to matter" in summary(
            {"a": [0, 200, last]}, seed, pairs_each=1200
        )

    assert sum(is_said(200, seed) for seed in range(40)) >= 28
    assert sum(is_said(225, seed) for seed in range(40)) <= 2


@pytest.mark.parametrize("damaged", [[10], [10, 11, 12]])
def test_a_regression_does_not_bend_the_trend(damaged):
    sound = 20.0 * np.arange(20)
    rows = concluded({"a": sound - 400 * np.isin(np.arange(20), damaged)})[1].rows
    assert rows[10].flag == "regression"
    assert rows[10].elo == pytest.approx(rows[0].trend + sound[10] - 400, abs=50)
    assert [row.trend - rows[0].trend for row in rows] == pytest.approx(sound, abs=30)


def test_a_gated_run_is_measured_against_parents_and_along_its_line_of_descent():
    parents = {"a1": "a0", "a2": "a1", "a3": "a1", "a4": "a1", "a5": "a1", "a6": "a5"}
    conclusions = concluded({"a": [0, 150, -350, -182, 63, 300, 450]}, parents=parents)[1]
    rows = conclusions.rows
    assert [row.previous for row in rows[1:]] == list(parents.values())
    assert [row.flag for row in rows[2:5]] == ["regression"] * 3
    assert [row.name for row in rows if row.trend is not None] == ["a0", "a1", "a5", "a6"]
    assert Claim.IMPROVING in claims(conclusions)
    assert Claim.REGRESSION not in claims(conclusions)


def test_a_gated_run_that_rejects_everything_lately_is_not_improving():
    parents = {"a1": "a0", "a2": "a1", "a3": "a2", "a4": "a2", "a5": "a2"}
    said = summary({"a": [0, 150, 300, 280, 270, 290]}, parents=parents)
    assert "has not moved on from a2, after 3 later candidates" in said
    assert "still improving" not in said


def test_side_questions_do_not_change_the_champion():
    gates = [
        Gate("b", "a", Verdict.BETTER),
        Gate("c", "b", Verdict.NOT_BETTER),
        Gate("c", "a", Verdict.BETTER),
        Gate("d", "starter", Verdict.BETTER),
        Gate("b", "expert", Verdict.NOT_BETTER),
    ]
    assert follow_gates(gates, set("abcd")) == ({"b": gates[0], "c": gates[1]}, "b")


def test_nothing_is_concluded_across_groups():
    table = table_of([*match("a1", "a0", 80, 20), *match("a3", "a2", 50, 50), *match("a4", "a3", 50, 50)])
    conclusions = Conclusions(table, lineages_of([(f"a{k}", "a", k) for k in range(5)]))
    groups = {row.name: row.group for row in conclusions.rows}
    said = " ".join(conclusions.sentences())
    assert list(groups.values()) == [2, 2, 1, 1, 1]
    assert conclusions.rows[2].gain is None
    assert all(len({groups[name] for name in each.subjects + each.unsettled}) <= 1 for each in conclusions.findings)
    assert "2 groups that never met" in said
    assert "first checkpoint to its last" not in said
    assert "near its end" not in said


def test_no_order_and_no_run_are_made_up():
    table = table_of([*match("b", "a", 80, 20), *match("c", "b", 80, 20), *match("d", "c", 80, 20)])
    conclusions = Conclusions(table, lineages_of([("a", "r", None), ("b", "r", None), ("c", None, 1), ("d", None, 2)]))
    assert [(row.gain, row.trend) for row in conclusions.rows] == [(None, None)] * 4
    assert set(claims(conclusions)) == {Claim.BEST_CHECKPOINT}


def test_a_guessed_parent_is_marked():
    lineages = lineages_of([("a0", "a", 0)])
    fork = Entrant("b0", EntrantKind.NETWORK, 0, parent_identity="a0", parent_is_guess=True)
    conclusions = Conclusions(table_of(match("a0", "b0", 80, 20)), lineages | {"b0": Lineage(fork, "b", "a0")})
    assert conclusions.rows[1].baseline_label == "a0 (a guess)"
    assert "from a0, its guessed parent" in " ".join(conclusions.sentences())


def test_early_stopping_exaggerates_a_lead_by_a_modest_amount():
    assert 0 < runs.gating_bias(60, count=60)[0] < 20
