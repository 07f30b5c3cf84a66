"""`register FOLDER --command`: checkpoints that a program plays, through the life of a database."""

import hashlib
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import torch

from arena import Arena
from arena.entrants import roster
from records.db.database import open_store
from tests.support import RAW_PLAYER, save_checkpoint

REPORT = """
import json, pathlib, sys
path = pathlib.Path(sys.argv[1].removeprefix("--weights="))
with open("seen.jsonl", "a") as seen:
    print(json.dumps([len(sys.argv), str(path), (path / "w" if path.is_dir() else path).read_text()]), file=seen)
"""
COMMAND = f"{shlex.quote(sys.executable)} bot.py --weights={{path}}"
ODD = "it's $(x) {path} 疫;*"


@pytest.fixture(autouse=True)
def run_folder():
    Path("bot.py").write_text(REPORT + RAW_PLAYER)
    Path("run").mkdir()
    for generation in (1, 2):
        Path(f"run/gen{generation}.npz").write_text(f"weights {generation}")
        os.utime(f"run/gen{generation}.npz", (generation, generation))


@pytest.fixture
def library():
    Arena().register_all("run", command=COMMAND)
    return Arena()


def seen():
    return [json.loads(line) for line in Path("seen.jsonl").read_text().splitlines()]


def stored_path(name, db="arena.db"):
    with open_store(Path(db)) as store:
        return Path(roster.resolve(store, name).checkpoint)


def names(db="arena.db"):
    return [player.name for player in Arena(db).players()]


def test_a_folder_with_odd_names_plays_from_a_moved_database_and_is_timed(arena):
    Path(folder := f"a {ODD}/step_1 {ODD}").mkdir(parents=True)
    Path(folder, "w").write_text("inside")
    Path("old").mkdir()
    arena("register", Path(folder).parent, "--command", COMMAND, "--db", "old/arena.db", "--name", "it")
    shutil.rmtree(Path(folder).parent)
    Path("old").rename(ODD)
    match = ("match", "it", "random", "--pairs", 2, "--db", f"{ODD}/arena.db")
    assert "(wall-clock),  random" in arena(*match, "--details").out
    ((words, path, contents),) = seen()
    assert (words, contents) == (2, "inside") and Path(path).is_relative_to(Path(ODD).absolute())
    result = arena(*match, "--json").json
    assert result["wall_clock"] == ["it"] and result["cpu_ms_per_turn"]["it"] > 0
    assert "Wall-clock a turn" in arena("players", "--db", f"{ODD}/arena.db").out
    assert not Arena(f"{ODD}/arena.db").verify().problems


def test_watch_rates_each_checkpoint_against_the_others_of_its_command(arena):
    arena("watch", "run", "--command", COMMAND, "--once", "--error", 400, "--interval", 0.1)
    assert {contents for *_, contents in seen()} == {"weights 1", "weights 2"}
    rows = Arena().generations()
    assert [(row.name, row.run, row.generation) for row in rows] == [("gen1", rows[0].run, 1), ("gen2", rows[0].run, 2)]
    assert None not in [row.elo for row in rows]
    arena("register", "run", "--command", f"{COMMAND} --other")
    with open_store(Path("arena.db")) as store:
        assert roster.active_opponents(store, ["gen2"]) == ["gen1", "gen2"]
        assert roster.active_opponents(store, ["starter"]) == []


def test_an_entrant_is_its_command_and_contents(library):
    shutil.copy("run/gen2.npz", "run/best.npz")
    library.rename("gen2", "mine")
    again = library.register_all("run", command=shlex.split(COMMAND))
    assert [(each.name, each.added) for each in again] == [("mine", False), ("gen1", False), ("mine", False)]
    assert again[0].sha256 == hashlib.sha256(b"weights 2").hexdigest()
    other = library.register("run/gen1.npz", command=f"{COMMAND} --sims 5")
    assert (other.name, other.added, other.run) == ("gen1-bot", True, f"{again[1].run}-bot")
    assert stored_path("gen1-bot") == stored_path("gen1")


