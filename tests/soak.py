"""Seeded soak tests, outside the default tests: `python -m tests.soak [BLOWS] [SEED]`.

The first deals random kills, stops and hang-ups to a league's scheduler, referee and workers, and starts the league
again whenever it has ended. The second deals a quarter as many to one warm pool, during and between many short calls
whose entrants come and go. At the end of each, the games must be those of undisturbed play.
"""

import contextlib
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from arena import Arena, ArenaError
from tests.support import Running, is_alive, plays, query, save_checkpoint, stored_games, wait_for

LEAGUE = ("tournament", "mcts-5", "random", "query", "--seed", 1, "--workers", 2)
STALL_TIMEOUT = 2
TARGETS = {"scheduler": None, "referee": "referee.server.process", "worker": "players.process.worker"}
WEIGHTS = (1, 3, 4)
BLOWS = (signal.SIGKILL, signal.SIGSTOP, signal.SIGHUP)
PAIRS_AHEAD = 500


def pairs_begun():
    return query("SELECT coalesce(max(number) + 1, 0) FROM games")[0][0] if stored_games() else 0


def strike(run, chance):
    """Returns the target and the signal, or None if that process is not there just now."""
    target, blow = chance.choices(list(TARGETS), WEIGHTS)[0], chance.choice(BLOWS)
    with contextlib.suppress(psutil.Error, IndexError):
        victim = chance.choice(run.children(TARGETS[target])) if TARGETS[target] else psutil.Process(run.process.pid)
        if is_alive(victim):
            victim.send_signal(blow)
            if blow == signal.SIGSTOP:  # One stop in five outlasts the time-out.
                time.sleep(STALL_TIMEOUT + 0.5 if chance.random() < 0.2 else chance.uniform(0, 0.3))
                with contextlib.suppress(psutil.Error):
                    victim.resume()
            elif target == "scheduler":
                run.process.wait()
            return target, blow.name
    return None


def soak(blows, seed):
    chance, dealt, runs, children = random.Random(seed), Counter(), [], set()
    while dealt.total() < blows:
        if not runs or runs[-1].process.poll() is not None:
            wait_for(lambda: not any(map(is_alive, children)))
            children.clear()
            runs.append(Running(*LEAGUE, "--pairs", pairs_begun() + PAIRS_AHEAD, "--stall-timeout", STALL_TIMEOUT))
        run, before = runs[-1], stored_games()
        if chance.random() < 0.15:  # These land in play. The others come in bursts, or during start-up.
            wait_for(lambda: stored_games() > before or run.process.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 0.3))
        with contextlib.suppress(psutil.Error):
            children.update(run.children())
        if run.process.poll() is None and (blow := strike(run, chance)):
            dealt[blow] += 1
    runs[-1].process.kill()
    runs[-1].process.wait()
    disturbed, pairs = stored_games(), pairs_begun()
    for db in ("arena.db", "calm.db"):
        assert Running(*LEAGUE, "--pairs", pairs, "--db", db).process.wait() == 0
    assert not [run for run in runs if "Traceback" in run.err]
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert plays() == plays("calm.db")
    ((faults, voids, withdrawals),) = query("SELECT count(*), sum(voids), sum(withdrawn) FROM faults")
    print(*(f"{count} {name} to the {target}" for (target, name), count in sorted(dealt.items())), sep="\n")
    print(f"{len(runs)} runs, {faults} faults, {voids} void games, {withdrawals} withdrawals")
    print(f"All {stored_games()} games are those of an undisturbed run; {disturbed} were stored between the blows.")


def short_call(arena, number):
    """Play a few games among a random choice of built-ins and networks, some of them newly registered."""
    chance = random.Random(number)
    if number % 3 == 0:
        arena.register(save_checkpoint(f"net{number}.pt", number), name=f"net{number}", sims=2)
    networks = [f"net{each}" for each in range(0, number + 1, 3)][-4:]
    names = chance.sample(["mcts-5", "mcts-20", "random", "query", *networks], chance.randint(2, 4))
    for _ in range(20):  # Blows can get an entrant withdrawn, or end a call. Calling again resumes.
        with contextlib.suppress(ArenaError):
            options = {"pairs": 6, "seed": number, "workers": 2, "stall_timeout": STALL_TIMEOUT}
            if not arena.tournament(*names, name=f"call{number}", **options).withdrawn:
                return
    raise AssertionError(f"call {number} never finished")


def soak_one_pool(blows, seed):
    chance, dealt = random.Random(seed), Counter()

    def strike_children():
        while dealt.total() < blows:
            time.sleep(chance.expovariate(1.0))
            with contextlib.suppress(psutil.Error, IndexError):
                victim, blow = chance.choice(psutil.Process().children()), chance.choice(BLOWS)
                victim.send_signal(blow)
                dealt[blow.name] += 1
                if blow == signal.SIGSTOP:
                    time.sleep(STALL_TIMEOUT + 0.5 if chance.random() < 0.2 else chance.uniform(0, 0.3))
                    victim.resume()

    calls = 0
    with Arena("pool.db") as arena, ThreadPoolExecutor(1) as threads:
        short_call(arena, calls)
        striking = threads.submit(strike_children)
        while not striking.done():
            short_call(arena, calls := calls + 1)
        striking.result()
    assert not psutil.Process().children()
    with Arena("calm-pool.db") as arena:
        for number in range(calls + 1):
            short_call(arena, number)
    assert plays("pool.db") == plays("calm-pool.db")
    print(f"One pool, {calls + 1} calls, {dealt.total()} blows: all {stored_games('pool.db')} games are right.")


if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under `nohup`, the children would ignore it too.
    blows, seed = (int(word) for word in [*sys.argv[1:], *["1000", "1"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        soak(blows, seed)
        soak_one_pool(blows // 4, seed)
