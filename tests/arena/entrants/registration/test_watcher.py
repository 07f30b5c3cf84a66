"""`watch` misses no checkpoint and registers none that is half written. Distributed formats get a clear error."""

import errno
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import safetensors.torch
import torch

from arena import Arena, NewcomersRated
from arena.entrants.registration.watcher import SETTLE_SECONDS, Watcher
from tests.instant_games import by_the_seeds, instant_games
from tests.support import query, reference_module, save_checkpoint, wait_for


@pytest.fixture
def offered():
    """Return a function that lists the checkpoints that a watcher of `run` offers once the files stop changing."""
    Path("run").mkdir()
    watcher, clock = Watcher(Path("run")), iter(range(1000))
    return lambda: [path.name for _ in range(2) for path in watcher.settled(next(clock) * SETTLE_SECONDS)]


def safetensors_bytes(seed):
    tensors = reference_module(seed).state_dict()
    return safetensors.torch.save({name: each for name, each in tensors.items() if each.is_floating_point()})


def preallocated(data):
    return data[: 2 * len(data) // 3].ljust(len(data), b"\0")


def write_shards(seed, numbers, age=0):
    tensors = reference_module(seed).state_dict()
    files = {name: f"model-0000{index % 2 + 1}-of-00002.safetensors" for index, name in enumerate(tensors)}
    Path("run/model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    for number in numbers:
        path = Path(f"run/model-0000{number}-of-00002.safetensors")
        safetensors.torch.save_file({name: tensors[name] for name in tensors if files[name] == path.name}, path)
        os.utime(path, (time.time() - age, time.time() - age))


def test_a_preallocated_file_waits_until_it_is_filled(offered):
    Path("run/gen1.safetensors").write_bytes(preallocated(data := safetensors_bytes(0)))
    assert offered() == []
    Path("run/gen1.safetensors").write_bytes(data)
    assert offered() == ["gen1.safetensors"]


def test_a_file_that_only_looks_unfinished_is_taken_in_the_end(offered):
    Path("run/gen1.safetensors").write_bytes(preallocated(safetensors_bytes(0)))
    os.utime("run/gen1.safetensors", (time.time() - 1000, time.time() - 1000))
    assert offered() == ["gen1.safetensors"]


def test_a_file_waits_while_its_writer_has_it_open(offered):
    with Path(save_checkpoint("run/gen1.pt")).open("r+b"):
        assert offered() == []
    assert offered() == ["gen1.pt"]


def test_shards_wait_until_all_are_new(offered):
    write_shards(0, [1, 2], age=30)
    assert len(offered()) == 1
    write_shards(1, [1])
    assert offered() == []
    write_shards(1, [2])
    assert len(offered()) == 1


@pytest.mark.parametrize("kind", ["preallocated", "shards"])
def test_the_finished_file_takes_the_name_and_run_position_of_its_partial_form(arena, kind):
    Path("run").mkdir()
    if kind == "shards":
        write_shards(0, [1, 2], age=30)
        write_shards(1, [1], age=20)
    else:
        Path("run/gen1.safetensors").write_bytes(preallocated(safetensors_bytes(1)))
    (partial,) = Arena().register_all("run")
    with instant_games():
        arena("tournament", partial.name, "random", "--pairs", 1)
    write_shards(1, [2]) if kind == "shards" else Path("run/gen1.safetensors").write_bytes(safetensors_bytes(1))
    (whole,) = Arena().register_all("run")
    assert (whole.name, whole.run, whole.generation) == (partial.name, partial.run, partial.generation)
    assert whole.sha256 != partial.sha256
    found = [(player.name, player.games, player.retired) for player in Arena().players()]
    assert found == [(f"{whole.name}-partial", 2, True), (whole.name, 0, False)]
    with instant_games():
        arena("tournament", whole.name, "random", "--pairs", 1)
    assert {row.name for row in Arena().elo().players} == {whole.name, "random"}
    assert arena("verify", "--json").json["problems"] == []


def test_a_network_whose_last_layer_began_as_zeros_is_not_partial_under_another_name():
    Path("net.safetensors").write_bytes(preallocated(data := safetensors_bytes(0)))
    Arena().register("net.safetensors", name="baseline")
    Path("net.safetensors").write_bytes(data)
    Arena().register("net.safetensors", name="tuned")
    assert [(player.name, player.retired) for player in Arena().players()] == [("baseline", False), ("tuned", False)]


def test_a_finished_zip_needs_no_waiting_and_a_missed_file_is_known():
    save_checkpoint("run/gen1.pt")
    Path("run/gen2.pt").write_bytes(Path("run/gen1.pt").read_bytes()[:-100])
    assert (watcher := Watcher(Path("run"))).settled(0) == [Path("run/gen1.pt")]
    Path("run/gen2.pt").unlink()
    assert (watcher.settled(1), watcher.missed) == ([], [Path("run/gen2.pt")])


class Done(Exception):
    pass


def watch_until(count, **options):
    def stop(event):
        if isinstance(event, NewcomersRated) and sum(bool(each.games) for each in Arena().players()) == count:
            raise Done

    with pytest.raises(Done):
        Arena().watch("run", pairs=1, interval=0.01, on_event=stop, **options)


def test_checkpoints_that_come_and_go_during_a_rating_are_all_stored(monkeypatch):
    monkeypatch.setattr("arena.entrants.registration.watcher.SETTLE_SECONDS", 0.05)
    save_checkpoint("run/iter_0.pt")
    counts = iter(range(1, 7))

    def slow_game(fixture):
        for count in counts:  # The trainer keeps its last two, and all this happens during the first game.
            Path(save_checkpoint("next.pt", count)).rename(f"run/iter_{count}.pt")
            Path(f"run/iter_{count - 2}.pt").unlink(missing_ok=True)
            wait_for(lambda count=count: len(Arena().players()) > count)
        return by_the_seeds(fixture)

    with instant_games(slow_game):
        watch_until(7)
    assert [(player.run, player.generation) for player in Arena().players()] == [("run", count) for count in range(7)]


def test_a_file_that_met_a_full_disk_is_tried_again(monkeypatch):
    monkeypatch.setattr("arena.entrants.registration.watcher.SETTLE_SECONDS", 0)
    monkeypatch.setattr("arena.entrants.registration.watcher.RETRY_SECONDS", 0.01)
    failures, replace = iter(range(2)), Path.replace

    def fail_twice(path, target):
        if Path(target).parent.name == "weights" and next(failures, None) is not None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", fail_twice)
    save_checkpoint("run/iter_1.pt")
    save_checkpoint("run/temp.pth.tar", 5)
    with instant_games():
        watch_until(1, pattern="iter_{generation}.pt")
    assert next(failures, None) is None
    assert query("SELECT count(*) FROM models") == [(1,)]


SAVE_DISTRIBUTED = """
import torch, torch.distributed as dist, torch.distributed.checkpoint as dcp
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore
state = torch.load("plain.pt")
dcp.save(state, checkpoint_id="dcp/step_5", no_dist=True)
dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
mesh = init_device_mesh("cpu", (1,))
torch.save({k: distribute_tensor(v, mesh, [Shard(0)]) if v.dim() else v for k, v in state.items()}, "dtensor.pt")
"""


@pytest.mark.slow
def test_torchs_distributed_formats_are_named_with_their_conversion(arena):
    torch.save(reference_module().state_dict(), "plain.pt")
    subprocess.run([sys.executable, "-c", SAVE_DISTRIBUTED], check=True)
    assert "full_state_dict=True" in arena("register", "dtensor.pt", status=1).error
    conversion = arena("register", "dcp", status=1).error.split("`")[1]
    subprocess.run([sys.executable, *conversion.split()[1:]], check=True)
    assert Arena().register("model.pt").sha256 == Arena().register("plain.pt").sha256


def test_a_deepspeed_folder_gives_its_whole_model_or_its_conversion(arena):
    def save(path, content):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        torch.save(content, path)

    save("zero2/global_step70/mp_rank_00_model_states.pt", {"module": reference_module().state_dict()})
    for rank in range(2):
        save(f"zero3/global_step70/zero_pp_rank_{rank}_mp_rank_00_model_states.pt", {"module": {}})
        for stage in (2, 3):
            save(f"zero{stage}/global_step70/bf16_zero_pp_rank_{rank}_mp_rank_00_optim_states.pt", {"state": {}})
    assert [(row["name"], row["step"]) for row in arena("register", "zero2", "--json").json] == [("global_step70", 70)]
    assert (
        "python zero3/zero_to_fp32.py zero3 converted --tag global_step70" in arena("register", "zero3", status=1).error
    )
