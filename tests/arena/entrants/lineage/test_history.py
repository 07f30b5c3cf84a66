"""The stored lineage of registered folders: files added later, restarts, merges, edits, guessed parents and repair."""

import argparse
import os
import random
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from arena import Arena, ArenaError
from records.db.lineage import order_of
from tests import histories
from tests.support import DATA, query, reference_module, save_checkpoint


def facts(*keys, db="arena.db"):
    return {player.name: tuple(getattr(player, key) for key in keys) for player in Arena(db).players()}


def save_all(*paths, first_seed=0):
    return [save_checkpoint(path, seed, channels=2) for seed, path in enumerate(paths, first_seed)]


def run_members(db="arena.db"):
    runs = {}
    for player in sorted(Arena(db).players(), key=lambda each: order_of(each.generation, each.step)):
        runs.setdefault(player.run, []).append(player.name)
    return runs


def stored_verdict(runs):
    rows = query("SELECT path, run, generation, step FROM checkpoints JOIN entrants ON entrants.id = entrant")
    found = {str(Path(path).relative_to(Path.cwd())): run and (run, order_of(*counts)) for path, run, *counts in rows}
    return histories.verdict(runs, found)


@pytest.mark.parametrize("seed", range(12))
def test_files_that_arrive_one_by_one_end_as_if_they_came_together(seed):
    runs = histories.generate(chance := random.Random(seed), most_checkpoints=4)
    save_all(*(paths := [path for paths in runs for path in paths]))
    chance.shuffle(paths)
    for path in paths:
        Arena().register(path)
    one_by_one = stored_verdict(runs)
    shutil.rmtree("arena.db.files")
    Path("arena.db").unlink()
    Arena().register_all("exp")
    assert one_by_one == stored_verdict(runs)
    assert one_by_one in ("true", "no order")


def test_the_layout_is_printed_and_an_uncertain_one_gets_a_pattern_that_settles_it(arena):
    save_all(*(f"sweep/lr{lr}/seed{seed}/step_{step}.pt" for lr in (0.1, 0.01) for seed in (0, 1) for step in (5, 10)))
    assert "Read the paths as lr{lr}/seed{seed}/step_{step}.pt" in arena("register", "sweep").out
    assert facts("run", "attributes")["lr0.01-seed1-step_5"] == ("lr0.01-seed1", {"lr": 0.01, "seed": 1})
    save_all("odd/az_v2.pt", "odd/az_v1.pt", "odd/temp.pth.tar", first_seed=20)
    assert "--pattern 'az_v{step}.pt'" in arena("register", "odd").err
    assert facts("run", "step")["az_v2"] == (None, None)
    assert len(arena("register", "odd", "--pattern", "az_v{step}.pt", "--json").json) == 2
    arena("register", *save_all("odd/az_v3.pt", first_seed=30))
    assert run_members()["odd"] == ["az_v1", "az_v2", "az_v3"]
    assert "no checkpoint matches" in arena("register", "odd", "--pattern", "x{step}.pt", status=2).error


@pytest.mark.parametrize("given", [(), ("--run", "exp")])
def test_a_restart_that_overwrites_files_is_a_new_run(arena, given):
    save_all(*(f"exp/checkpoint_{count}.pt" for count in (1, 2, 3)))
    arena("register", "exp", *given)
    save_all("exp/checkpoint_1.pt", "exp/checkpoint_2.pt", first_seed=10)
    assert "so this checkpoint begins a new run, 'exp (2)'" in arena("register", "exp", *given).err
    save_all("exp/checkpoint_3.pt", "exp/checkpoint_4.pt", first_seed=20)
    assert "new run" not in arena("register", "exp", *given).err
    runs = run_members()
    assert runs["exp"] == ["checkpoint_1", "checkpoint_2", "checkpoint_3"]
    assert [facts("generation")[name] for name in runs["exp (2)"]] == [(1,), (2,), (3,), (4,)]


def test_a_restart_takes_the_early_files_that_the_old_run_had_deleted(arena):
    arena("register", *save_all("exp/iter_3.pt", "exp/iter_4.pt"))
    for seed, count in enumerate((1, 2, 3), 10):
        arena("register", *save_all(f"exp/iter_{count}.pt", first_seed=seed))
    assert [len(names) for names in map(run_members().get, ("exp", "exp (2)"))] == [2, 3]


