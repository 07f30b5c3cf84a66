"""Which devices a run uses. No GPU is needed: those here are only names."""

from types import SimpleNamespace

import pytest

from arena.base.events import ignore
from arena.base.execution_options import execution_settings
from arena.entrants.roster import resolve_all
from arena.execution import devices
from arena.execution.exclusive_mode import is_exclusive
from arena.execution.worker_slots import WorkerSlots
from arena.games import verifying
from referee.support.errors import ArenaError
from tests.support import query

NETWORKS = resolve_all(None, ["starter", "starter~2"])


@pytest.fixture
def machine(monkeypatch):
    def pretend(cores, *gpus):
        monkeypatch.setattr(devices, "find_devices", lambda _name, _emit: list(gpus))
        monkeypatch.setattr("arena.base.execution_options.usable_cores", lambda: cores)

    return pretend


def workers_for(entrants, **settings):
    return devices.plan_devices(entrants, execution_settings(**settings), ignore).workers


def test_every_core_searches_but_one_for_each_gpus_server(machine):
    machine(16, "cuda:0", "cuda:1")
    assert workers_for(NETWORKS, device="cuda") == ["cuda:0", "cuda:1"] * 7
    assert workers_for(NETWORKS, device="cuda", workers=3) == ["cuda:0", "cuda:1", "cuda:0"]
    assert workers_for(resolve_all(None, ["random"]), device="cuda") == ["cpu"] * 16


def test_a_clusters_tasks_take_the_gpus_in_turn(machine):
    machine(16, "cuda:0", "cuda:1")
    assert [workers_for(NETWORKS, workers=1, first_gpu=task) for task in range(4)] == [["cuda:0"], ["cuda:1"]] * 2


def test_auto_keeps_a_small_network_on_many_cores(machine):
    machine(64, "cuda:0")
    assert workers_for(NETWORKS) == ["cpu"] * 64
    machine(2, "cuda:0")
    assert workers_for(NETWORKS) == ["cuda:0"]


def test_with_a_gpu_each_worker_gets_its_own_part_of_the_field(monkeypatch):
    monkeypatch.setattr("arena.execution.worker_slots.usable_memory", lambda: 64 * 2**30)
    monkeypatch.setattr("arena.execution.worker_slots.usable_cores", lambda: 16)
    names = [f"starter~{number}" for number in range(2, 52)]
    pool = WorkerSlots()
    pool.admit(resolve_all(None, names))
    pool.reset(["cuda:0"] * 15)
    games = [[name, other] for number, name in enumerate(names) for other in names[number + 1 : number + 4]] * 20
    used = set()
    for pairing in sorted(games, key=lambda pairing: names.index(pairing[0])):
        pool.count_game(slots := pool.find(pairing, len(games)), 1)
        used.update(slots.values())
    assert [slot.games for slot in used] == [len(games) // 15] * 15
    assert max(len(slot.playing) for slot in used) <= 10


def test_a_probe_that_hangs_is_given_up(in_children, monkeypatch):
    in_children("players.process.probe", "import threading\nthreading.Event().wait()")
    monkeypatch.setattr(devices, "PROBE_SECONDS", 0.5)
    monkeypatch.setattr("shutil.which", lambda _name: "nvidia-smi")
    notices = []
    assert devices.find_devices("auto", notices.append) == ["cpu"]
    assert "gave no answer" in notices[0].text
    with pytest.raises(ArenaError, match="gave no answer"):
        devices.find_devices("cuda", ignore)


def test_a_gpu_that_is_not_there_is_one_line(arena):
    assert "--device cuda:1: " in arena("tournament", "starter", "random", "--device", "cuda:1", status=1).error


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
    assert (
        "1 game differed when played again" in said.err
        and "3 games passed the rules check, but could not be replayed" in said.err
    )


@pytest.mark.parametrize(("uuid", "is_ours"), [("aa", True), ("bb", False)])
def test_only_our_own_cards_exclusive_mode_counts(monkeypatch, tmp_path, uuid, is_ours):
    smi = tmp_path / "nvidia-smi"
    smi.write_text(
        '#!/bin/sh\n[ "$1" = --id=GPU-bb ] || echo Exclusive_Process\n[ "$1" = --id=GPU-aa ] || echo Default\n'
    )
    smi.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda _device: SimpleNamespace(uuid=uuid))
    assert is_exclusive("cuda:0") is is_ours
