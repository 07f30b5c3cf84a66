"""Entrants, runs and games stay themselves through rename, backup, export and merge, and namesakes stay apart."""

import contextlib
import random
import shutil
import sys
import threading
from pathlib import Path

import pytest

from arena import Arena, ArenaError, Notice
from records.db import runs, tournaments
from records.db.database import open_store
from tests.housekeeping_model import Sequence
from tests.instant_games import instant_games, resigned_game
from tests.support import DATA, PATIENCE, finished_game, query, save_checkpoint, sgf_of

KINDS = {"command": {"command": [sys.executable, "bot.py"]}, "remote": {"remote": True}, "tcp": {"tcp": True}}


@pytest.fixture(autouse=True)
def no_processes():
    with instant_games():
        yield


def with_bot(db, kind="command", pairs=2):
    """Whichever database it is, its bot plays the same games."""
    library = Arena(db)
    library.register(name="bot", **KINDS[kind])
    library.tournament("bot", "random", pairs=pairs, seed=1)
    return library


def games_of(library):
    return {player.name: player.games for player in library.players()}


def old_copy(folder, release=1):
    shutil.copytree(DATA / f"release-{release}", folder)
    return f"{folder}/arena.db"


@pytest.mark.parametrize("seed", range(3))
def test_random_housekeeping_loses_doubles_and_misplaces_no_game(seed):
    assert Sequence(seed).run(90)["games"] > 30


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("route", ["merge", "import_games"])
def test_namesakes_stay_apart_even_with_equal_games(kind, route):
    here, there, events = with_bot("here.db", kind), with_bot("there.db", kind), []
    there.export("sgf")
    source = "there.db" if route == "merge" else "sgf"
    with contextlib.suppress(ArenaError):
        getattr(here, route)(source, on_event=events.append)
    assert games_of(here) == {"bot": 4}
    getattr(here, route)(source, prefix="their-")
    assert games_of(here) == {"bot": 4, "their-bot": 4}
    getattr(here, route)(source)
    assert games_of(here) == {"bot": 4, "their-bot": 4}


def test_namesakes_are_one_once_the_user_says_so(arena):
    here, there = with_bot("arena.db"), with_bot("there.db", pairs=3)
    assert "if both are the same player, use --map bot=bot" in arena("merge", "there.db", status=1).error
    assert here.merge("there.db", map="bot=bot").games == 2
    there.rename("bot", "robot")
    there.tournament("robot", "random", pairs=4)
    assert here.merge("there.db").games == 2 and games_of(here) == {"bot": 8}
    here.export("sgf")
    Arena("third.db").import_games("sgf")
    assert games_of(Arena("third.db")) == {"bot": 8}


def test_people_of_one_name_stay_apart():
    for db in ("here.db", "there.db"):
        with Arena(db).play("human", name="me", friend="you", seed=1) as game:
            game.submit(game.next_update(PATIENCE).legal_actions()[:1])
    assert Arena("here.db").merge("there.db", prefix="their-").entrants == ["their-me", "their-you"]
    assert len(Arena("here.db").games()) == 2


@pytest.mark.parametrize("is_old", [False, True])
def test_a_backup_and_an_export_add_nothing_after_a_rename(is_old):
    library = Arena(old_copy("old")) if is_old else with_bot("arena.db")
    library.backup("backup.db")
    library.export("sgf")
    total = len(library.games())
    for number, player in enumerate(library.players()):
        library.rename(player.name, f"renamed {number}")
    assert (library.merge("backup.db").known, library.import_games("sgf").known) == (total, total)
    assert len(library.games()) == total and all(player.name.startswith("renamed") for player in library.players())


def test_an_export_by_an_earlier_release_adds_nothing_after_a_rename():
    db = old_copy("old")
    Path("all.sgf").write_text("".join(sgf for (sgf,) in query("SELECT sgf FROM sgfs", db=db)))
    library = Arena(db)
    for old, new in (("program", "bot"), ("醫生", "doctor"), ("league", "first league")):
        library.rename(old, new)
    assert library.import_games("all.sgf").added == 0


def test_other_programs_records_add_nothing_after_a_rename():
    Path("a.sgf").write_text(sgf_of(finished_game(0), "ann", "bob"))
    library = Arena()
    library.import_games("a.sgf")
    library.rename("ann", "Ann")
    assert library.import_games("a.sgf", tournament="again").known == 1 and games_of(library) == {"Ann": 1, "bob": 1}


def test_a_game_that_has_been_given_its_names_does_not_come_back_without_them():
    Path("a.sgf").write_text(sgf_of(finished_game(0)))
    library = Arena()
    library.import_games("a.sgf")
    library.backup("backup.db")
    library.import_games("a.sgf", doctor="ann", plague="bob")
    assert (library.merge("backup.db").games, library.import_games("a.sgf").added) == (0, 0)
    assert Arena("backup.db").merge("arena.db").games == 0
    assert query("SELECT id, doctor, plague FROM results", db="backup.db") == [(1, "ann", "bob")]


@pytest.mark.parametrize("release", [1, 2])
def test_copies_of_an_old_database_that_are_upgraded_apart_know_their_past(release):
    one, other = (Arena(old_copy(folder, release)) for folder in ("one", "other"))
    for number, player in enumerate(other.players()):
        other.rename(player.name, f"renamed {number}")
    merged = one.merge(other.path)
    assert (merged.games, merged.entrants, merged.tournaments, merged.runs) == (0, [], [], [])


