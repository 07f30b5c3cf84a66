"""Which devices a run uses. No GPU is needed: those here are only names."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from arena.base.events import ignore
from arena.base.run_options import run_settings
from arena.entrants.roster import resolve_all
from arena.execution import devices
from arena.execution.worker_pool import WorkerPool
from arena.games import verifying
from tests.support import query, save_checkpoint

BUSY = "CUDA error: CUDA-capable device(s) is/are busy or unavailable"
NETWORKS = resolve_all(None, ["starter", "starter~2"])


@pytest.fixture
def in_children(monkeypatch, tmp_path):
    """Has each child process of this module first run the source."""

    def install(module, source):
        Path("site").mkdir()
        Path("site/sitecustomize.py").write_text(f"import sys\nif {module!r} in sys.orig_argv:\n    exec({source!r})")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")

    return install


def test_a_large_machine_gets_a_few_workers_for_each_gpu_with_full_batches(monkeypatch):
    monkeypatch.setattr(devices, "find_devices", lambda _name, _emit: ["cuda:0", "cuda:1"])
    monkeypatch.setattr(devices, "has_exclusive_gpu", lambda: False)
    monkeypatch.setattr("arena.base.run_options.usable_cores", lambda: 128)
    chosen = devices.worker_devices(NETWORKS, run_settings(), ignore)
    assert chosen == ["cuda:0", "cuda:1"] * 3
    assert devices.worker_devices(NETWORKS, run_settings(workers=3), ignore) == chosen[:3]
    assert devices.worker_devices(resolve_all(None, ["random"]), run_settings(), ignore) == ["cpu"] * 128
    tasks = (run_settings(workers=1, first_gpu=task) for task in range(6))
    assert [device for task in tasks for device in devices.worker_devices(NETWORKS, task, ignore)] == chosen
    pool, games = WorkerPool(NETWORKS, chosen, set()), 0
    while slots := pool.find(list(NETWORKS), 10**6):
        pool.count_game(slots, 1)
        games += 1
    assert games == 6 * 1024


def test_a_gpu_that_is_not_there_is_one_line(arena):
    assert "--device cuda:1: " in arena("tournament", "starter", "random", "--device", "cuda:1", status=1).error


@pytest.mark.parametrize(
    ("where", "error", "words"),
    [
        ("tower.FoldedTower.__call__", "torch.OutOfMemoryError('CUDA out of memory.')", "ran out of memory"),
        ("tower.FoldedTower.__init__", f"RuntimeError({BUSY!r})", "exclusive-process mode"),
    ],
)
def test_a_full_or_busy_gpu_is_one_line_and_no_entrants_fault(arena, in_children, where, error, words):
    in_children(
        "players.process.worker",
        f"import torch\nfrom players.networks import tower\ndef fail(*_): raise {error}\n{where} = fail",
    )
    arena("register", save_checkpoint("a.pt"), "--name", "a", "--precision", "bf16")  # As on a GPU, torch runs it.
    assert words in arena("tournament", "a", "random", "--workers", 1, status=1).error
    assert query("SELECT * FROM faults") == []


@pytest.mark.parametrize(("mode", "workers"), [("Default", 6), ("Exclusive_Process", 2)])
def test_a_card_that_serves_one_process_gets_one_worker(monkeypatch, tmp_path, mode, workers):
    Path("nvidia-smi").write_text(f"#!/bin/sh\necho {mode}\necho {mode}\n")
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(devices, "find_devices", lambda _name, _emit: ["cuda:0", "cuda:1"])
    monkeypatch.setattr("arena.base.run_options.usable_cores", lambda: 128)
    assert len(devices.worker_devices(NETWORKS, run_settings(), ignore)) == workers
    assert len(devices.worker_devices(NETWORKS, run_settings(), ignore, are_threads=True)) == 6


def test_slow_bf16_is_warned_of_at_registration_and_once_in_play(arena, in_children, monkeypatch):
    monkeypatch.setattr("players.networks.devices.has_fast_bf16", lambda _device: False)
    in_children(
        "players.process.worker", "from players.networks import devices\ndevices.has_fast_bf16 = lambda _: False"
    )
    assert (
        "slower than fp32"
        in arena("register", save_checkpoint("a.pt"), "--name", "a", "--precision", "bf16", "--sims", 0).err
    )
    assert arena("tournament", "a", "a~2", "--pairs", 1, "--workers", 1).err.count("slower than fp32") == 1


def test_a_game_is_replayed_on_its_own_device_or_not_at_all(arena):
    arena("tournament", "starter", "random", "query", "--pairs", 1, "--workers", 1)
    assert dict(query("SELECT device, count(*) FROM games GROUP BY 1")) == {"cpu": 4, None: 2}
    query("UPDATE games SET device = 'cuda:1' WHERE id = (SELECT max(id) FROM games WHERE device = 'cpu')")
    said = arena("verify", "--replay", 6, "--workers", 1, "--json")
    assert said.json == {"checked": 6, "replayed": 5, "problems": [], "inconclusive": []}
    assert "1 game cannot be played again: their networks ran on cuda" in said.err


def test_a_game_that_differs_is_wrong_only_if_it_was_played_in_this_arithmetic(arena, monkeypatch):
    arena("tournament", "starter", "random", "--pairs", 3, "--workers", 1)
    assert query("SELECT DISTINCT arithmetic FROM games") == [("kernels-1",)]
    query("UPDATE games SET device = 'cuda:0', arithmetic = 'cuda' WHERE id = 1")
    query("UPDATE games SET device = NULL, arithmetic = NULL WHERE id = 2")  # As release 1 stored it.
    query("UPDATE games SET arithmetic = NULL WHERE id = 3")  # As release 2 did.
    query("UPDATE games SET arithmetic = 'kernels-1 without fma' WHERE id = 4")
    monkeypatch.setattr(verifying, "_device_for", lambda *_arguments: "cpu")

    def play_otherwise(_context, _entrants, schedule):
        while len(schedule):
            yield SimpleNamespace(fixture=schedule.take(next(schedule.pairings())), ended=SimpleNamespace(history=b""))

    monkeypatch.setattr(verifying, "play_unstored", play_otherwise)
    said = arena("verify", "--replay", 6, "--json", status=1)
    assert [problem["id"] for problem in said.json["problems"]] == [5, 6]
    assert (said.json["checked"], said.json["replayed"], said.json["inconclusive"]) == (6, 3, [1])
    assert "1 game went otherwise" in said.err and "3 games passed the check of the rules, with no replay" in said.err
