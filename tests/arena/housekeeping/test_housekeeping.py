"""Listing, renaming, editing, removing and cleaning, on release 1's database and on new ones."""

import io
import os
import shutil
from pathlib import Path

import pytest

from arena import Arena, ArenaError, Standing
from arena.scheduler import progress
from records import read_sgf
from records.db import tournaments
from records.db.database import open_store
from tests.support import DATA, finished_game, import_rows, query, save_checkpoint, sgf_of

pytestmark = pytest.mark.slow


@pytest.fixture
def old():
    shutil.copytree(DATA / "release-1", ".", dirs_exist_ok=True)
    return Arena()


def test_a_renamed_entrant_keeps_its_games_and_they_replay(arena):
    arena("register", save_checkpoint("a.pt"), "--name", "gne5", "--sims", 2)
    arena("tournament", "gne5", "gne5@1~2", "random", "--pairs", 1, "--workers", 1)
    arena("match", "random", "gne5", "--pairs", 1, "--workers", 1)
    said = arena("register", "a.pt", "--name", "gen [5]", "--sims", 2)
    assert "no entrant 'gen [5]' was created; `arena rename gne5 'gen [5]'`" in said.err
    also = arena("rename", "gne5", "gen [5]", "--json").json["also"]
    assert also == {"gne5@1~2": "gen [5]@1~2", "random v gne5": "random v gen [5]"}
    arena("rename", "league", "first; league")
    assert arena("tournament", "--resume", "--name", "first; league", "--json").json["played"] == 0
    assert arena("match", "random", "gen [5]", "--pairs", 1, "--json").json["played"] == 0
    assert arena("verify", "--replay", 8, "--workers", 1, "--json").json == {
        "checked": 8,
        "replayed": 8,
        "problems": [],
        "inconclusive": [],
    }
    arena("export", "out")
    records = [read_sgf(file.read_bytes())[0] for file in Path("out").iterdir()]
    assert {record.doctor.name for record in records} == {"gen [5]", "gen [5]@1~2", "random"}
    assert {record.event for record in records} == {"first; league", "random v gen [5]"}


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("random x", "built-in"),
        ("old net-0", "taken"),
        ("old mcts-5", "is a built-in.s name; choose another"),
        ("nobody x", "no entrant or tournament"),
    ],
)
def test_a_wrong_rename_changes_nothing(old, names, words):
    before = old.players(builtins=True)
    with pytest.raises(ValueError, match=words):
        old.rename(*names.split())
    assert old.players(builtins=True) == before


def test_release_1s_run_goes_on_after_its_generation_is_renamed(arena, old):
    assert [(player.name, player.run) for player in old.players() if player.run] == [("old", "run"), ("net-0", "net")]
    old.rename("net-0", "first")
    run = old.train(generations=2, games=4, pairs=0)
    assert [generation.name for generation in run.generations] == ["first", "net-1"]
    assert (old.players()[-1].parent, old.runs()[0].newest) == ("first", "first") and not old.verify().problems


def test_tags_choose_rows_and_hidden_games_still_count(arena):
    import_rows(arena, [("a", "b", 6, 2), ("b", "a", 3, 5), ("b", "c", 6, 2), ("c", "b", 2, 6)])
    everyone = {row["name"]: row for row in arena("elo", "--json").json["players"]}
    arena("edit", "a", "--tag", "wide", "--tag", "old", "--note", "=two\nlines", "--generation", 4)
    assert arena("edit", "a", "--untag", "old", "--json").json["tags"] == ["wide"]
    arena("edit", "c", "--tag", "wide")
    arena("retire", "b")
    for flags in (("--tag", "wide"), ("--hide-retired",)):
        first, last = arena("elo", *flags, "--json").json["players"]
        assert (first["name"], first["generation"], last["name"]) == ("a", 4, "c") and first["elo"] == everyone["a"][
            "elo"
        ]
        assert first["better_than_next"] > everyone["a"]["better_than_next"] and last["better_than_next"] is None
    assert [row["name"] for row in arena("players", "--tag", "wide", "--json").json] == ["a", "c"]
    assert "'=two lines" in arena("players", "--format", "csv").out
    assert "the tags are wide" in arena("elo", "--tag", "wdie", status=2).error


def test_a_tournament_by_tag_shows_its_leading_rows_and_is_listed(arena, monkeypatch):
    monkeypatch.setattr(progress, "_STANDING_SECONDS", 0)
    monkeypatch.setattr(progress, "_STANDING_SHARE", 1e9)
    library, seen = Arena(), []
    arena("register", save_checkpoint("untagged.pt"))
    arena("edit", "mcts-5", "--tag", "small")

    def watch(event):
        if isinstance(event, Standing):
            seen.append((event.lines, library.tournaments()[-1]))

    library.tournament(tag="small", pairs=20, workers=1, on_event=watch)
    lines, listed = seen[0]
    assert lines[0].startswith("1  ") and listed.running and listed.games + listed.due == 120
    seen.clear()
    match = library.match("mcts-100", "mcts-30", sprt=(0, 30), openings="balanced", workers=1, on_event=watch)
    assert "LLR" in seen[-1][0][0]
    league, listed = arena("tournaments", "--json").json
    assert (league["entrants"], league["due"], league["running"]) == (["mcts-5", "random", "mcts-100"], 0, False)
    assert (listed["verdict"], listed["starts"], listed["games"]) == (match.verdict, "balanced-1", match.total)
    assert listed["last_activity"] and "balanced-1" in arena("tournaments").out