def test_an_entrant_that_an_earlier_release_renamed_is_known_by_its_games():
    one, other = old_copy("one"), old_copy("other")
    query("UPDATE entrants SET name = 'doctor' WHERE name = '醫生'", db=other)
    query("UPDATE sgfs SET sgf = replace(sgf, '醫生', 'doctor')", db=other)
    query("UPDATE games SET doctor_seed = 1, plague_seed = 2 WHERE doctor_seed IS NULL", db=one)
    query("UPDATE games SET doctor_seed = 1, plague_seed = 2 WHERE doctor_seed IS NULL", db=other)
    merged = Arena(one).merge(other)
    assert (merged.games, merged.entrant_names) == (0, {"doctor": "醫生"})


def test_namesakes_in_two_old_databases_stay_apart():
    one, other = old_copy("one"), old_copy("other")
    query("UPDATE _sqlite_migrations SET applied_at = '2026-01-01'", db=other)
    assert {"their-program", "their-clients"} <= set(Arena(one).merge(other, prefix="their-").entrants)


def test_copies_that_each_went_on_keep_all_their_games():
    here = with_bot("here.db")
    here.backup("there.db")
    for number, library in enumerate((here, there := Arena("there.db"))):
        with instant_games(lambda fixture, chance=random.Random(number): resigned_game(fixture, chance)):  # noqa: B008
            library.tournament("bot", "random", pairs=4)
    merged = here.merge("there.db")
    assert (merged.games, merged.known, here.elo().games) == (4, 4, 12)
    assert (there.merge("here.db").games, here.merge("there.db").games) == (4, 0)


def test_a_fixture_that_both_copies_played_alike_is_one_game():
    here = with_bot("here.db")
    here.backup("there.db")
    for library in (here, Arena("there.db")):
        library.tournament("bot", "random", pairs=3)
    assert here.merge("there.db").games == 0


def test_a_run_that_went_on_in_both_copies_becomes_two_that_each_resume():
    here, there = (Arena(old_copy(folder)) for folder in ("here", "there"))
    here.train(generations=2, games=4, pairs=0)
    there.train(generations=2, games=6, pairs=0)
    merged = here.merge(there.path)
    assert (merged.runs, merged.entrant_names) == (["net (2)"], {"net-1": "net (2)-1"})
    assert here.merge(there.path).runs == []
    for name in ("net", "net (2)"):
        here.train(name=name, generations=3, games=4, pairs=0)
    assert {player.name: player.parent for player in here.players() if player.run} == {
        "old": None,
        "net-0": None,
        "net-1": "net-0",
        "net-2": "net-1",
        "net (2)-1": "net-0",
        "net (2)-2": "net (2)-1",
    }
    back = there.merge(here.path)
    assert sorted(back.runs) == ["net", "net (3)"] and back.entrant_names["net (2)-2"] == "net-2"
    with open_store(here.path) as ours, open_store(there.path) as theirs:
        assert runs.checkpoint_path(theirs, "net").read_bytes() == runs.checkpoint_path(ours, "net (2)").read_bytes()
    assert len(list(Path("there/arena.db.files/runs").iterdir())) == 2


def test_a_run_that_waits_for_the_lock_plays_whoever_has_the_name_by_then():
    library, is_waiting = Arena(), threading.Event()
    Path("in").mkdir()
    save_checkpoint("in/a.pt", 1)

    def on_event(event):
        if isinstance(event, Notice) and event.text.startswith("Waiting"):
            is_waiting.set()

    def watch():
        with contextlib.suppress(ArenaError):
            library.watch("in", once=True, pairs=1, sims=1, interval=0.01, on_event=on_event)

    with open_store(library.path, "create") as store, store.exclusive(tournaments.lock_name("league")):
        (thread := threading.Thread(target=watch)).start()
        assert is_waiting.wait(60)
        library.rename("a", "first")
        library.register(save_checkpoint("b.pt", 2), name="a", sims=1)
    thread.join()
    models = {player.name: player.sha256 for player in library.players()}
    seats = [seat for game in library.games() for seat in (game.record.doctor, game.record.plague) if seat.model]
    assert seats and all(seat.model == models[seat.name] for seat in seats)


def test_a_persons_game_is_not_stored_under_an_opponent_that_was_replaced_meanwhile(monkeypatch):
    library = Arena()
    library.register(save_checkpoint("a.pt", 1), sims=1)

    def replace_opponent(*_arguments, **_keywords):
        library.remove("a", yes=True)
        library.register(save_checkpoint("a.pt", 2), sims=1)

    monkeypatch.setattr("arena.human.game.ensure_compiled", replace_opponent)
    with pytest.raises(ArenaError, match="'a' has just been renamed or removed"), library.play("a", name="me"):
        pass


@pytest.mark.parametrize("is_old", [False, True])
def test_the_id_of_a_removed_game_is_never_used_again(is_old):
    library = Arena(old_copy("old")) if is_old else with_bot("arena.db")
    last = library.games()[-1]
    library.remove(tournament=last.tournament, yes=True)
    library.clean()
    library.tournament("random", "query", name="next", pairs=1)
    assert min(game.id for game in library.games(tournament="next")) > last.id
    with pytest.raises(ArenaError, match="has been removed"):
        library.show(last.id)


def test_a_users_own_view_and_index_survive_the_upgrade():
    db = old_copy("old")
    query("CREATE VIEW long_games AS SELECT id FROM games WHERE turns > 5", db=db)
    query("CREATE INDEX by_turns ON games (turns)", db=db)
    before = query("SELECT * FROM long_games ORDER BY id", db=db)
    Arena(db).players()
    assert query("SELECT * FROM long_games ORDER BY id", db=db) == before != []
    assert query("SELECT count(*) FROM sqlite_master WHERE name = 'by_turns'", db=db) == [(1,)]
    assert query("PRAGMA foreign_key_check", db=db) == []
