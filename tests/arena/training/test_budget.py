import pytest

from arena.training.budget import Budget, Spent


def spent(generations=0, seconds=0.0, games=0, seconds_before=0.0, games_before=0):
    return Spent(generations, seconds, games, seconds_before, games_before)


def test_a_run_ends_at_whichever_limit_comes_first():
    budget = Budget(minutes=10, generations=4, pairs=10)
    assert budget.run_done(spent(1, 300)) == 0.5
    assert budget.run_done(spent(3, 60), within_generation=0.5) == 0.875


@pytest.mark.parametrize(("minutes", "span"), [(60, 300), (10, 120), (3, 60)])
def test_minutes_alone_are_cut_into_equal_generations(minutes, span):
    assert Budget(minutes, pairs=10).generation_done(spent(seconds=span / 2, games=10**6)) == 0.5


def test_the_last_generation_takes_what_is_left():
    assert Budget(10, pairs=10).generation_done(spent(seconds=520, seconds_before=440)) == 0.5


@pytest.mark.parametrize(("minutes", "rating"), [(60, 15), (10, 15), (10, 40), (4, 20)])
def test_a_timed_run_ends_on_time_and_keeps_a_tenth_for_its_closing_rating(minutes, rating):
    budget, seconds, generations = Budget(minutes), 20 + rating, 1
    while budget.run_done(Spent(generations, seconds, 0, seconds, 0, rating)) < 1:
        began = seconds
        while budget.generation_done(Spent(generations, seconds, 0, began, 0, rating)) < 1:
            seconds += 1
        seconds, generations = seconds + rating, generations + 1
    closing = budget.closing_seconds(Spent(generations, seconds, 0, seconds, 0, rating))
    assert seconds + closing == pytest.approx(60 * minutes, abs=1) and closing == pytest.approx(6 * minutes, abs=1)
    assert generations * rating <= 60 * minutes / 5


@pytest.mark.parametrize(("seconds_per_game", "training_ends"), [(None, 3240), (0.01, 3548), (10.0, 3240)])
def test_only_the_time_that_the_closing_rating_needs_is_kept_for_it(seconds_per_game, training_ends):
    progress = Spent(5, training_ends, 0, 0, 0, seconds_per_rating_game=seconds_per_game)
    assert Budget(60).run_done(progress) == pytest.approx(1)


def test_games_grow_by_generation_and_can_be_capped():
    budget = Budget(generations=3, games=100, growth=2)
    assert budget.generation_done(spent(2, games=400, games_before=300)) == 0.25
    assert budget.generation_done(spent(2, games=400, games_before=300), max_games=200) == 0.5
