"""The process pool that `with Arena()` keeps between calls."""

import pickle
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from arena import Arena, Fault, GameFinished
from arena.execution.programs import choose_programs
from tests.support import RAW_PLAYER, is_alive, plays, query, save_checkpoint, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("compiled"), pytest.mark.fresh_processes]


def pool_processes():
    modules = {"referee.server.process", "players.process.worker"}
    return {child for child in psutil.Process().children() if is_alive(child) and modules & {*child.cmdline()}}


def calls(arena):
    """Entrants come and go, and one name stands for another network the second time."""
    arena.register(save_checkpoint("a.pt", 1), name="net", sims=3)
    arena.match("net", "mcts-10", pairs=3, seed=1)
    arena.match("mcts-100", "random", sprt=(0, 200), seed=2, name="stopped early")
    arena.tournament("net", "mcts-100", "query", pairs=1, seed=3)
    arena.rename("net", "old")
    arena.register(save_checkpoint("b.pt", 2), name="net", sims=3)
    arena.match("net", "old", pairs=3, seed=4)
    arena.remove(tournament="stopped early", yes=True)


def test_a_warm_pool_plays_the_same_games_as_fresh_ones():
    events = []
    with Arena("warm.db", on_event=events.append) as arena:
        arena.match("random", "query", pairs=1, seed=1)
        first = pool_processes()
        calls(arena)
        assert pool_processes() == first and len(first) == 2
    assert not pool_processes()
    assert not [event for event in events if isinstance(event, Fault)]
    Arena("cold.db").match("random", "query", pairs=1, seed=1)
    assert not pool_processes()
    calls(Arena("cold.db"))
    assert plays("warm.db") == plays("cold.db")


def test_an_idle_pool_sleeps():
    def wakeups():
        return [process.num_ctx_switches() for process in processes]

    with Arena() as arena:
        arena.match("mcts-10", "random", pairs=1)
        processes, readings = list(pool_processes()), []
        wait_for(lambda: readings.append(wakeups()) or (len(readings) > 25 and readings[-1] == readings[-25]))
        assert arena.match("mcts-10", "query", pairs=1).played == 2


def test_a_pool_that_is_idle_for_long_ends_and_the_next_call_starts_another(monkeypatch):
    monkeypatch.setattr("arena.execution.pool.IDLE_SECONDS", 0.2)
    events = []
    with Arena(on_event=events.append) as arena:
        arena.match("mcts-10", "random", pairs=1)
        wait_for(lambda: not pool_processes())
        assert arena.match("mcts-10", "query", pairs=1).played == 2
    assert not [event for event in events if isinstance(event, Fault)]


@pytest.mark.parametrize("module", ["referee.server.process", "players.process.worker"])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_process_that_fails_between_calls_is_replaced(module, blow):
    with Arena() as arena:
        arena.match("mcts-10", "random", pairs=1)
        (victim,) = [process for process in pool_processes() if module in process.cmdline()]
        victim.send_signal(blow)
        assert arena.match("mcts-10", "query", pairs=1, stall_timeout=1).played == 2
    assert not is_alive(victim)


def test_an_error_in_a_call_ends_its_processes():
    def stop(event):
        if isinstance(event, GameFinished):
            raise KeyboardInterrupt

    with Arena() as arena:
        with pytest.raises(KeyboardInterrupt):
            arena.match("mcts-10", "random", pairs=500, on_event=stop)
        assert not pool_processes()
        assert arena.match("mcts-10", "query", pairs=1).played == 2


def test_calls_in_two_threads_get_a_pool_each_and_one_is_kept():
    with Arena() as arena, ThreadPoolExecutor(2) as threads:
        arena.match("random", "query", pairs=1)
        assert list(threads.map(lambda name: arena.match(name, "random", pairs=5).played, ["mcts-5", "mcts-6"])) == [
            10,
            10,
        ]
        assert len(pool_processes()) <= 4
    assert not pool_processes()


def test_an_arena_with_a_pool_can_be_pickled_as_by_a_training_framework():
    with Arena() as arena:
        arena.match("random", "query", pairs=1)
        assert pickle.loads(pickle.dumps(arena)).count_games() == 2


def test_an_idle_pool_ends_with_its_caller():
    script = "import arena; a = arena.Arena().__enter__(); a.match('random', 'query', pairs=1); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        children = psutil.Process(caller.pid).children()
        caller.kill()
    assert children
    wait_for(lambda: not any(map(is_alive, children)))


@pytest.mark.parametrize(
    ("pairings", "running", "playing", "start", "stop"),
    [
        (["ab", "ac", "de"], "", "", "abc", ""),
        (["ab", "de"], "abc", "", "", ""),
        (["de"], "abc", "a", "de", "bc"),
        (["de"], "abc", "ab", "", ""),
        (["ad"], "abc", "", "d", "b"),
    ],
)
def test_programs_make_room_only_when_they_are_idle(pairings, running, playing, start, stop):
    assert choose_programs(map(set, pairings), set(running), set(playing), limit=3) == (list(start), list(stop))


def test_only_so_many_programs_run_at_once(arena, monkeypatch):
    monkeypatch.setattr("arena.execution.programs.MIN_PROGRAMS", 2)
    log = "print({!r}, file=open('log', 'a'), flush=True)\n"
    Path("bot.py").write_text(log.format("+") + RAW_PLAYER + log.format("-"))
    for name in "abcd":
        arena("register", "--command", shlex.join([sys.executable, "bot.py", name]), "--name", name)
    assert arena("tournament", *"abcd", "--pairs", 1, "--json").json["played"] == 12
    running = [0]
    for sign in Path("log").read_text().split():
        running.append(running[-1] + (1 if sign == "+" else -1))
    assert (max(running), running[-1]) == (2, 0)
    assert query("SELECT count(*) FROM faults") == [(0,)]


def test_the_others_are_rated_while_a_remote_player_is_absent():
    def stop_when_rated(event):
        if isinstance(event, GameFinished):
            played.append(event.id)
        elif len(played) > 200:
            raise KeyboardInterrupt

    played, arena = [], Arena()
    arena.register(remote=True, name="guest")
    with pytest.raises(KeyboardInterrupt):
        arena.tournament(
            "guest", "mcts-2", "mcts-3", "mcts-4", target_error=20, listen="tcp://127.0.0.1:*", on_event=stop_when_rated
        )
    assert len(played) > 200
