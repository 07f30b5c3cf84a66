"""What goes wrong overnight, with real processes. Nothing may hang, be lost, or count as a loss."""

import contextlib
import os
import random
import resource
import shutil
import signal
import tempfile
import time
import warnings
from pathlib import Path

import psutil
import pytest
import torch

from arena import Arena, ArenaError
from players.agents.baselines import random_move
from players.process import commands
from records.files.logs import MAX_LOG_BYTES
from referee import Game
from tests import torchscript
from tests.support import (
    RAW_PLAYER,
    Running,
    altered_player,
    freeze,
    is_alive,
    obey_permissions,
    plays,
    query,
    register_bot,
    save_checkpoint,
    stored_games,
    wait_for,
)

pytestmark = [pytest.mark.slow, pytest.mark.fresh_processes]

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


@pytest.mark.parametrize("module", ["players.process.worker", "referee.server.process"])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_frozen_process_costs_no_game(spawn, arena, undisturbed, module, blow):
    run = under_way(spawn, "--stall-timeout", 3)
    victim = run.children(module)[0]
    victim.send_signal(blow)
    run.finish()
    assert plays() == undisturbed and not is_alive(victim)
    assert "will be played again" in run.err and "Void and not counted" in arena("elo").out


def test_twenty_kills_of_the_scheduler(spawn):
    """The killed runs are endless, so each kill lands in one: half while it stores games, half while it starts."""
    league, chance = ("tournament", "random", "random~2", "--seed", 1), random.Random(0)
    counts, children = set(), []
    for kill in range(20):
        before, run = stored_games(), spawn(*league, "--pairs", 10**8)
        if kill % 2:
            wait_for(lambda: stored_games() > before)  # noqa: B023 - it is called at once
        time.sleep(chance.uniform(0, 0.1 if kill % 2 else 1.0))
        children = run.children()
        run.process.kill()
        assert run.process.wait() == -signal.SIGKILL
        wait_for(lambda: not any(map(is_alive, children)))  # noqa: B023
        counts.add(stored_games())
    assert len(counts) >= 10 and query("PRAGMA integrity_check") == [("ok",)]
    ((pairs,),) = query("SELECT max(number) + 1 FROM games")
    spawn(*league, "--pairs", pairs).finish()
    spawn(*league, "--pairs", pairs, "--db", "calm.db").finish()
    assert plays() == plays("calm.db") and len(plays()) == 2 * pairs


def test_not_even_a_frozen_or_busy_child_outlives_the_scheduler(spawn):
    run = spawn("tournament", "mcts-100000", "random")
    wait_for(lambda: any(child.cpu_times().user > 2 for child in run.children("players.process.worker")))
    children = run.children()
    freeze(children[-1])
    run.process.kill()
    assert wait_for(lambda: not any(map(is_alive, children)), seconds=5)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_leaves_every_game_in_the_one_file_and_says_how_to_go_on(spawn, stop):
    run = under_way(spawn, "--pairs", 10**6, process_group=0, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL))
    children, before = run.children(), stored_games()
    os.killpg(run.process.pid, stop)
    run.finish(128 + stop)
    assert "arena tournament --resume --name league" in run.err and not any(map(is_alive, children))
    shutil.copy("arena.db", "copy.db")
    assert before <= stored_games("copy.db") == stored_games()


def test_a_backup_is_whole_during_a_run_and_after_a_kill(spawn, arena):
    arena("register", save_checkpoint("a.pt"), "--sims", 0)
    run = under_way(spawn, "--pairs", 10**6)
    before = stored_games()
    assert before <= arena("backup", "during.db", "--json").json["games"] == stored_games("during.db")
    run.process.kill()
    run.process.wait()
    assert Path("arena.db-wal").stat().st_size > 0
    arena("backup", "safe/after.db")
    assert plays("safe/after.db") == plays() and "exists already" in arena("backup", "during.db", status=1).error
    shutil.rmtree("arena.db.files")
    assert arena("match", "a", "random", "--pairs", 1, "--db", "safe/after.db", "--json").json["played"] == 2


def test_a_pause_counts_against_nobody(spawn):
    run = under_way(spawn, "--pairs", 10**6, "--stall-timeout", 5)
    everyone = [psutil.Process(run.process.pid), *run.children()]
    for process in everyone:
        process.suspend()
    time.sleep(6)
    before = stored_games()
    everyone[0].resume()  # The scheduler wakes first, and finds that nobody has spoken for longer than the time-out.
    time.sleep(0.3)
    for process in everyone[1:]:
        process.resume()
    wait_for(lambda: stored_games() > before + 50)
    assert query("SELECT cause FROM faults") == [] and all(map(is_alive, everyone))


def test_a_programs_output_never_waits_for_the_scheduler_and_its_log_is_capped(spawn, arena):
    flood = f"""
        if not os.path.exists("printed"):
            open("has turn", "w")
            while not os.path.exists("go"):
                time.sleep(0.01)
            for _ in range({3 * MAX_LOG_BYTES // 1000}):
                print("x" * 999, flush=True)
            open("printed", "w")
        game, ply ="""
    register_bot(arena, altered_player("\n        game, ply =", flood))
    run = spawn("tournament", "bot", "random", "--pairs", 1, "--turn-time", 1000)
    wait_for(Path("has turn").exists)
    run.process.send_signal(signal.SIGSTOP)
    Path("go").touch()
    wait_for(Path("printed").exists)
    run.process.send_signal(signal.SIGCONT)
    run.finish()
    sizes = [path.stat().st_size for path in Path("arena.db.files/logs").glob("bot.log*")]
    assert MAX_LOG_BYTES <= sum(sizes) < 2.1 * MAX_LOG_BYTES and stored_games() == 2


