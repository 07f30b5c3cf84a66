"""A person's game is one record, saved as it is played."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from arena import Arena, ArenaError
from players.agents.baselines import random_move
from records.db import ongoing_games
from records.db.database import open_store
from records.record import GameFlags, Record, Seat
from referee import Game, Reason, Side
from tests.support import DATA, PATIENCE, finished_game, query, start_of

pytestmark = pytest.mark.slow


def next_position(game):
    while game.outcome is None:
        if isinstance(position := game.next_update(PATIENCE), Game):
            return position
    return None


def move(game, times):
    """Play the given number of moves, or until the game ends, and wait for the reply to the last."""
    position = next_position(game)
    for _ in range(times):
        if position:
            game.submit(random_move(position, 0))
            position = next_position(game)


def begun(moves=1, db=None, **options):
    with Arena(db).play("random", side="plague", name="Mei", load=Record.of(start_of()), seed=1, **options) as game:
        move(game, moves)
    return game.id


def test_each_turn_is_saved_to_the_one_game_which_goes_on_between_the_same_two():
    library = Arena()
    with library.play(load=begun()) as game:
        assert game.names == {Side.PLAGUE: "Mei", Side.DOCTOR: "random"}
        move(game, 1)
        assert library.show(1).turns == 4
        for turns in (2, 0):  # The second was played before the game was left.
            game.take_back()
            next_position(game)
            assert library.show(1).turns == turns
        with pytest.raises(ArenaError, match="game 1 is already running"), library.play(load=1):
            pass
    with library.play(load=1) as game:
        move(game, 99)
    (stored,) = library.games()
    assert (stored.id, stored.plague, library.show(1).outcome) == (1, "Mei", game.outcome)
    assert library.elo(include="people").games == 1 and not library.verify().problems


def test_nothing_is_stored_until_the_person_moves():
    lost = finished_game(0)
    before_the_end = Game(lost.tiles, lost.history[: -lost.turn_lengths[-1]])
    with Arena().play("alphabeta-1", side=lost.winner.other, load=Record.of(before_the_end)) as game:
        assert next_position(game) is None and game.outcome.winner is lost.winner
    assert (game.id, begun(0), Arena().count_games()) == (None, None, 0)


def test_a_game_from_anothers_turns_is_never_rated(arena):
    library, source = Arena(), begun(2)
    with library.play("mcts-2", load=source) as game:
        move(game, 99)
    record = library.show(game.id)
    assert game.id != source and GameFlags.UNRATED in record.kind
    assert record.opening == len(library.show(source).history)
    assert [turn.opening for turn in library.analyse(game.id, with_="mcts-2").turns[:5]] == [True] * 4 + [False]
    arena("export", "a.sgf")
    arena("import", "a.sgf", "--db", "other.db")
    for scope in (("--include", "people"), ("--tournament", "people"), ("--include", "people", "--db", "other.db")):
        assert "another game's position" in arena("elo", *scope, status=1).error


def test_resigning_ends_the_game():
    with Arena().play(load=begun()) as game:
        next_position(game)
        game.resign()
        assert next_position(game) is None
    assert (game.outcome.reason, game.outcome.winner) == (Reason.RESIGNATION, Side.DOCTOR)
    assert Arena().show(1).outcome == game.outcome and not Arena().verify().problems


@pytest.mark.parametrize("how", ["merge", "import"])
def test_an_earlier_and_a_later_state_of_a_game_stay_one_game(arena, how):
    def keep(name):
        arena("backup" if how == "merge" else "export", path := f"{name}.{'db' if how == 'merge' else 'sgf'}")
        return path

    begun()
    early = keep("early")
    with Arena().play(load=1) as game:
        move(game, 99)
    late = keep("late")
    for database, sources in (("arena.db", [early]), ("other.db", [early, late, early])):
        for source in sources:
            arena(how, source, "--db", database)
        assert [stored.reason for stored in Arena(database).games()] == [game.outcome.reason]


def test_every_unfinished_game_is_offered_but_none_that_release_2_stored_again():
    begun()
    whole, seats = finished_game(0), {"doctor": Seat("random"), "plague": Seat("Mei"), "kind": GameFlags.PERSON}
    with open_store(Path("arena.db"), "write") as store:
        for number in range(1, 13):
            ongoing_games.begin(store, "people", Record.of(start_of(number), seed=number, **seats))
        for ply in (9, 9 + whole.turn_lengths[0]):
            ongoing_games.begin(store, "people", Record.of(Game(whole.tiles, whole.history[:ply]), **seats))
        assert [game.id for game in ongoing_games.unfinished(store)] == [15, *range(13, 0, -1)]


def test_a_person_with_a_built_ins_name_is_renamed_by_the_upgrade(arena, monkeypatch):
    shutil.copytree(DATA / "release-2", ".", dirs_exist_ok=True)
    with closing(sqlite3.connect("arena.db")) as old, old:
        person = old.execute("INSERT INTO entrants (name, kind) VALUES ('alphabeta-7', 'person')").lastrowid
        old.execute("UPDATE games SET doctor = ?, number = NULL WHERE id = 1", [person])
    assert Arena().show(1).doctor.name == "alphabeta-7 (person)"
    assert Arena().match("alphabeta-7", "random", pairs=1, workers=1).played == 2
    monkeypatch.setattr("getpass.getuser", lambda: "expert")
    with Arena().play("random") as game:
        assert game.names[game.side] == "you"
    assert query("SELECT kind FROM entrants WHERE name = 'alphabeta-7'") == [("builtin",)]