def test_an_overwritten_file_is_a_new_entrant_and_a_completed_one_takes_the_name(library):
    Path("run/gen2.npz").write_text("weights 2 and the rest")
    Path("run/gen1.npz").write_text("other weights")
    assert library.register("run/gen2.npz", command=COMMAND).name == "gen2"
    assert [player.name for player in library.players() if player.retired] == ["gen2-partial"]
    assert library.register("run/gen1.npz", command=COMMAND).run.endswith(" (2)")
    assert stored_path("gen1").read_text() == "weights 1"


def test_the_same_files_as_networks_and_as_programs_are_two_runs_with_the_same_attributes():
    for generation in (1, 2):
        state = torch.load(path := save_checkpoint(f"nets/gen{generation}.pt", generation))
        torch.save({"model": state, "lr": 0.01}, path)
    Arena().register_all("nets")
    Arena().register_all("nets", command=COMMAND)
    rows = {player.name: (player.run, player.generation, player.attributes) for player in Arena().players()}
    run = rows["gen1"][0]
    assert rows == {f"gen{n}{ending}": (run + ending, n, {"lr": 0.01}) for n in (1, 2) for ending in ("", "-bot")}


def test_tensorflows_checkpoint_is_passed_as_its_prefix():
    for ending in ("index", "data-00000-of-00001"):
        Path(f"ckpt-3.{ending}").write_text(ending)
    assert Arena().register("ckpt-3.index", command=COMMAND).name == "ckpt-3"
    assert Path(f"{stored_path('ckpt-3')}.data-00000-of-00001").read_text() == "data-00000-of-00001"


def test_from_another_folder_it_is_the_same_entrant_only_if_the_script_is_the_same(arena, library, monkeypatch):
    again = ("register", Path("run/gen1.npz").absolute(), "--command", COMMAND, "--db", Path("arena.db").absolute())
    script = Path("bot.py").read_text()
    monkeypatch.chdir("run")
    Path("bot.py").write_text("another search")
    assert "with the same command, but that command runs the different bot.py in" in arena(*again, status=1).error
    Path("bot.py").write_text(script)
    assert "its command still runs in" in arena(*again).err
    Path("../bot.py").unlink()
    assert f"its command now runs in {Path.cwd()}" in arena(*again).err


@pytest.mark.parametrize(
    ("damage", "word"), [(lambda _: None, "missing"), (lambda path: path.write_text("x"), "altered")]
)
def test_a_damaged_copy_neither_plays_nor_is_backed_up_until_it_is_restored(arena, library, damage, word):
    library.backup("good.db")
    for restore in (("register", "run", "--command", COMMAND), ("merge", "good.db")):
        (path := stored_path("gen1")).unlink()
        damage(path)
        assert word in arena("match", "gen1", "random", status=1).error
        assert "gen1 are missing or altered" in arena("backup", "bad.db", status=1).error
        assert "nothing was merged" in arena("merge", "arena.db", "--trust", "--db", "new.db", status=1).error
        arena(*restore)
        assert stored_path("gen1").read_text() == "weights 1"


def test_trust_covers_the_command_and_the_contents(arena, library, another_user):
    library.backup("copy.db")
    another_user()
    Arena("own.db").register("run/gen1.npz", command=COMMAND)
    assert stored_path("gen1", "copy.db").read_text() == "weights 1"
    refusal = arena("match", "gen2", "random", "--db", "copy.db", status=1).error
    assert "bot.py --weights={path}` in" in refusal and "on the stored checkpoint gen2.npz" in refusal
    arena("rate", "gen1", "--dry-run", "--trust", "--db", "copy.db")
    assert stored_path("gen2", "copy.db").read_text() == "weights 2"


