import gzip
import resource
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from arena import Arena
from players import load_network
from referee import Game
from tests.support import dataset_rows, query, save_checkpoint, start_of, wait_for

pytestmark = pytest.mark.slow

TINY = ("--games", 12, "--sims", 4, "--batch-size", 32)
SIZE = ("--blocks", 1, "--channels", 8)


def generations(arena):
    return [(row["name"], row["generation"], row["sims"]) for row in arena("players", "--json").json]


def test_a_killed_run_resumes_and_every_generation_is_rated(arena, spawn):
    command = ("train", "--generations", 2, *SIZE, *TINY, "--pairs", 1, "--tensorboard", "board", "--workers", 1)
    run = spawn(*command)
    wait_for(lambda: "Registered net-0" in run.out)
    run.process.kill()
    run.process.wait()
    ((steps,),) = query("SELECT max(step) FROM losses WHERE generation = 0")
    assert "after 1 generation" in arena(*command).err
    assert generations(arena) == [("net-0", 0, 32), ("net-1", 1, 32)]
    assert query("SELECT min(step) > ? FROM losses WHERE generation = 1", steps) == [(1,)]
    assert query("SELECT plague FROM results WHERE doctor = 'net-1' ORDER BY 1") == [
        ("mcts-100",),
        ("net-0",),
        ("random",),
        ("starter",),
    ]
    assert "has already reached its target" in arena(*command).err
    assert "--channels 8" in arena(*command, "--channels", 16, status=1).error
    (summary,) = arena("runs", "--json").json
    assert (summary["settings"]["channels"], summary["newest"], set(summary["losses"])) == (
        8,
        "net-1",
        {"policy", "value", "territory"},
    )
    curve = EventAccumulator("board/net").Reload().Scalars("value/training")
    assert curve[-1].value == pytest.approx(summary["losses"]["value"]["training"])


def test_a_run_goes_on_whatever_its_generations_and_other_entrants_are_called(arena):
    command = ("train", *SIZE, *TINY, "--pairs", 0, "--generations")
    arena(*command, 1)
    arena("rename", "net-0", "first")
    arena("register", save_checkpoint("other.pt"), "--name", "net-1")
    arena(*command, 3)
    assert query(
        "SELECT child.name, child.generation, parent.name FROM entrants child"
        " JOIN entrants parent ON parent.id = child.parent ORDER BY child.id"
    ) == [("net-1 (2)", 1, "first"), ("net-2", 2, "net-1 (2)")]


def test_a_run_that_holds_an_exclusive_gpu_rates_on_the_cpu(monkeypatch):
    devices = []

    def rate(_request, context):
        devices.append(context.settings["device"])
        return SimpleNamespace(withdrawn=[], played=0)

    monkeypatch.setattr("arena.training.loop.one_device", lambda *_arguments: "cuda:0")
    monkeypatch.setattr("arena.training.loop.is_exclusive", lambda _device: True)
    monkeypatch.setattr("arena.scheduler.running.TournamentRequest.run", rate)
    monkeypatch.setattr("players.learning.trainer.resolve_device", lambda _name: torch.device("cpu"))
    Arena().train(generations=1, games=1, blocks=1, channels=8, device="cuda")
    assert set(devices) == {"cpu"}


def test_going_on_from_the_references_network_and_data(arena):
    arena("register", save_checkpoint("gen7.pt"))
    Path("data.gz").write_bytes(gzip.compress(dataset_rows()[1].tobytes()))
    arena("train", "--init", "gen7", "--data", "data.gz", "--generations", 2, *TINY, "--pairs", 0, "--play-setup")
    assert generations(arena)[1:] == [("net-8", 8, 32), ("net-9", 9, 32)]
    assert query("SELECT DISTINCT head FROM losses ORDER BY 1") == [("policy",), ("valid",), ("value",)]
    assert "not a network" in arena("train", "--init", "random", "--name", "x", status=2).error


def test_the_references_value_only_network_gains_a_policy(arena, shared):
    arena("register", shared / "models/old_gen22_value_only.pth.24", "--name", "old")
    arena("train", "--init", "old", "--generations", 1, *TINY, "--pairs", 0)
    assert [row["layout"].endswith("value only") for row in arena("players", "--json").json] == [True, False]


def test_a_network_can_learn_the_setup_and_its_file_registers_anywhere(arena):
    arena("train", "--minutes", 0.05, *SIZE, "--pairs", 0, "--play-setup")
    file = next(Path("arena.db.files/weights").iterdir())
    assert load_network(file).evaluate([Game(start_of().tiles)])[0].shape == (1, 61)
    assert "planes-2" in arena("register", file, "--db", "other.db").out
    assert "policy loss, training" in arena("runs").out


def test_the_demo(arena):
    said = arena("demo", "--generations", 3, "--games", 4, "--pairs", 1, "--workers", 1)
    assert all(name in said.out for name in ("demo-1", "mcts-100")) and said.out.count("Ratings are relative") == 2
    assert any(f"demo: the {word} checkpoint is" in said.out for word in ("best", "top"))
    assert "arena rate && arena generations" in said.out
    assert "arena serve --db arena-demo/arena.db" in said.out.splitlines()[-1]
    assert "demo-1" in arena("demo", "--generations", 3, "--games", 4, "--pairs", 1).out, "run again, it only shows"
    assert not Path("arena.db").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")
@pytest.mark.parametrize("size", [("--window", 10**8), ("--blocks", 8, "--channels", 256, "--batch-size", 65_536)])
def test_running_out_of_memory_is_one_line(spawn, size):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))

    run = spawn("train", "--generations", 1, "--games", 2, "--workers", 1, *size, preexec_fn=cap).finish(1)
    assert "ran out of memory; lower one of --batch-size" in run.err.splitlines()[-1]
