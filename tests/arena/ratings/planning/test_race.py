"""The race of `best`, on simulated games. `races.py` has the long simulations."""

import numpy as np
import pytest
from scipy import special

from arena.ratings import FieldPrior, assess_race
from arena.ratings.fit.model import ELO
from arena.ratings.planning.field_posterior import sample_strengths
from arena.scheduler.formats import Capacity, GameScore, Race
from tests.arena.ratings.planning.fields import Field
from tests.arena.ratings.planning.races import TRUTHS, field_of, figures, race_in


def test_the_posterior_matches_importance_sampling_from_the_prior():
    field = Field({"run": [0, 60, 20, 150, 90, 100]})
    names = field.checkpoints
    scores = [field.score(a, b, number) for a in names for b in names if a != b for number in range(2)]
    field.log.add((each.doctor, each.plague, *each[3:6]) for each in scores)
    prior = FieldPrior(names, field.runs)
    draws = sample_strengths(prior, None, 100_000, np.random.default_rng(1))
    odds = np.array([draws[:, names.index(each.doctor)] - draws[:, names.index(each.plague)] for each in scores]) / ELO
    weights = special.softmax(special.log_expit(odds.T * [each.half_points - 1 for each in scores]).sum(1))
    state = assess_race(prior, field.log)
    assert state.means == pytest.approx(weights @ draws, abs=8)
    assert state.chances == pytest.approx(np.bincount(draws.argmax(1), weights), abs=0.05)
    assert state.expected_loss == pytest.approx(weights @ (draws.max(1) - draws[:, state.pick]), rel=0.2)


def test_what_it_states_is_honest_over_every_kind_of_field():
    rows = [figures(truth, 20, seed) for truth in TRUTHS for seed in range(4)]
    mean = {key: np.mean([row[key] for row in rows]) for key in rows[0]}
    assert max(row["stated loss"] for row in rows) <= 15
    assert mean["true loss"] <= 15
    assert mean["pick is best %"] >= mean["pick's chance %"] - 15
    assert abs(mean["rating's bias"]) < 15
    assert mean["covered %"] >= 85


def test_it_finds_one_outlier_in_a_flat_run():
    field = Field({"run": np.eye(60)[37] * 200})
    field.play(race := race_in(field))
    assert race.outcome.names[race.outcome.pick] == "run-0037"


def test_the_games_depend_only_on_the_seed():
    def fixtures(seed, order):
        field, played = field_of("plateau", 12, 0), []
        race, due = race_in(field, seed=seed), []
        while not race.is_done:
            if race.can_plan:
                due += [game for block in race.next_fixtures(Capacity(40)) for game in block]
            else:
                played.append(due.pop(order))
                race.add_result(field.score(*played[-1]))
        return sorted(played)

    assert fixtures(1, 0) == fixtures(1, -1) != fixtures(2, 0)


def test_it_uses_up_its_time_and_no_more():
    field = field_of("equal", 20, 0)
    assert field.play(race_in(field, 0.01, 700), 700) == 700


def test_a_withdrawn_leader_is_not_picked():
    field = Field({"run": [0, 0, 100, 0, 0, 400]})
    race = race_in(field, 2)
    field.play(race, on_game=lambda count: count == 30 and race.withdraw("run-0005"))
    assert "run-0005" not in race.outcome.names
    assert race.outcome.names[race.outcome.pick] == "run-0002"


def test_it_ends_when_one_contender_is_left():
    field = Field({"run": [0, 0]})
    race = race_in(field, 0.01)
    field.play(race, on_game=lambda count: count == 5 and race.withdraw("run-0000"))
    assert (race.outcome.names, race.outcome.expected_loss) == (["run-0001"], 0)


def test_it_ends_although_every_game_is_a_repeat():
    field = Field({"run": [0, 0]})
    field.score = lambda doctor, plague, number: GameScore(doctor, plague, number, 2, 0, 0)
    race = Race(field.checkpoints, field.runs, field.log, {}, {}, tolerance=15, max_pairs=100, seed=0)
    assert field.play(race) == 200
    assert race.outcome.expected_loss > 15