def test_a_merge_brings_the_copies_only_with_trust_and_knows_renamed_programs(arena, library, another_user):
    another_user()
    (ours := Arena("ours.db")).register("run/gen1.npz", command=COMMAND, name="first")
    arena("merge", "arena.db", "--db", "ours.db")
    assert [(player.name, player.kind) for player in ours.players()] == [("first", "command"), ("gen2", "imported")]
    assert len(list(Path("ours.db.files/checkpoints").iterdir())) == 1
    ours.backup("untrusting.db")
    arena("merge", "arena.db", "--db", "ours.db", "--trust")
    Arena("untrusting.db").register_all("run", command=COMMAND)
    shutil.rmtree("arena.db.files")
    for db in ("ours.db", "untrusting.db"):
        assert names(db) == ["first", "gen2"]
        assert stored_path("gen2", db).read_text() == "weights 2"


def test_a_merge_never_takes_two_checkpoints_for_one(arena, library):
    Arena("other.db").register("run/gen2.npz", command=f"{COMMAND} -x", name="gen1")
    assert "taken" in arena("merge", "other.db", "--trust", "--map", "gen1=gen1", status=1).error


def test_clean_deletes_a_copy_once_no_entrant_uses_it(library):
    library.register("run/gen1.npz", command=f"{COMMAND} -x", name="twin")
    first, second = stored_path("gen1"), stored_path("gen2")
    library.remove("gen1", yes=True)
    library.remove("gen2", yes=True)
    (usage,) = [each for each in library.clean(dry_run=True).usage if each.what == "programs' checkpoints"]
    assert (usage.files, usage.removable_files, usage.removable_bytes) == (2, 1, 9) and second.exists()
    library.clean()
    assert first.exists() and not second.parent.exists() and Path("run/gen2.npz").exists()


def test_runs_lists_registered_runs_with_the_attributes_that_their_checkpoints_share(arena, library):
    library.edit("gen*", set="lr=0.01")
    library.edit("gen1", set="loss=2")
    (run,) = library.runs()
    assert (run.settings, run.checkpoints, run.generations, run.is_trained) == ({"lr": 0.01}, 2, 2, False)
    assert arena("runs", run.name).out.split()[-6:] == ["lr", "0.01", "checkpoints", "2", "generations", "2"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("register", "run", "--command", "cat"), "the command needs {path}"),
        (("watch", "run", "--once", "--command", "cat"), "the command needs {path}"),
        (("register", "--command", "cat {path}", "--name", "a"), "give a checkpoint or a folder"),
        (("register", "run", "--command", "no-such-program {path}"), "was not found"),
        (("register", "run", "--command", "cat {path}", "--sims", 0), "--sims is only for the arena's own search"),
        (("register", "run", "--command", "cat {path}", "--pattern", "x{step}"), "the first one found is run/gen1.npz"),
        (("register", "--command", "cat", "--name", "a", "--sims", 0), "--sims is only for checkpoints"),
        (("register", "--remote", "--name", "a", "--temperature", 0), "--temperature is only for checkpoints"),
        (("register", "--tcp", "--name", "a", "--last-step"), "--last-step is only for checkpoints"),
        (("register", "--doctor", "random", "--plague", "trial", "--no-gated"), "gated is only for checkpoints"),
    ],
)
def test_options_that_do_not_fit_are_refused(arena, arguments, cause):
    assert cause in arena(*arguments, status=2).error
    assert names() == []


def test_an_empty_or_absent_checkpoint_is_refused_and_the_others_are_registered(arena):
    Path("run/gen3.npz").touch()
    said = arena("register", "run", "gone.npz", "--command", COMMAND, status=1).err
    assert "run/gen3.npz: the checkpoint is empty" in said
    assert "gone.npz: it cannot be copied (No such file" in said
    assert names() == ["gen1", "gen2"]


def test_a_known_pair_of_sides_says_that_it_keeps_its_name_and_takes_a_generation(library):
    sides = {"doctor": "random", "plague": "trial"}
    library.register(**sides, name="first")
    again = library.register(**sides, name="second", generation=3)
    assert (again.name, again.generation) == ("first", None)
    assert "no entrant 'second' was created" in again.notes[0]
    assert library.register(**sides, generation=3).generation == 3
