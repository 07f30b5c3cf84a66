from pathlib import Path

import pytest
import torch

from arena import Arena
from players.networks.model import Model
from tests.support import reference_module, save_checkpoint


def listed(arena, *keys):
    return [tuple(row[key] for key in keys) for row in arena("players", "--json").json]


def test_names_and_generations_come_from_the_paths(arena):
    folders = ["20240901_gen2/train", "20240914_gen19/train", "20240920_gen19/train", "misc"]
    for seed, folder in enumerate(folders):
        save_checkpoint(f"runs/{folder}/game-trial2.pth.24", seed)
    Path("runs/notes.txt").write_text("no checkpoint")
    assert "reference network 1×8" in arena("register", "runs").out
    assert listed(arena, "name", "generation") == [
        ("gen2-game-trial2.24", 2),
        ("gen19-game-trial2.24", 19),
        ("20240920_gen19-game-trial2.24", 19),
        ("game-trial2.24", None),
    ]
    again = arena("register", "runs").out
    assert again.count("Already registered") == again.count("(from runs/") == 4


@pytest.mark.parametrize(
    ("path", "generation"), [("pathogen2/a.pt", None), ("Gen_07.pt", 7), ("gen1/generation-3.pt", 3)]
)
def test_generations(path, generation):
    assert Arena().register(save_checkpoint(Path("a/b/c", path))).generation == generation


def test_a_name_always_stands_for_the_same_play(arena):
    arena("register", save_checkpoint("model.pt", 1))
    arena("register", "model.pt", "--sims", 100)
    arena("register", "model.pt", "--precision", "bf16")
    assert "Already registered as model" in arena("register", "model.pt", "--name", "alias").out
    save_checkpoint("model.pt", 2)
    assert "taken by other weights" in arena("register", "model.pt", "--name", "model", status=1).error
    arena("register", "model.pt")
    rows = listed(arena, "name", "sims", "sha256")
    assert [row[:2] for row in rows[:3]] == [("model", 20), ("model-s100", 100), ("model-bf16", 20)]
    assert len({row[2] for row in rows[:3]}) == 1 and rows[3][2] != rows[0][2]
    assert len(list(Path("arena.db.files/weights").iterdir())) == 2


def test_a_bad_file_does_not_stop_the_rest(arena):
    Path("empty.pt").touch()
    said = arena("register", "empty.pt", "absent.pt", save_checkpoint("good.pt"), status=1)
    assert said.err.splitlines() == [
        "Error: empty.pt: the file is empty",
        "Error: absent.pt: No such file or directory",
    ]
    assert listed(arena, "name") == [("good",)]


@pytest.mark.parametrize("name", ["random", "mcts-7", "a~2", "", " a", "a\nb", "a\x1b[2J", "?", "x" * 300, "a\udcff"])
def test_bad_names(arena, name):
    assert arena("register", save_checkpoint("a.pt"), "--name", name, status=2).error


def test_a_policy_that_may_be_gated_is_refused_until_the_user_says(arena, shared):
    path = shared / "models/old_gen7_gated_policy.pth.5"
    assert "--gated or --no-gated" in arena("register", path, status=1).error
    assert listed(arena, "name") == []
    assert "gated policy" not in arena("register", path, "--no-gated", "--name", "wrong").out
    said = arena("register", path, "--gated")
    assert "gated policy" in said.out
    assert "`arena retire wrong`" in said.err
    arena("register", shared / "models/state_dict.pt", "--no-gated")
    assert "--gated applies only to" in arena("register", shared / "models/state_dict.pt", "--gated", status=1).error


def test_every_form_in_shared_plays(arena, shared):
    said = arena("register", shared / "models", "--trust", "--no-gated", "--sims", 2, status=1)
    assert said.err.count("Error: ") == 6 and said.out.count("Already registered") == 6
    names = [name for (name,) in listed(arena, "name")]
    assert arena("tournament", *names, "--gauntlet", "random", "--pairs", 1, "--json").json["played"] == 14


def test_retiring(arena):
    arena("register", save_checkpoint("a.pt"))
    arena("retire", "a")
    assert arena("tournament", "--pairs", 1, "--json").json["total"] == 2
    arena("retire", "a", "--undo")
    assert listed(arena, "retired") == [(False,)]
    assert "not registered" in arena("retire", "b", status=2).error


def test_the_name_gives_a_generation_and_a_key_chooses_a_network(arena):
    torch.save({"EMA": reference_module(1).state_dict(), "model": reference_module(2).state_dict()}, "iter_12.pt")
    (main,) = arena("register", "iter_12.pt", "--json").json
    (average,) = arena("register", "iter_12.pt", "--key", "EMA", "--name", "gen7", "--json").json
    assert (main["generation"], main["sha256"]) == (12, Model.of(reference_module(2)).sha256)
    assert (average["generation"], average["sha256"]) == (7, Model.of(reference_module(1)).sha256)
