import pytest

from arena.training.budget import Budget, Spent


def spent(generations=0, seconds=0.0, games=0, seconds_before=0.0, games_before=0):
    return Spent(generations, seconds, games, seconds_before, games_before)


def test_a_run_ends_at_whichever_limit_comes_first():
    budget = Budget(minutes=10, generations=4)
    assert budget.run_done(spent(1, 300)) == 0.5
    assert budget.run_done(spent(3, 60), within_generation=0.5) == 0.875


@pytest.mark.parametrize(("minutes", "span"), [(60, 300), (10, 120), (3, 60)])
def test_minutes_alone_are_cut_into_equal_generations(minutes, span):
    assert Budget(minutes).generation_done(spent(seconds=span / 2, games=10**6)) == 0.5


def test_the_last_generation_takes_what_is_left():
    assert Budget(10).generation_done(spent(seconds=520, seconds_before=440)) == 0.5


def test_games_grow_by_generation_and_can_be_capped():
    budget = Budget(generations=3, games=100, growth=2)
    assert budget.generation_done(spent(2, games=400, games_before=300)) == 0.25
    assert budget.generation_done(spent(2, games=400, games_before=300), max_games=200) == 0.5
