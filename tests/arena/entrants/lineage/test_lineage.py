"""Runs, steps and parents; choosing entrants; and entrants with tuned search or a player for each side."""

import shutil
from pathlib import Path

import pytest
import torch

from arena import Arena
from arena.bench.custom_network import PlainResNet
from players.agents.builtins import STARTER_WEIGHTS
from tests.instant_games import instant_games
from tests.support import DATA, query, reference_module, save_checkpoint


def trials(generations=(0, 1), epochs=(4, 12), root="trials"):
    for generation in generations:
        for trial in (1, 2):
            for epoch in epochs:
                path = f"{root}/2024091{generation}_gen{generation}/train/game-trial{trial}.pth.{epoch}"
                save_checkpoint(path, 1000 * generation + 100 * trial + epoch)


def lineage(*keys, db="arena.db"):
    return {player.name: tuple(getattr(player, key) for key in keys) for player in Arena(db).players()}


def test_the_references_layout_gives_runs_steps_and_parents(arena):
    trials()
    said = arena("register", "trials")
    assert [line.split() for line in said.out.splitlines()[-2:]] == [
        [run, "4", "0", "to", "1", "4", "to", "12"] for run in ("trial1", "trial2")
    ]
    found = lineage("run", "generation", "step", "parent")
    assert found["gen0-game-trial2.4"] == ("trial2", 0, 4, None)
    assert found["gen1-game-trial2.4"] == ("trial2", 1, 4, "gen0-game-trial2.12")
    assert found["gen1-game-trial1.12"] == ("trial1", 1, 12, "gen1-game-trial1.4")
    arena("backup", "copy.db")
    arena("merge", "copy.db", "--db", "other.db")
    assert lineage("run", "generation", "step", "parent", db="other.db") == found


def test_later_files_join_their_run_even_after_a_move_but_not_with_other_settings(arena):
    trials([0], [1])
    arena("register", "trials")
    Path("trials").rename("moved")
    trials([1], [1], root="moved")
    arena("register", "moved/20240911_gen1")
    arena("register", "moved", "--sims", 5)
    runs = [run for (run,) in lineage("run").values()]
    assert sorted(runs) == sorted(["trial1", "trial2", "trial1-s5", "trial2-s5"] * 2)


def test_runs_whose_files_are_called_alike_put_their_own_names_first(arena):
    for seed, (run, count) in enumerate([("deep", 1), ("deep", 2), ("wide", 1), ("wide", 3)]):
        save_checkpoint(f"runs/{run}/checkpoints/iter_{count}.pt", seed)
    arena("register", "runs")
    arena("register", save_checkpoint("runs/deep/checkpoints/iter_9.pt", 9))
    assert set(lineage()) == {"deep-iter_1", "deep-iter_2", "deep-iter_9", "wide-iter_1", "wide-iter_3"}


def test_a_stored_run_keeps_its_plain_names_when_another_like_it_arrives(arena):
    arena("register", save_checkpoint("deep/iter_1.pt", 1))
    arena("register", save_checkpoint("wide/iter_1.pt", 2))
    arena("register", save_checkpoint("elsewhere/iter_1.pt", 3), "--run", "mine")
    arena("register", save_checkpoint("wide/iter_2.pt", 4), save_checkpoint("deep/iter_2.pt", 5))
    assert set(lineage()) == {"iter_1", "iter_2", "wide-iter_1", "wide-iter_2", "mine-iter_1"}


def test_a_cause_that_all_the_files_have_is_said_once(arena):
    def errors():
        return [line for line in arena("register", "run", status=1).err.splitlines() if line.startswith("Error")]

    Path("run").mkdir()
    for count in range(4):
        Path(f"run/iter_{count}.pt").touch()
    first, rest = errors()
    assert "iter_0.pt" in first
    assert rest == "Error: the other 3 checkpoints were refused for the same reason"
    save_checkpoint("run/iter_4.pt")
    assert [f"iter_{count}.pt" in line for count, line in enumerate(errors())] == [True] * 4


def test_only_the_last_step_of_each_generation(arena):
    trials()
    assert {(row["step"], row["added"]) for row in arena("register", "trials", "--last-step", "--json").json} == {
        (12, True)
    }
    assert len(lineage()) == 4


def test_flags_overrule_the_path_and_edit_corrects_many(arena):
    trials([0, 1], [1])
    arena("register", "trials", "--tag", "old")
    given = ("--run", "mine", "--step", 7, "--parent", "gen0-game-trial1.1", "--tag", "new")
    arena("register", save_checkpoint("x/gen5.pt"), *given)
    assert lineage("run", "step", "parent", "tags")["gen5"] == ("mine", 7, "gen0-game-trial1.1", ["new"])
    assert len(arena("edit", "*trial2*", "--run", "wide", "--json").json) == 2
    arena("edit", "--in-run", "trial1", "--untag", "old")
    arena("rename", "gen0-game-trial1.1", "first")
    assert [row["run"] for row in arena("players", "--tag", "old", "--json").json] == ["wide", "wide"]
    assert lineage("parent")["gen5"] == ("first",)
    assert "is not an entrant" in arena("edit", "gen5", "--parent", "nobody", status=2).error