@pytest.mark.parametrize("ending", ["done", "scheduler killed"])
def test_a_programs_detached_child_does_not_outlive_the_run(spawn, arena, ending):
    daemon = "import subprocess; subprocess.run('setsid sleep 600 & echo $! > new; mv new pid', shell=True)\n"
    wait = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\n"
    register_bot(arena, daemon + wait + RAW_PLAYER)
    run = spawn("tournament", "bot", "random", "--pairs", 1)
    wait_for(Path("pid").exists)
    detached = psutil.Process(int(Path("pid").read_text()))
    wait_for(lambda: os.getsid(detached.pid) == detached.pid)
    if ending == "done":
        Path("go").touch()
        run.finish()
    else:
        run.process.kill()
    wait_for(lambda: not is_alive(detached))


def test_it_recovers_when_the_temporary_folder_is_cleaned(spawn):
    with tempfile.TemporaryDirectory() as folder:
        run = under_way(spawn, "--pairs", 10**6, env=os.environ | {"TMPDIR": folder})
        (sockets,) = Path(folder).glob("arena-*")
        shutil.rmtree(sockets)
        for worker in run.children("players.process.worker"):
            worker.kill()
        wait_for(lambda: "socket was removed" in run.err)
        before = stored_games()
        wait_for(lambda: stored_games() > before + 50)
        run.process.terminate()
        run.process.wait()


def test_a_run_in_which_nothing_moves_says_so_and_starts_afresh(arena, monkeypatch):
    """The first worker is sent to a socket that nobody answers, so it stays alive and healthy for ever."""
    connect, wrong = commands.Connect, ["ipc://nowhere"]
    monkeypatch.setattr(commands, "Connect", lambda right, *rest: connect(wrong.pop() if wrong else right, *rest))
    said = arena("tournament", "random", "query", "--pairs", 2, "--workers", 1, "--stall-timeout", 3, "--json")
    assert "no game has moved" in said.err and said.json["total"] == 4


@pytest.mark.parametrize("how", ["moved", "deleted"])
def test_a_run_whose_database_goes_fails_and_says_so(spawn, how):
    run = under_way(spawn, "--pairs", 10**6)
    before = stored_games()
    if how == "moved":
        Path("arena.db").rename("moved.db")
    else:
        Path("arena.db").unlink()
    assert "was moved or deleted" in run.finish(1).err.splitlines()[-1]
    assert how == "deleted" or stored_games("moved.db") >= before


def test_other_commands_work_meanwhile_but_not_the_same_tournament(spawn, arena):
    run = under_way(spawn, "--pairs", 10**6)
    assert "'league' is already running" in arena(*LEAGUE, status=1).error
    assert arena("elo", "--json").json["players"]
    assert "Registered" in arena("register", save_checkpoint("a.pt")).out
    assert arena("tournament", "random", "query", "--pairs", 1, "--name", "other", "--json").json["played"] == 2
    assert run.process.poll() is None


class Treacherous(torch.nn.Module):
    """Passes the few trial evaluations of its registration, and fails once a game is under way."""

    def __init__(self, how):
        super().__init__()
        self.how, self.calls = how, 0

    def forward(self, x):
        policy, value = torch.zeros(x.shape[0], 61), torch.zeros(x.shape[0], 1)
        self.calls += 1
        if self.calls > 12:
            if self.how == "nan":
                value = value / value
            while self.how == "freeze" and value.sum() < 1:
                value = value * 2
        return policy, value


def register_treacherous(arena, how):
    with warnings.catch_warnings(action="ignore"):
        torchscript.script(Treacherous(how)).save("bad.pt")
    arena("register", "bad.pt", "--trust", "--sims", 2)


@pytest.mark.parametrize(
    ("how", "workers", "cause"), [("nan", 2, "NaN"), ("freeze", 2, "no progress"), ("freeze", 1, "no progress")]
)
def test_a_model_that_always_fails_is_withdrawn_alone(arena, how, workers, cause):
    register_treacherous(arena, how)
    league = ("tournament", "random", "bad", "mcts-5", "query", "--pairs", 4, "--seed", 1, "--openings", "dealt")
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


def test_a_workers_traceback_is_logged_and_debug_shows_it(arena):
    register_treacherous(arena, "nan")
    league = ("tournament", "bad", "random", "--pairs", 1, "--workers", 1)
    assert "Traceback" not in arena(*league, status=1).err
    assert "in evaluate_states" in Path("arena.db.files/logs/arena/workers.log").read_text()
    assert "in evaluate_states" in arena(*league, "--debug", status=1).err


def test_a_sequential_test_ends_when_an_entrant_is_withdrawn(arena):
    register_treacherous(arena, "nan")
    assert "bad was withdrawn" in arena("match", "bad", "random", "--sprt", 0, 50, "--workers", 1, status=1).error


def test_a_persons_game_ends_when_the_opponent_is_withdrawn(arena):
    register_treacherous(arena, "nan")
    with pytest.raises(ArenaError, match="bad keeps failing"), Arena().play("bad", name="me", seed=1) as game:
        while True:
            if isinstance(position := game.next_update(), Game):
                game.submit(random_move(position, 0))
