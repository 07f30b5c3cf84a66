"""Whole runs through an inference server. Without a GPU, the server's device is `cpu:0`."""

from pathlib import Path

import pytest

from tests.inference_models import model_of
from tests.on_device import DEVICE
from tests.support import plays, query

pytestmark = [pytest.mark.device, pytest.mark.slow, pytest.mark.fresh_processes]

GPU = "cpu:0" if DEVICE.type == "cpu" else str(DEVICE)
SERVER = "players.process.inference"
NO_TRIAL = "from players.inference import server\nserver._check_faster_than_cpu = lambda *_: None\n"
LEAGUE = ("tournament", "gen0", "gen1", "mcts-10", "--pairs", 4, "--seed", 1, "--workers", 2)


@pytest.fixture(autouse=True)
def league(arena, monkeypatch):
    monkeypatch.setattr("arena.execution.devices.find_devices", lambda name, _emit: ["cpu" if name == "cpu" else GPU])
    for seed in range(2):
        Path(f"gen{seed}.safetensors").write_bytes(model_of("planes-1", seed).to_bytes())
        arena("register", f"gen{seed}.safetensors", "--sims", 4)


def failing_pass(number, action):
    """Source that makes the server's forward pass of this number run a statement first."""
    return (
        "import itertools, os, pathlib, torch\nfrom players.inference.runners import Runner\n"
        "start, passes = Runner.start, itertools.count()\n"
        f"def fail(*call):\n    if next(passes) == {number}:\n        {action}\n    return start(*call)\n"
        "Runner.start = fail\n"
    )


def devices_used():
    return {device for (device,) in query("SELECT device FROM games")}


def test_games_through_the_server_are_those_of_the_cpu(arena):
    arena("register", "--doctor", "gen0", "--plague", "mcts-10", "--name", "mixed")
    league = (*LEAGUE, "mixed", "gen1@2", "starter@3")
    arena(*league, "--device", "cuda")
    assert devices_used() == {GPU}
    on_gpu = plays()
    arena("remove", "--tournament", query("SELECT name FROM tournaments")[0][0], "--yes")
    arena(*league, "--device", "cpu")
    assert len(on_gpu) == 120
    # Rounding differs, and may change a close decision.
    assert sum(game in on_gpu for game in plays()) >= 114
    assert query("SELECT * FROM faults") == []


def test_auto_uses_the_cpu_if_that_is_faster(arena, in_children):
    in_children(
        SERVER,
        "import time\nfrom players.inference.runners import Runner\nstart = Runner.start\n"
        "Runner.start = lambda *call: (time.sleep(0.5), start(*call))[1]",
    )
    assert "is slower than the CPU for these networks" in arena(*LEAGUE).err
    assert devices_used() == {"cpu"}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (failing_pass(20, "raise torch.OutOfMemoryError('CUDA out of memory.')"), "ran out of memory"),
        (failing_pass(20, "raise RuntimeError('CUDA-capable device(s) is/are busy or unavailable')"), "exclusive"),
        (failing_pass(20, "raise RuntimeError('CUDA error: an illegal memory access')"), "illegal memory access"),
        (
            "from players.inference.runners import Runner\nforward = Runner._forward\n"
            "Runner._forward = lambda *call: forward(*call) + 0.01\n",
            "does not reproduce the CPU's results",
        ),
    ],
    ids=["full", "busy", "broken", "wrong"],
)
def test_a_failed_gpu_ends_the_run_only_if_the_user_chose_it(arena, in_children, source, words):
    in_children(SERVER, NO_TRIAL + source)
    assert words in arena(*LEAGUE, "--device", "cuda", status=1).error
    (warning,) = [line for line in arena(*LEAGUE).err.splitlines() if words in line]
    assert warning.endswith("using the CPU")
    assert len(plays()) == 24
    assert query("SELECT * FROM faults") == []


def test_a_killed_server_is_restarted_and_blames_no_entrant(arena, in_children):
    once = "pathlib.Path('died').exists() or (pathlib.Path('died').touch(), os.kill(os.getpid(), 9))"
    in_children(SERVER, failing_pass(20, once))
    arena(*LEAGUE, "--device", "cuda")
    ((entrant, cause),) = query("SELECT entrant, cause FROM faults")
    assert entrant is None
    assert "inference server" in cause
    assert (len(plays()), devices_used()) == (24, {GPU})
