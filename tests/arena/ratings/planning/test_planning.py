from itertools import combinations

import numpy as np
import pytest

from arena.ratings import LADDER, Goal, Obstacle, plan_round
from tests.arena.ratings import simulations
from tests.arena.ratings.leagues import League, Openings, generations

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fifty():
    return simulations.cost_of_rating(50, trials=10)


@pytest.fixture(scope="module")
def two_hundred():
    return simulations.cost_of_rating(200, trials=3)


def margins(league):
    return {row.name: row.rating.margin for row in league.table().rows}


def rated(count, span=200, **options):
    league = generations(count, span, **options)
    assert league.rate().reached
    return league


def test_fifty_generations_need_at_most_350_games_each(fifty):
    assert max(fifty["games each"]) <= 350


def test_two_hundred_need_no_more_each(fifty, two_hundred):
    assert np.mean(two_hundred["games each"]) <= np.mean(fifty["games each"])


def test_choosing_opponents_by_their_ratings_does_not_stretch_a_large_field(two_hundred):
    assert np.mean(two_hundred["slope on the truth"]) == pytest.approx(1, abs=0.025)


def test_a_newcomer_needs_at_most_650_games(fifty):
    assert np.mean(fifty["newcomer's games"]) <= 650


def test_a_newcomer_sets_off_few_games_among_the_old(fifty):
    assert np.mean(fifty["of those among the old"]) <= 30


def test_the_intervals_cover_when_play_stops_by_them(fifty):
    assert 0.93 <= np.mean(fifty["covered"]) <= 0.97


def test_there_are_few_batches(fifty):
    """Two are in play at a time, so this is as many waits as eight rounds with a barrier."""
    assert max(fifty["batches"]) <= 16


def test_the_games_are_estimated_before_any_is_played(fifty):
    assert 0.8 <= np.mean(fifty["first estimate over games"]) <= 1.4


def test_run_again_it_plans_nothing():
    league = rated(6)
    games, last = league.games, league.rate()
    assert (league.games, last.games_left) == (games, 0)
    assert last.widest == pytest.approx(max(margin for name, margin in margins(league).items() if name not in LADDER))


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("weakest", [0, 700, 1300])
def test_a_small_field_is_linked_to_random_through_close_pairings(count, weakest):
    league = rated(count, 50, weakest=weakest)
    assert margins(league)["random"] <= 150
    assert league.games <= 2600
    lopsided = sum(pairs for (a, b), pairs in league.pairs.items() if abs(league.elo[a] - league.elo[b]) > 600)
    assert lopsided <= 0.1 * league.pairs.total()


def test_a_newcomer_begins_near_its_predecessor():
    league = rated(12, 1100)
    old = [name for name in league.elo if name not in LADDER]
    plan = plan_round(Goal(targets=["new"], error=30, opponents=old, predecessors={"new": "gen3"}), league.table())
    assert all("new" in pairing for pairing in plan.pairs)
    opponents = [league.elo[a] for (a, _), pairs in plan.pairs.items() for _ in range(pairs)]
    assert np.mean(opponents) == pytest.approx(league.elo["gen3"], abs=150)


def test_predecessors_in_a_circle_do_no_harm():
    goal = Goal(targets=list("abcd"), error=60, predecessors={"a": "b", "b": "a", "c": "d", "d": "d"})
    assert League(dict.fromkeys("abcd", 0)).play_to(goal).reached


@pytest.mark.parametrize(("elo", "obstacle"), [(4000, Obstacle.TOO_STRONG), (-2000, Obstacle.TOO_WEAK)])
def test_an_entrant_far_from_everybody_is_given_up_cheaply(elo, obstacle):
    league = rated(6)
    league.elo["new"] = elo
    last = league.rate()
    assert (last.unreached, last.reached) == ({"new": obstacle}, False)
    assert league.games_of("new") <= 400
    assert not plan_round(league.goal(), league.table()).pairs


