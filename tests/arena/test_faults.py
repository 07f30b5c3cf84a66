"""What goes wrong overnight, with real processes. Nothing may hang, be lost, or count as a loss."""

import contextlib
import ctypes
import os
import random
import resource
import signal
import time
import warnings
from pathlib import Path

import psutil
import pytest
import torch

from arena.execution.types import ResolvedEntrant
from arena.execution.worker_pool import WorkerPool
from players.agents.builtins import builtin
from tests.support import Running, is_alive, plays, query, save_checkpoint, stored_games, wait_for

LEAGUE = ("tournament", "mcts-20", "mcts-10", "random", "--pairs", 120, "--seed", 1, "--workers", 2)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("undisturbed")):
        Running(*LEAGUE).finish()
        return plays()


def under_way(spawn, *extra, **options):
    run = spawn(*LEAGUE, *extra, **options)
    wait_for(stored_games)
    return run


@pytest.mark.parametrize("module", ["players.process.worker", "referee.server"])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_frozen_process_costs_no_game(spawn, arena, undisturbed, module, blow):
    run = under_way(spawn, "--stall-timeout", 3)
    victim = run.children(module)[0]
    victim.send_signal(blow)
    run.finish()
    assert plays() == undisturbed and not is_alive(victim)
    assert "will be played again" in run.err and "Void and not counted" in arena("elo").out


def test_twenty_kills_of_the_scheduler(spawn):
    league, chance = ("tournament", "random", "random~2", "--pairs", 6000, "--seed", 1), random.Random(0)
    counts, children = set(), []
    for kill in range(20):
        before, run = stored_games(), spawn(*league)
        if kill % 2:
            wait_for(lambda: stored_games() > before)  # noqa: B023 - it is called at once
        time.sleep(chance.uniform(0, 0.1 if kill % 2 else 1.0))
        children = run.children()
        run.process.kill()
        run.process.wait()
        wait_for(lambda: not any(map(is_alive, children)), seconds=5)  # noqa: B023
        counts.add(stored_games())
    assert len(counts) >= 10 and query("PRAGMA integrity_check") == [("ok",)]
    spawn(*league).finish()
    spawn(*league, "--db", "calm.db").finish()
    assert plays() == plays("calm.db") and len(plays()) == 12000


def test_not_even_a_frozen_or_busy_child_outlives_the_scheduler(spawn):
    run = spawn("tournament", "mcts-100000", "random")
    wait_for(lambda: any(child.cpu_times().user > 2 for child in run.children("players.process.worker")))
    children = run.children()
    children[-1].suspend()
    run.process.kill()
    assert wait_for(lambda: not any(map(is_alive, children)), seconds=5)


def test_ctrl_c_keeps_the_finished_games_and_says_how_to_go_on(spawn, undisturbed):
    run = under_way(spawn, process_group=0)
    children, before = run.children(), stored_games()
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.process.wait(2) == 130
    assert "same command" in run.err and "Traceback" not in run.err
    assert before <= stored_games() < len(undisturbed) and not any(map(is_alive, children))
    spawn(*LEAGUE).finish()
    assert plays() == undisturbed


def test_other_commands_work_meanwhile_but_not_the_same_tournament(spawn, arena):
    run = under_way(spawn, "--pairs", 10**6)
    assert "'league' is already running" in arena(*LEAGUE, status=1).error
    assert arena("elo", "--json").json["players"]
    assert "Registered" in arena("register", save_checkpoint("a.pt")).out
    assert arena("tournament", "random", "query", "--pairs", 1, "--name", "other", "--json").json["played"] == 2
    assert run.process.poll() is None


class Treacherous(torch.nn.Module):
    """Passes the trial evaluation, and fails once a game is under way."""

    def __init__(self, how):
        super().__init__()
        self.how = how

    def forward(self, x):
        policy, value = torch.zeros(x.shape[0], 61), torch.zeros(x.shape[0], 1)
        if x[:, 216:252].sum() > 0:
            if self.how == "nan":
                value = value / value
            while self.how == "freeze" and value.sum() < 1:
                value = value * 2
        return policy, value


def register_treacherous(arena, how):
    with warnings.catch_warnings(action="ignore"):
        torch.jit.script(Treacherous(how)).save("bad.pt")
    arena("register", "bad.pt", "--trust", "--sims", 2)


