"""The tournament formats alone, with no process, clock or database."""

import random
from collections import Counter

import numpy as np
import pytest

from arena.ratings import GameLog, Goal
from arena.ratings.sprt.sequential import SequentialTest, Verdict
from arena.scheduler.formats import Capacity, FixedPairs, GameScore, SequentialMatch, TargetError
from records.db.entrants import Entrant, EntrantKind
from records.db.games import SCORES
from records.db.tournaments import SprtBounds

ELO = {"a": 0, "b": 40, "c": 90, "d": 150}
CAPACITY = Capacity(40)


def score_of(doctor, plague, number):
    chance = random.Random(f"{doctor} {plague} {number}")
    wins = chance.random() < 1 / (1 + 10 ** ((ELO[plague] - ELO[doctor]) / 400))
    start = random.Random(f"{sorted((doctor, plague))} {number}").getrandbits(60)
    return GameScore(doctor, plague, number, 2 * wins, start, chance.getrandbits(60))


def target_error(error=50, pairs_begun=None, played=None):
    entrants = {name: Entrant(name, EntrantKind.NETWORK) for name in ELO}
    log = GameLog(np.empty(0, SCORES), {name: i for i, name in enumerate(ELO)}, entrants, has_pool=False)
    return TargetError(Goal(targets=list(ELO), error=error), log, pairs_begun or {}, played or {})


def play(format, order, queue=None, without=None):
    """Play until the format is done or stuck. `order` sorts the games in play by when they finish."""
    queue, finished = [] if queue is None else queue, []
    while not format.is_done:
        if format.can_plan:
            queue += [game for block in format.next_fixtures(CAPACITY) for game in block]
            queue.sort(key=order)
        elif game := next((game for game in queue if without not in game), None):
            queue.remove(game)
            finished.append(game)
            format.add_result(score_of(*game))
        else:
            break
    return finished


def in_order(game):
    return 0


def doctors_wins_first(game):
    return -score_of(*game).half_points


def at_random(game):
    return random.Random(str(game)).random()


@pytest.mark.parametrize("order", [doctors_wins_first, at_random])
def test_the_games_of_a_rating_do_not_depend_on_which_finish_first(order):
    assert sorted(play(target_error(), order)) == sorted(play(target_error(), in_order))


def test_a_rating_plays_each_fixture_once_and_both_games_of_each_pair():
    games = play(format := target_error(), at_random)
    assert format.has_reached_goal
    assert len(set(games)) == len(games)
    assert {(plague, doctor, number) for doctor, plague, number in games} == set(games)


def test_a_rating_plans_more_while_earlier_games_are_in_play():
    format = target_error(error=20)
    blocks = format.next_fixtures(CAPACITY)
    assert {block.wave for block in blocks} == {0, 1}
    for game in (game for block in blocks if block.wave == 0 for game in block):
        assert not format.can_plan
        format.add_result(score_of(*game))
    assert {block.wave for block in format.next_fixtures(CAPACITY)} == {2}


def test_an_absent_player_does_not_hold_up_the_others():
    format = target_error()
    queue = [game for block in format.next_fixtures(CAPACITY) for game in block]
    format.set_absent({"d"})
    play(format, in_order, queue, without="d")
    assert format.last_round.reached and not format.is_done
    assert all("d" in game for game in queue)
    format.set_absent(set())
    play(format, in_order, queue)
    assert format.is_done and format.has_reached_goal and not queue


def test_a_withdrawn_entrant_is_not_waited_for():
    format = target_error()
    queue = [game for block in format.next_fixtures(CAPACITY) for game in block]
    format.withdraw("d")
    play(format, in_order, queue, without="d")
    assert format.is_done and format.last_round.reached and not format.has_reached_goal


def test_the_gaps_of_a_stopped_rating_are_played_first():
    format = target_error(pairs_begun={("a", "b"): 3}, played={("a", "b"): {0, 2}, ("b", "a"): {0, 1}})
    first, *others = format.next_fixtures(CAPACITY)
    assert list(first) == [("a", "b", 1), ("b", "a", 2)]
    assert all(block.wave > 0 for block in others)
    assert all(block.numbers.start >= 3 for block in others if {*block.pairing} == {"a", "b"})


def test_a_rating_asks_for_no_more_than_fits_into_the_time():
    assert 0 < sum(map(len, target_error(error=10).next_fixtures(Capacity(40, games_in_time=30)))) <= 30


@pytest.mark.parametrize("order", [doctors_wins_first, at_random])
def test_an_sprt_reaches_the_same_verdict_on_the_same_pair_in_any_order(order):
    tests = [SequentialTest(SprtBounds(0, 50)) for _ in range(2)]
    for test, each in zip(tests, (in_order, order), strict=True):
        play(SequentialMatch(("d", "a"), 1000, {}, test), each)
    assert tests[0].verdict is Verdict.BETTER
    assert tests[0].path == tests[1].path


def test_an_sprt_starts_only_a_little_more_than_it_has_counted():
    (block,) = SequentialMatch(("d", "a"), 1000, {}, SequentialTest(SprtBounds(0, 50))).next_fixtures(CAPACITY)
    assert block.numbers == range(CAPACITY.pairs + 1)


def test_fixed_pairs_plays_exactly_the_missing_games():
    games = play(FixedPairs([("a", "b"), ("c", "a")], 30, {("b", "a"): {0, 7, 99}}), in_order)
    assert Counter(game[:2] for game in games) == {("a", "b"): 30, ("b", "a"): 28, ("c", "a"): 30, ("a", "c"): 30}