def test_a_swept_group_is_given_up_and_the_rest_are_rated():
    last = League({"a": 0, "b": 20, "c": 2000, "d": 2030, "e": 2050}).play_to(Goal(targets=list("abcde"), error=30))
    assert last.warnings() == [
        "Still too uncertain: a and b lost all or nearly all games against the rest; a weaker opponent is needed."
    ]


@pytest.mark.parametrize("seed", range(6))
def test_a_field_that_sweeps_every_built_in_is_rated_but_not_linked(seed):
    last = generations(4, 100, seed, weakest=4000).rate()
    assert (last.reached, last.unlinked) == (True, {"random": Obstacle.TOO_WEAK})
    assert last.warnings() == []


def test_a_match_stops_near_its_target():
    league = League({"a": 80, "b": 0})
    assert league.play_to(Goal(targets=["a", "b"], error=30)).reached
    assert 27 < league.table().difference("a", "b").rating().margin <= 30


def test_a_gauntlets_opponents_need_only_rough_ratings():
    league = League({"new": 0, "a": -60, "b": -20, "c": 20, "d": 60})
    goal = Goal(targets=["new"], error=30, linked=list("abcd"), pairs_left={("new", name): 0 for name in "abcd"})
    assert league.play_to(goal, cap=5000).reached
    assert (len(league.pairs), league.games) == (4, league.games_of("new"))
    assert league.games <= 650


def test_the_cap_is_kept_and_named():
    league = League(dict.fromkeys("abcd", 0))
    last = league.play_to(
        Goal(targets=list("abcd"), error=10, pairs_left=dict.fromkeys(combinations("abcd", 2), 0)), 30
    )
    assert set(league.pairs.values()) == {30}
    assert last.unreached == dict.fromkeys("abcd", Obstacle.CAP)


def test_too_few_starting_positions_end_the_run():
    league = League({"a": 0, "b": 20, "c": 50}, openings=Openings(3, 0.4, 0.3))
    assert Obstacle.FEW_STARTS in league.play_to(Goal(targets=list("abc"), error=30)).unreached.values()
    assert league.games < 10_000


def test_an_entrant_with_no_opponent_is_told_so():
    assert plan_round(Goal(targets=["a"], error=30), None).unreached == {"a": Obstacle.NO_OPPONENT}
    assert plan_round(Goal(targets=["a"], error=30, opponents=["b"], pairs_left={}), None).unreached == {
        "a": Obstacle.NO_OPPONENT
    }


def test_slow_opponents_are_avoided():
    league = League(dict.fromkeys(["a", "b", "c", "slow"], 0))
    league.play(dict.fromkeys(combinations(league.elo, 2), 150))
    league.elo["new"] = 0
    costs = dict.fromkeys(league.elo, 1.0) | {"slow": 50.0}
    assert league.play_to(Goal(targets=["new"], error=30, opponents=list(league.elo), costs=costs)).reached
    assert league.pairs["new", "slow"] <= 0.05 * league.games_of("new") / 2


def test_rounds_and_shares_are_not_too_small():
    names = [f"gen{number}" for number in range(5)]
    pairs = plan_round(Goal(targets=names, error=30, min_round=200, min_share=10), None).pairs
    assert sum(pairs.values()) >= 200
    assert min(pairs.values()) >= 10


@pytest.mark.parametrize(("active", "unreached"), [([], {"new": Obstacle.NO_OPPONENT}), (["gen9"], {})])
def test_a_newcomer_to_a_retired_field_is_rated_as_well_as_it_can_be(active, unreached):
    league = rated(10)
    league.elo["new"] = 620
    opponents = [*LADDER, *active]
    last = league.play_to(Goal(targets=["new"], error=30, opponents=opponents, linked=["random"], guesses=LADDER))
    assert last.unreached == unreached
    assert margins(league)["new"] < 100
    assert 100 < league.games_of("new") < 2500
