"""Which files and folders count as checkpoints when a program plays them, and how their paths are read."""

import os
from pathlib import Path

import pytest

from arena import Arena
from arena.entrants.registration.any_format import any_checkpoints_under
from arena.entrants.registration.watcher import SETTLE_SECONDS, Watcher

COMMAND = ["cat", "{path}"]
CLUTTER = ["config.json", "train.log", "events.out.tfevents.17", "plots/loss_1.png", "logs/metrics_1.json", "a.py"]
ORBAX = ["_CHECKPOINT_METADATA", "params/d/0a1b", "params/ocdbt.process_0/manifest.ocdbt"]
# For each framework: the checkpoint at step N, and its files if it has several.
FORMATS = {
    "numpy": ("step_{}.npz", []),
    "keras": ("epoch-{}.weights.h5", []),
    "flax": ("checkpoint_{}", []),
    "leela": ("gen{}.txt.gz", []),
    "text": ("gen{}.json", []),
    "tensorflow": ("model.ckpt-{}.index", ["model.ckpt-{}.index", "model.ckpt-{}.data-00000-of-00001"]),
    "saved-model": ("{}", ["{}/saved_model.pb", "{}/variables/variables.index"]),
    "orbax": ("{}", [f"{{}}/{name}" for name in ORBAX]),
    "layers": ("iter_{}", ["iter_{}/layer0.npy", "iter_{}/layer1.npy", "iter_{}/config.json"]),
    "one-in-a-folder": ("step_{}", ["step_{}/params.msgpack"]),
    "hugging-face": ("checkpoint-{}", ["checkpoint-{}/model.safetensors", "checkpoint-{}/rng_state_0.pth"]),
}


def write(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))


def found(folder="out", pattern=None):
    return [str(path.relative_to(folder)) for path in any_checkpoints_under([Path(folder)], pattern, COMMAND)]


@pytest.mark.parametrize("framework", FORMATS)
def test_a_sweep_of_any_framework_gives_its_runs_in_order(framework):
    checkpoint, files = FORMATS[framework]
    runs, steps = {f"temp_{t}_seed{seed}": (t, seed) for t in (1, 2) for seed in (1, 2)}, (5, 10, 15)
    for run in runs:
        write(*(f"out/{run}/{file.format(step)}" for step in steps for file in files or [checkpoint]))
        write(*(f"out/{run}/{file}" for file in CLUTTER), f"out/{run}/{checkpoint.format(20)}.tmp")
    assert found() == [f"{run}/{checkpoint.format(step)}" for run in runs for step in steps]
    Arena().register_all("out", command=COMMAND)
    by_run = {}
    for player in Arena().players():
        count = player.step if player.generation is None else player.generation
        by_run.setdefault(player.run, []).append((count, player.attributes["seed"]))
    assert sorted(by_run.values()) == sorted([(step, seed) for step in steps] for _, seed in runs.values())


def test_unnumbered_checkpoints_count_beside_their_kind_or_alone():
    write("a/step_1.npz", "a/step_1.json", "a/best.npz", "a/vocab.dat", "a/optimizer_1.npz")
    write("b/step_1/w", "b/step_1/b", "b/best/w", "b/best/b", "c/weak.txt", "c/strong.txt", "c/README.txt")
    assert found("a") == ["best.npz", "step_1.npz"]
    assert found("b") == ["best", "step_1"]
    assert found("c") == ["strong.txt", "weak.txt"]


def test_a_numbered_folder_is_a_checkpoint_unless_it_holds_checkpoints():
    write("out/gen1/model.pt", "out/gen2/train/game.pth.1", "out/gen2/train/game.pth.2", "out/7/100.npz", "gen3/w")
    assert found() == ["7/100.npz", "gen1/model.pt", "gen2/train/game.pth.1", "gen2/train/game.pth.2"]
    assert found("gen3") == ["."]


def test_a_pattern_selects_files_or_folders_of_any_name():
    write("out/red/results-1/w.log", "out/red/results-2/w.log", "out/red/other")
    assert found(pattern="{run}/results-{step}") == ["red/results-1", "red/results-2"]
    assert found(pattern="results-{step}/w.log") == ["red/results-1/w.log", "red/results-2/w.log"]


def test_links_that_loop_are_not_followed_for_ever():
    write("out/step_1/w", "out/step_1/b")
    Path("out/step_1/up").symlink_to("..")
    Path("out/again").symlink_to(".")
    assert found() == ["step_1"]


def test_the_watcher_waits_for_all_the_files_of_a_folder():
    write("out/step_1/w", "out/step_1/b", "out/step_2/w")
    os.utime("out/step_1/w", (0, 0))
    os.utime("out/step_1/b", (0, 0))
    watcher = Watcher(Path("out"), None, COMMAND)
    assert watcher.settled(0) == []
    assert watcher.settled(SETTLE_SECONDS) == [Path("out/step_1")]
    write("out/step_2/b")
    assert watcher.settled(2 * SETTLE_SECONDS) == []
    assert watcher.settled(3 * SETTLE_SECONDS) == [Path("out/step_2")]
