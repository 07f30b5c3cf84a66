"""The survey of `rate --minutes`, on simulated games. `surveys.py` has the long simulation."""

import numpy as np
import pytest

from arena.ratings import LADDER, Goal, survey_stages
from tests.arena.ratings.planning.fields import Field
from tests.arena.ratings.planning.surveys import conclusions_in, field_with_a_fall, figures, regressions_in, survey_in


def test_every_run_gets_as_many_points_and_its_ends():
    runs = [[f"{run}{k}" for k in range(size)] for run, size in (("a", 500), ("b", 30), ("c", 3))]
    goal = Goal(targets=[*runs[0], *runs[1], *runs[2], "loose"], error=30)
    first, *_, last = stages = survey_stages(goal, runs)
    assert [len(set(first.targets) & set(run)) for run in runs] == [9, 9, 3]
    assert {"a0", "a499", "b0", "b29", "loose"} <= set(first.targets)
    assert all(set(stages[k].targets) <= set(stages[k + 1].targets) for k in range(len(stages) - 1))
    assert last == goal


def test_it_measures_the_trends_and_finds_the_fall():
    rows = [figures(seed, runs=2, size=100, budget=3500) for seed in range(8)]
    assert all(row["games"] == 3500 for row in rows)
    assert sum(row["fall found %"] > 0 for row in rows) >= 7, "a fall should be found nine times in ten"
    assert not any(row["false regressions"] for row in rows)
    assert np.mean([row["median margin"] for row in rows]) < 40
    assert np.mean([row["covered %"] for row in rows]) > 85


@pytest.mark.parametrize("budget", [60, 200, 900])
def test_the_checkpoints_form_one_group_whenever_the_time_is_up(budget):
    field = field_with_a_fall(3, 30, budget)[0]
    field.play(survey_in(field, budget), budget)
    assert len({row.group for row in conclusions_in(field)[1].rows if row.group}) == 1


def test_a_longer_limit_begins_with_the_same_games():
    def fixtures(budget):
        field = field_with_a_fall(2, 40, 0)[0]
        field.play(survey_in(field, budget), budget)
        return field.fixtures

    assert fixtures(800)[:400] == fixtures(1100)[:400]


def test_a_second_call_goes_on_from_the_first():
    steps = np.arange(100)
    field = Field({"run": 400 + 3 * steps - 200 * np.isin(steps, range(17, 22))}, others=LADDER)
    field.play(first := survey_in(field, 1000), 1000)
    field.play(survey_in(field, 1800, pairs_begun=first.pairs_begun), 1800)
    assert len(set(field.fixtures)) == 2800
    assert regressions_in(conclusions_in(field)[1]) == {"run-0017"}


def test_it_goes_on_without_a_withdrawn_checkpoint():
    field = field_with_a_fall(1, 40, 0)[0]
    survey = survey_in(field, 600)
    assert field.play(survey, 600, lambda count: count == 50 and survey.withdraw("run0-0000")) == 600
    assert not any("run0-0000" in game for game in field.fixtures[50:])
    assert not survey.has_reached_goal
