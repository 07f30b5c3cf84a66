from collections import Counter
from dataclasses import replace

import pytest

from players.tactics.puzzles.mining import CATEGORIES, MAX_DEFENCES, find_puzzle, fresh_game, mine_suite
from players.tactics.puzzles.puzzle import Puzzle, PuzzleKind
from players.tactics.puzzles.suite import read_suite, shipped_suite, write_suite
from referee import ArenaError
from tests.players.tactics.plain import has_won, successors, wins


@pytest.fixture(scope="module")
def suite():
    return shipped_suite()


def categories(puzzles):
    return Counter((puzzle.kind, puzzle.turns, puzzle.side) for puzzle in puzzles)


def test_the_shipped_suite_is_even_and_varied(suite):
    assert categories(suite) == dict.fromkeys(CATEGORIES, 120)
    assert max(Counter(puzzle.position.tiles for puzzle in suite).values()) == 2


def test_every_shipped_solution_holds(suite):
    assert all(puzzle.is_solved_by(puzzle.solution) for puzzle in suite)


def test_shipped_puzzles_are_what_mining_finds_there(suite):
    for puzzle in suite[::40]:
        assert find_puzzle(puzzle.game()) == puzzle


@pytest.mark.parametrize("kind", PuzzleKind)
def test_exactly_the_turns_that_keep_the_result_solve_a_puzzle(suite, kind):
    puzzles = [puzzle for puzzle in suite if (puzzle.kind, puzzle.turns) == (kind, 1)]
    for puzzle in sorted(puzzles[:12], key=lambda puzzle: len(successors(puzzle.game())))[:2]:
        game, solved = puzzle.game(), 0
        for after in successors(game).values():
            keeps = has_won(after, puzzle.side, 0) if kind is PuzzleKind.WIN else not wins(after, 1)
            assert puzzle.is_solved_by(after.history[game.ply :]) == keeps
            solved += keeps
        assert solved >= 1
        assert kind is PuzzleKind.WIN or solved <= MAX_DEFENCES


def test_only_one_whole_legal_turn_is_an_answer(suite):
    for puzzle in suite[:20]:
        solution = list(puzzle.solution)
        for answer in ([], solution[:-1], solution[1:], [*solution, 48], [99]):
            assert not puzzle.is_solved_by(answer)


def test_mining_is_even_and_follows_its_seed():
    progress = []
    mined = mine_suite(10, seed=2, on_game=progress.append)
    assert categories(mined) == dict.fromkeys(CATEGORIES, 1)
    assert progress[-1] == 10
    assert mine_suite(10, games=(fresh_game(2, number) for number in range(len(progress)))) == mined
    assert read_suite(write_suite(mined)) == mined


def test_mining_takes_no_position_twice():
    once = mine_suite(100, games=[fresh_game(2, number) for number in range(4)])
    again = mine_suite(100, games=[fresh_game(2, number % 4) for number in range(12)])
    assert 0 < len(once) <= 8
    assert len({puzzle.position for puzzle in again}) == len(again)


@pytest.mark.parametrize(
    ("notes", "cause"),
    [({}, "has no XP"), ({"XP": "win 9 ii"}, "bad XP"), ({"XP": "win 1 aa"}, "solution is not one legal turn")],
)
def test_a_record_that_is_no_puzzle_is_refused(suite, notes, cause):
    with pytest.raises(ArenaError, match=cause):
        Puzzle.from_record(replace(suite[0].to_record(), notes=notes))


def test_a_puzzle_stops_at_the_start_of_a_turn(suite):
    record = suite[0].to_record()
    with pytest.raises(ArenaError, match="start of a turn"):
        Puzzle.from_record(replace(record, history=record.history[:-1]))
