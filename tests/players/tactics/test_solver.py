import gzip
import json

import pytest

from players.tactics import solver
from players.tactics.solver import Answer, find_defence, find_win, list_defences, solve
from referee import ArenaError, Game, random_setup
from tests.players.tactics.plain import board, has_won, positions, successors, wins


def after(game, actions):
    return game.after_move(bytes(actions))


def first_win(turns):
    starts = (game for seed in range(100) for game in positions(seed))
    return next(game for game in starts if (win := find_win(game, turns)).actions and win.turns == turns)


def test_it_agrees_with_the_exhaustive_search(shared):
    with gzip.open(shared / "conformance" / "forced-wins.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    for row in rows:
        game, fewest = Game(row["tiles"], row["history"]), row["wins_in"]
        for turns in (1, 2, 3):
            assert (solve(game, turns) is not None) == (fewest is not None and fewest <= turns)
        if fewest:
            solution = find_win(game, 3)
            assert solution.turns == fewest
            played = after(game, solution.actions)
            assert played.winner == row["side"] or find_defence(played, fewest - 1).answer is Answer.NONE


def test_wins_in_two_are_those_of_plain_enumeration():
    answers = []
    for seed in range(60):
        game = positions(seed)[-3]
        if len(successors(game)) > 15 or solve(game, 1):
            continue
        actions = solve(game, 2)
        assert has_won(after(game, actions), game.to_move, 1) if actions else not wins(game, 2)
        answers.append(bool(actions))
        if answers.count(True) >= 3 and answers.count(False) >= 3:
            return
    pytest.fail(f"too few positions of each kind: {answers}")


@pytest.mark.parametrize("seed", range(6))
def test_defences_are_those_of_plain_enumeration(seed):
    game = min(positions(seed)[-4:], key=lambda game: len(successors(game)))
    safe = {key for key, played in successors(game).items() if played.is_over or not wins(played, 1)}
    assert {board(after(game, actions).state()) for actions in list_defences(game, 1, 10_000)} == safe
    solution = find_defence(game, 1)
    assert solution.answer is (Answer.FOUND if safe else Answer.NONE)
    assert not safe or board(after(game, solution.actions).state()) in safe


def test_nothing_is_won_after_the_turn_limit():
    def at_turn(game, turn):
        """Return the same position at a later turn number, by adding passes, which a game's history may contain."""
        tokens = game.state()["tokens"][0].tolist()
        return Game(game.tiles, game.history + bytes(tokens[t % 2] for t in range(game.turn, turn)))

    game = first_win(2)
    last = 99 - (game.turn + 1) % 2
    assert solve(at_turn(game, last - 2), 2) is not None
    assert solve(at_turn(game, last), 2) is None
    assert find_win(at_turn(game, last), 10**30).answer is Answer.NONE
    assert find_defence(at_turn(game, 99), 5).answer is Answer.FOUND


def test_a_budget_that_runs_out_gives_unknown():
    game = first_win(3)
    whole = find_win(game, 3)
    assert find_win(game, 3, whole.nodes + 1) == whole
    short = find_win(game, 3, whole.nodes - 1)
    assert (short.answer, short.turns, short.actions, short.nodes) == (Answer.UNKNOWN, 2, (), whole.nodes - 1)
    lost = after(game, whole.actions)
    assert (find_defence(lost, 3).answer, find_defence(lost, 3).turns) == (Answer.NONE, 2)
    assert find_defence(lost, 2, 3).answer is Answer.UNKNOWN
    assert list_defences(lost, 2, 5) == []
    assert list_defences(lost, 2, 5, nodes=3) is None


def test_pausing_changes_nothing(monkeypatch):
    game = first_win(3)
    whole = find_win(game, 3)
    monkeypatch.setattr(solver, "NODES_PER_CALL", 7)
    assert find_win(game, 3) == whole


@pytest.mark.parametrize("turns", [0, -1, 1.5, "2", None, True])
def test_bad_turns_are_refused(turns):
    with pytest.raises(ArenaError, match="turns must be a whole number of at least 1"):
        solve(positions(0)[0], turns)


def test_only_the_start_of_a_turn_is_solved():
    start, won = positions(0)[0], first_win(1)
    for game, cause in [
        (Game(random_setup(0).tiles), "still in its set-up"),
        (after(start, start.legal_actions()[:1]), "middle of turn 1"),
        (after(won, solve(won, 1)), "is over"),
        (random_setup(0), "needs a Game, not Position"),
    ]:
        with pytest.raises(ArenaError, match=cause):
            solve(game, 1)