def test_a_file_that_is_overwritten_again_and_again_is_one_run():
    names = [Arena().register(save_checkpoint("exp/latest.pt", seed)).name for seed in range(3)]
    assert [facts("run", "step")[name] for name in names] == [("exp", 1), ("exp", 2), ("exp", 3)]


def test_the_same_weights_may_start_several_runs(arena):
    for run, seed in (("a", 10), ("b", 20)):
        save_all(f"runs/{run}/iter_0.pt")
        save_all(f"runs/{run}/iter_{seed}.pt", first_seed=seed)
    arena("register", "runs")
    assert facts("run", "parent", "parent_is_guess")["b-iter_20"] == ("b", "a-iter_0", False)
    assert run_members()["a"] == ["a-iter_0", "a-iter_10"]


def copy(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def runs_of_paths():
    rows = query("SELECT path, runs.name FROM checkpoints JOIN entrants e ON e.id = entrant JOIN runs ON runs.id = run")
    return {str(Path(path).relative_to(Path.cwd())): run for path, run in rows}


@pytest.mark.parametrize("order", ["base ftA ftB keep", "keep ftB ftA base", "."])
def test_copies_of_a_checkpoint_do_not_join_runs(order):
    own = save_all(
        *(
            f"{run}/step_{step}.pt"
            for run, steps in {"base": (100, 200), "ftA": (300, 400), "ftB": (250, 350)}.items()
            for step in steps
        )
    )
    for source, folder in (
        ("base/step_200.pt", "ftA"),
        ("base/step_200.pt", "ftB"),
        ("ftA/step_300.pt", "keep"),
        ("ftB/step_350.pt", "keep"),
    ):
        copy(source, f"{folder}/{Path(source).name}")
    for folder in order.split():
        Arena().register_all(folder)
    assert [runs_of_paths()[str(path)] for path in own] == [Path(path).parent.name for path in own]
    by_step = {step: (name, parent) for name, (step, parent) in facts("step", "parent").items()}
    assert by_step[250][1] == by_step[300][1] == by_step[200][0]


def test_an_unrelated_run_does_not_continue_a_deleted_one():
    Arena().register_all(*save_all("a/exp/step_10.pt", "a/exp/step_20.pt"))
    shutil.rmtree("a")
    Arena().register_all(*save_all("b/exp/step_50.pt", first_seed=5))
    assert len(run_members()) == 2


def test_a_restart_in_an_emptied_folder_is_a_new_run():
    Arena().register_all(*save_all("e/step_100.pt", "e/step_200.pt", "e/step_300.pt"))
    shutil.rmtree("e")
    Arena().register_all(*save_all("e/step_150.pt", "e/step_250.pt", first_seed=5))
    assert run_members()["e (2)"] == ["step_150", "step_250"]


def test_first_files_that_are_much_newer_than_the_rest_get_a_note():
    paths = save_all(*(f"e/iter_{count}.pt" for count in range(4)))
    for path, time in zip(paths, (2 * 10**9, 2 * 10**9, 10**9, 10**9), strict=True):
        os.utime(path, (time - 5 * 10**8, time - 5 * 10**8))
    assert ["older than" in "".join(each.notes) for each in Arena().register_all("e")] == [False, False, True, False]


def test_a_link_that_is_pointed_at_another_run_does_not_join_the_two():
    save_all("a/step_1.pt", "a/step_2.pt", "b/step_3.pt")
    for folder in "ab":
        Path("latest-run").unlink(missing_ok=True)
        Path("latest-run").symlink_to(folder)
        Arena().register_all("latest-run")
    assert list(run_members().values()) == [["step_1", "step_2"], ["step_3"]]


def test_a_run_position_that_the_user_gave_is_kept_against_a_newcomer():
    Arena().register_all(*save_all("e/gen1.pt", "e/gen2.pt", "other.pt"))
    Arena().edit("other", run="e", generation=3)
    assert "'other' has the same generation and step" in Arena().register(*save_all("e/gen3.pt", first_seed=9)).notes[0]
    assert run_members() == {None: ["gen3"], "e": ["gen1", "gen2", "other"]}


def test_initial_weights_stay_in_their_run_when_another_starts_from_them():
    for name, seed in (("a0", 0), ("a1", 1), ("b0", 0), ("b1", 2)):
        Arena().register(reference_module(seed), name=name, run=name[0], generation=int(name[1]))
    assert run_members() == {"a": ["a0", "a1"], "b": ["b1"]}


def test_other_search_settings_make_another_run_under_a_given_name_too():
    save_all("e/step_1.pt", "e/step_2.pt")
    for sims in (20, 100):
        Arena().register_all("e", run="r", sims=sims)
    assert run_members() == {"r": ["step_1", "step_2"], "r-s100": ["step_1-s100", "step_2-s100"]}


def test_the_printed_pattern_changes_nothing_but_its_run_field_does():
    Arena().register_all(*save_all("wide/ck/step_1.pt", "wide/ck/step_2.pt"))
    before = facts("run", "generation", "step")
    Arena().register_all("wide", pattern="step_{step}.pt")
    assert facts("run", "generation", "step") == before
    Arena().register_all("wide", pattern="{run}/ck/step_{step}.pt")
    assert list(run_members()) == ["wide"]


def test_an_attribute_that_was_set_elsewhere_arrives_by_merge_and_stays():
    Arena().register(*save_all("e/step_1.pt"))
    Arena().backup("b.db")
    Arena("b.db").edit("step_1", set={"lr": 3})
    Arena().merge("b.db")
    Arena().register(*save_all("e/step_2.pt", first_seed=1))
    assert facts("attributes")["step_1"] == ({"lr": 3},)


@pytest.mark.parametrize(("theirs", "runs"), [({5: 50, 7: 51}, 2), ({0: 0, 7: 51}, 2), ({0: 0, 2: 1, 7: 51}, 1)])
def test_a_merged_run_is_ours_only_if_its_networks_show_that(arena, theirs, runs):
    arena("register", *save_all("here/exp/iter_0.pt", "here/exp/iter_2.pt"))
    for count, seed in theirs.items():
        arena("register", *save_all(f"there/exp/iter_{count}.pt", first_seed=seed), "--db", "other.db")
    for _ in range(2):
        arena("merge", "other.db")
        assert list(run_members()) == ["exp", "exp (2)"][:runs]


def test_an_edit_cannot_put_two_networks_at_one_run_position_or_make_a_cycle(arena):
    arena("register", *save_all("a/gen1.pt", "a/gen2.pt", "a/gen3.pt", "b/b_gen1.pt"))
    before = facts("run", "generation", "parent")
    assert "cannot both be generation 1 of the run 'a'" in arena("edit", "b_gen1", "--run", "a", status=2).error
    assert "cannot both be" in arena("edit", "gen*", "--generation", 7, status=2).error
    assert "descends from 'gen1'" in arena("edit", "gen1", "--parent", "gen3", status=2).error
    assert "cannot have its own run" in arena("edit", "mcts-2~2", "--run", "a", "--generation", 9, status=2).error
    assert facts("run", "generation", "parent") == before
    arena("edit", "gen3", "--no-parent")
    arena("register", "a")
    assert facts("parent")["gen3"] == (None,)


def test_values_beside_the_weights_are_attributes_and_an_edit_outlasts_registering(arena):
    network = reference_module()
    saved = {
        "model": network.state_dict(),
        "optimizer": torch.optim.Adam(network.parameters()).state_dict(),
        "samples": 12_000,
        "train_seconds": np.float64(1.5),
        "loss": float("nan"),
        "config": argparse.Namespace(lr=0.003, opt="muon", samples=7, notes="x" * 500),
    }
    torch.save(saved, "gen1.pt")
    safetensors.torch.save_file(reference_module(1).state_dict(), "gen2.safetensors", {"format": "pt", "lr": "1e-3"})
    arena("register", ".")
    found = {row["name"]: row["attributes"] for row in arena("players", "--json").json}
    assert found["gen1"] == {"samples": 12_000, "train_seconds": 1.5, "lr": 0.003, "opt": "muon", "config.samples": 7}
    assert found["gen2"] == {"lr": 0.001}
    arena("edit", "gen2", "--set", "lr=", "--set", "team=1_0", "--set", "width=64")
    Path("gen2.safetensors").touch()
    arena("register", ".")
    assert facts("attributes")["gen2"] == ({"team": "1_0", "width": 64},)
    assert "KEY=VALUE" in arena("edit", "gen2", "--set", "lr", status=2).error
    assert "--step" in arena("edit", "gen2", "--set", "step=3", status=2).error


def train(module, folder, steps, seed):
    Path(folder).mkdir(parents=True)
    generator = torch.Generator().manual_seed(seed)
    for step in steps:
        with torch.no_grad():
            for weight in module.parameters():
                weight += 0.1 * weight.std(correction=0) * torch.randn(weight.shape, generator=generator)
        torch.save(module.state_dict(), f"{folder}/step_{step}.pt")


def test_trials_from_the_same_initial_weights_get_no_parent(arena):
    train(reference_module(), "sweep/lr0.001/seed0", [50, 100, 150, 200], 1)
    train(reference_module(), "sweep/lr0.01/seed0", [50, 100, 150, 200], 2)
    train(reference_module(), "sweep/lr0.1/seed0", [100, 200], 3)
    train(reference_module(), "sweep/lr0.3/seed0", [150, 200], 4)
    arena("register", "sweep")
    assert not any(is_guess for (is_guess,) in facts("parent_is_guess").values())


def test_a_register_that_was_killed_ends_as_an_undisturbed_one(monkeypatch):
    train(network := reference_module(), "jobs/first", [50, 100, 150], 1)
    train(network, "jobs/second", [200, 250], 2)
    Arena("whole.db").register_all("jobs")
    expected = facts("run", "step", "parent", "parent_is_guess", db="whole.db")
    assert expected["step_200"] == ("second", 200, "step_150", True)

    def kill(*_arguments):
        raise KeyboardInterrupt

    for number, step in enumerate(
        ["registration.folders.update_history", "lineage.history.guess_parents", "registration.folders.Registered"]
    ):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(f"arena.entrants.{step}", kill)
            Arena(f"{number}.db").register_all("jobs")
        Arena(f"{number}.db").register_all("jobs")
        assert facts("run", "step", "parent", "parent_is_guess", db=f"{number}.db") == expected


def test_registering_again_repairs_what_release_3_inferred_and_keeps_the_rest(arena):
    shutil.copytree(DATA / "release-3-lineage", ".", dirs_exist_ok=True)
    query("UPDATE models SET source = ? || source", str(Path.cwd()))
    games, before = query("SELECT * FROM games"), facts("run", "generation", "parent")
    assert before["step_1M"][0] == "M"
    arena("register", save_checkpoint("elsewhere/gen1.pt", 99))
    assert {name: facts("run", "generation", "parent")[name] for name in before} == before
    assert not any(row["added"] for row in arena("register", "sweep", "--json").json)
    runs = run_members()
    assert runs["long"] == ["step_500k", "step_1M"]
    assert runs["lr=0.1"] == ["lr=0.1-epoch=1", "lr=0.1-epoch=2"]
    assert runs["mine"] == ["lr=0.01-epoch=2"]
    assert facts("parent")["lr=0.01-epoch=1"] == ("step_1M",)
    assert [facts("parent")[name] for name in runs["long"]] == [(None,), ("step_500k",)]
    assert query("SELECT * FROM games") == games


def test_an_unchanged_file_is_not_read_again_unless_its_class_has_changed(monkeypatch, tmp_path_factory):
    monkeypatch.syspath_prepend(tmp_path_factory.mktemp("helpers"))
    source = "from torch import nn\nclass Net(nn.Linear):\n    def __init__(self):\n        super().__init__(809, 61)\n"
    Path("quick_net.py").write_text(source)
    torch.save(torch.nn.Linear(809, 61).state_dict(), "gen1.pt")
    Arena().register("gen1.pt", class_="quick_net.py:Net")

    def refuse(*_arguments):
        raise ArenaError("it was read")

    monkeypatch.setattr("arena.entrants.registration.folders.register_file", refuse)
    assert not Arena().register("gen1.pt", class_="quick_net.py:Net").added
    with pytest.raises(ArenaError, match="it was read"):
        Arena().register("gen1.pt", class_="quick_net.py:Net", sims=3)
    (Path(sys.path[0]) / "blocks.py").write_text("")
    with pytest.raises(ArenaError, match="it was read"):
        Arena().register("gen1.pt", class_="quick_net.py:Net")
    (Path(sys.path[0]) / "blocks.py").unlink()
    Path("quick_net.py").write_text(source + "\n")
    with pytest.raises(ArenaError, match="it was read"):
        Arena().register("gen1.pt", class_="quick_net.py:Net")


def test_train_does_not_write_into_a_registered_run(arena):
    arena("register", save_checkpoint("iter_1.pt"), "--run", "net")
    assert "run of registered checkpoints" in arena("train", "--name", "net", "--generations", 1, status=1).error