def trained_on(module, seed):
    torch.manual_seed(seed)
    with torch.no_grad():
        for weight in module.parameters():
            weight += 0.25 * weight.std(correction=0) * torch.randn_like(weight)
    return module


@pytest.mark.parametrize("is_own_class", [False, True])
def test_the_weights_show_where_a_run_forked(arena, is_own_class):
    def new(seed):
        torch.manual_seed(seed)
        return PlainResNet(1, 8) if is_own_class else reference_module(seed)

    def save(module, run, generations):
        Path("runs", run).mkdir(parents=True)
        for generation in generations:
            torch.save(
                trained_on(module, sum(map(ord, run)) + generation).state_dict(), f"runs/{run}/{run}-gen{generation}.pt"
            )

    save(new(0), "main", [1, 2, 3])
    save(new(1), "apart", [2])
    (fork := new(0)).load_state_dict(torch.load("runs/main/main-gen2.pt"))
    save(fork, "fork", [3])
    own = ("--class", "arena.bench.custom_network:PlainResNet", "--class-args", "[1, 8]") if is_own_class else ()
    assert "main-gen2 (a guess)" in arena("register", "runs", *own).out
    found = lineage("parent", "parent_is_guess")
    assert [found[name] for name in ("fork-gen3", "main-gen1", "apart-gen2")] == [
        ("main-gen2", True),
        (None, False),
        (None, False),
    ]


def test_a_stored_database_gains_what_its_paths_give():
    shutil.copytree(DATA / "release-2", ".", dirs_exist_ok=True)
    query("UPDATE models SET source = '/data/20240914_gen19/train/game-trial2.pth.24'")
    found = lineage("run", "step")
    assert found["own"] == ("trial2", 24) and found["net-0"] == ("net", None)


def test_patterns_runs_and_tags_choose_entrants(arena):
    trials([0, 1], [1])
    arena("register", "trials")

    def games(*words):
        return arena("tournament", *words, "--pairs", 1, "--dry-run", "--json").json["games"]

    assert (games("gen0*"), games("gen0*", "gen0-game-trial1.1", "random"), games("--run", "trial1")) == (2, 6, 12)
    assert games("--gauntlet", "gen1*") == 2 * 9
    assert [row["retired"] for row in arena("retire", "--run", "*2", "--json").json] == [True, True]
    assert games("gen*") == 2
    with instant_games():
        arena("rate", "--run", "trial1", "--error", 200)
    assert {row["run"] for row in arena("elo", "--run", "trial1", "--json").json["players"]} == {"trial1"}
    assert "no entrant matches 'x*'" in arena("rate", "x*", status=2).error
    assert "the runs are trial1 and trial2" in arena("players", "--run", "trial3", status=2).error


def test_search_settings_make_another_entrant_that_plays_by_them(arena):
    Path("net.safetensors").write_bytes(STARTER_WEIGHTS.read())
    register = ("register", "net.safetensors", "--sims", 4, "--json")
    assert arena(*register).json[0]["name"] == "net"
    assert not arena(*register, "--exploration", 0.8).json[0]["added"]
    (hot,) = arena(*register, "--temperature", 50, "--exploration", 30, "--noise", 2).json
    assert hot["name"] == "net-s4-exploration30-temperature50-noise2"
    assert arena("match", "net", hot["name"], "--pairs", 15, "--json").json["score"] > 0.8
    assert arena("verify", "--replay", 4, "--json").json["problems"] == []
    arena("export", "out")
    arena("import", "out", "--db", "b.db")
    assert not arena(*register, "--temperature", 50, "--db", "b.db").json[0]["notes"]
    again = arena(*register, "--temperature", 50, "--exploration", 30, "--noise", 2, "--db", "b.db").json[0]
    assert again["name"] == hot["name"] and "imported games" in again["notes"][0]


def test_an_entrant_of_two_plays_each_side_with_its_own(arena):
    arena("register", STARTER_WEIGHTS.path, "--name", "net", "--sims", 4)
    assert arena("register", "--doctor", "net", "--plague", "random", "--json").json[0]["name"] == "net+random"
    arena("rename", "net", "renamed")
    assert not arena("register", "--doctor", "renamed", "--plague", "random", "--json").json[0]["added"]
    sides = arena("match", "net+random", "mcts-10", "--pairs", 15, "--json").json["sides"]["net+random"]
    assert sides["doctor"]["score"] > 0.7 > 0.3 > sides["plague"]["score"]
    arena("merge", "arena.db", "--db", "b.db")
    assert arena("verify", "--replay", 4, "--json", "--db", "b.db").json["replayed"] == 4
    assert "plays one side for 'net+random'" in arena("remove", "renamed", "--yes", status=2).error
    assert "go together" in arena("register", "--doctor", "renamed", status=2).error