def test_release_1s_tournaments_are_listed(old):
    listed = old.tournaments()
    assert sum(each.games for each in listed) == len(old.games())
    assert all(each.last_activity for each in listed if each.seed is not None)
    assert all(each.verdict for each in listed if each.kind == "match")


def test_removing_says_what_will_go_and_asks(arena, old, monkeypatch):
    total, own = len(old.games()), len(old.games(player="old"))
    for answer, status in (("", 2), ("n\n", 1)):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert f"would remove old, with {own} games" in arena("remove", "old", status=status).err
    assert len(old.games()) == total
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    arena("remove", "old")
    league = len(old.games(tournament="league"))
    assert arena("remove", "--tournament", "league", "--yes", "--json").json["games"] == league
    assert old.verify().checked == query("SELECT count(*) FROM sgfs")[0][0] == total - own - league
    assert query("PRAGMA foreign_key_check") == [] and "old" not in [player.name for player in old.players()]


def test_what_is_being_played_cannot_be_changed(arena, old):
    arena("tournament", "old", "random", "--name", "busy", "--pairs", 1, "--workers", 1)
    with open_store(Path("arena.db"), "write") as store, store.exclusive(tournaments.lock_name("busy")):
        for call in ("remove old --yes", "remove --tournament busy --yes", "rename old new", "rename busy idle"):
            assert "is running" in arena(*call.split(), status=1).error
    with old.play("old", name="me"):
        assert "person's game" in arena("remove", "old", "--yes", status=1).error


def test_cleaning_removes_only_what_nothing_needs(arena, old):
    logs = Path("arena.db.files/logs")
    logs.mkdir()
    for name in ("old.log", "new.log"):
        (logs / name).write_text("x")
    os.utime(logs / "old.log", (0, 0))
    old.remove("old", yes=True)
    files = set(Path("arena.db.files").rglob("*.*"))
    assert "would free" in arena("clean", "--dry-run").out and set(Path("arena.db.files").rglob("*.*")) == files
    assert "--runs would free" in arena("clean").out
    assert sorted(file.parent.name for file in files if not file.exists()) == ["logs", "weights"]
    arena("export", "friend", "--model", "net-0")
    assert Arena("friend.db").register("friend/net-0.safetensors").sha256 in [player.sha256 for player in old.players()]
    assert old.clean(runs=True).freed > 0 and not list(Path("arena.db.files/runs").iterdir())
    assert "--init net-0" in arena("train", status=1).error


@pytest.mark.parametrize(
    ("typed", "meant"), [("delete", None), ("memo", "demo"), ("elp", "elo"), ("trian", "train"), ("list", None)]
)
def test_only_a_near_spelling_is_suggested(arena, typed, meant):
    error = arena(typed, status=2).error
    assert f"Did you mean {meant!r}" in error if meant else "mean" not in error


def test_a_copy_can_be_removed_alone_and_a_listed_game_is_never_taken_for_another(old):
    old.tournament("old", "old~2", name="null", pairs=1)
    listed = old.games(tournament="null")[0]
    assert old.remove("old~2", yes=True).entrants == ["old~2"] and "old" in [player.name for player in old.players()]
    old.tournament("random", "query", name="next", pairs=1)
    with pytest.raises(ArenaError, match="has been removed"):
        listed.position()


def test_names_can_be_added_one_at_a_time_and_keep_what_was_said_of_them(arena):
    Path("a.sgf").write_text(sgf_of(finished_game(0)))
    arena("import", "a.sgf", "--doctor", "gen7")
    arena("import", "a.sgf", "--doctor", "gen7", "--plague", "gen6")
    assert query("SELECT doctor, plague FROM results") == [("gen7", "gen6")]
    arena("edit", "gen7", "--tag", "wide", "--note", "the first")
    arena("register", save_checkpoint("gen7.pt"), "--name", "gen7")
    assert [(row["tags"], row["note"]) for row in arena("players", "--tag", "wide", "--json").json] == [
        (["wide"], "the first")
    ]


def test_missing_weights_do_not_end_a_verification(old):
    old.tournament("old", "random", name="again", pairs=1)
    for file in Path("arena.db.files/weights").iterdir():
        file.unlink()
    problems = old.verify(tournament="again", replay=2).problems
    assert all("missing" in each.problem for each in problems)
    assert [each.id is None for each in problems] == [True, True, False, False], "two networks, and two games"


def test_an_export_is_still_known_after_its_tournament_is_renamed(old):
    exported = old.export("sgf").games
    for number, tournament in enumerate(old.tournaments()):
        old.rename(tournament.name, f"renamed {number}", tournament=True)
    again = old.import_games("sgf")
    assert (again.added, again.known) == (0, exported)


def test_a_rename_cannot_hide_a_built_in(old):
    with pytest.raises(ArenaError, match="a built-in's name"):
        old.rename("net-0", "expert")


def test_a_rename_leaves_the_match_of_an_entrant_whose_name_begins_alike():
    for seed, name in enumerate(("b", "b 2")):
        Arena().register(save_checkpoint(f"{seed}.pt", seed), name=name, sims=1)
    Arena().match("random", "b 2", pairs=1)
    assert Arena().rename("b", "x").also == {}