@pytest.mark.parametrize(
    ("how", "workers", "cause"), [("nan", 2, "NaN"), ("freeze", 2, "no progress"), ("freeze", 1, "no progress")]
)
def test_a_model_that_always_fails_is_withdrawn_alone(arena, how, workers, cause):
    register_treacherous(arena, how)
    league = ("tournament", "random", "bad", "mcts-5", "query", "--pairs", 4, "--seed", 1)
    said = arena(*league, "--workers", workers, "--stall-timeout", 2, "--json", status=1)
    assert (said.json["withdrawn"], said.json["total"]) == (["bad"], 24)
    assert query("SELECT count(*) FROM results WHERE 'bad' IN (doctor, plague)") == [(0,)]
    ((name, reason),) = query("SELECT name, cause FROM faults JOIN entrants ON entrants.id = entrant WHERE withdrawn")
    assert name == "bad" and cause in reason


def test_a_model_that_is_slow_to_load_loses_nothing(arena, monkeypatch, tmp_path):
    arena("register", save_checkpoint("slow.pt"), "--sims", 2)
    hook = "lambda event, about: event == 'open' and '.safetensors' in str(about[0]) and time.sleep(4)"
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(f"import sys, time; sys.addaudithook({hook})")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    said = arena("tournament", "slow", "random", "--pairs", 2, "--stall-timeout", 2, "--turn-time", 0.5, "--json")
    assert said.json["total"] == 4 and said.json["seconds"] > 4 and query("SELECT * FROM faults") == []


def test_many_entrants_share_the_workers(spawn, arena):
    arena("register", *(save_checkpoint(f"gen{number}.pt", number) for number in range(26)), "--sims", 0)
    run, most = spawn("tournament", *(f"gen{number}" for number in range(26)), "--pairs", 1, "--workers", 2), 0
    while run.process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            most = max(most, len(run.children("players.process.worker")))
        time.sleep(0.2)
    run.finish()
    assert (most, stored_games()) == (2, 26 * 25)


def test_a_suspect_is_given_a_process_of_its_own():
    lanes = WorkerPool(
        {name: ResolvedEntrant(builtin(name)) for name in ("random", "query", "trial")}, workers=2, gpu=False
    )
    first, second = lanes.find(["random", "query"], 100)
    assert first is second
    first.seats.update(["random", "query"])
    first.games = 1
    lanes.suspects.add("trial")
    shared, alone = lanes.find(["random", "trial"], 100)
    assert shared is first and alone is not first
    lanes.suspects.add("random")
    assert lanes.find(["random", "trial"], 100) is None


@pytest.mark.parametrize(
    ("damage", "cause"), [(Path.unlink, "missing"), (lambda path: path.write_bytes(b"x"), "altered")]
)
def test_damaged_weights_are_named_and_can_be_restored(arena, damage, cause):
    arena("register", save_checkpoint("a.pt"), "--sims", 0)
    damage(next(Path("arena.db.files/weights").iterdir()))
    assert cause in arena("tournament", "a", "random", status=1).error
    assert "restored" in arena("register", "a.pt", "--sims", 0).err
    assert arena("tournament", "a", "random", "--pairs", 1, "--json").json["played"] == 2


def test_a_full_disk(spawn, undisturbed):
    run = spawn(*LEAGUE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))).finish(1)
    assert "disk is full" in run.err.splitlines()[-1] and query("PRAGMA integrity_check") == [("ok",)]
    spawn(*LEAGUE).finish()
    assert plays() == undisturbed


def obey_permissions():
    """Root writes anywhere unless it gives up CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        drop_capability, dac_override = 24, 1
        assert ctypes.CDLL(None).prctl(drop_capability, dac_override, 0, 0, 0) == 0


def test_a_read_only_folder_can_be_read_and_is_not_written(spawn, arena):
    Path("shelf").mkdir()
    arena("tournament", "random", "query", "--pairs", 2, "--db", "shelf/a.db")
    Path("shelf").chmod(0o555)
    assert "query" in spawn("elo", "--db", "shelf/a.db", preexec_fn=obey_permissions).finish().out
    for db in ("shelf/a.db", "shelf/new.db"):
        (line,) = spawn("tournament", "--db", db, preexec_fn=obey_permissions).finish(1).err.splitlines()
        assert "read-only" in line


def test_a_long_path_and_an_unwritable_cache(spawn, monkeypatch, tmp_path):
    deep = tmp_path / ("x" * 150) / ("疫" * 50)
    deep.mkdir(parents=True)
    monkeypatch.chdir(deep)
    Path("file").touch()
    environment = os.environ | {"TMPDIR": str(deep), "NUMBA_CACHE_DIR": str(deep / "file" / "cache")}
    spawn("tournament", "random", "query", "--pairs", 2, env=environment).finish()
    assert stored_games() == 4
