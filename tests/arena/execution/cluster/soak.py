"""Rate a field on a TLS cluster whose workers are killed, added, frozen and broken at random.

`python -m tests.arena.execution.cluster.soak [SEED [ERROR [ROUNDS]]]` is the full form. It needs `unshare`, `ip` and
`openssl`, and root or unprivileged user namespaces. The client, the scheduler and each worker get a network namespace
of their own, joined by a bridge that leads nowhere else. The scheduler and each worker also get an empty private /tmp,
which hides the database. So they share only the installed code, with a cache of its compiled kernels.

`test_soak.py` runs a quick form on loopback.
"""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

import psutil

from arena import Arena
from arena.base.events import ignore
from arena.execution.compiling import ensure_compiled
from tests.support import ARENA, ROOT, Running, free_ports, is_alive, query, save_checkpoint, stored_games, wait_for

PRIVATE_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
QUIET = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False", "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s"}
"""Saves the CPU time that Dask's processes spend on watching themselves."""


def tls_environment():
    """Make a certificate, and return Dask's configuration for it as environment variables, with no file to share."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=soak -keyout - -days 2"
    pem = subprocess.run(request.split(), check=True, capture_output=True, text=True).stdout
    key, certificate = pem[: pem.index("-----BEGIN CERT")], pem[pem.index("-----BEGIN CERT") :]
    values = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": certificate}
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        values |= {f"TLS__{role}__CERT": certificate, f"TLS__{role}__KEY": key}
    return {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in values.items()}


class Loopback:
    """Starts each node as a plain process on 127.0.0.1."""

    def start(self, command, environment):
        """Start `command`, in which `{host}` stands for the node's address. Return the process and that address."""
        return _start([word.format(host="127.0.0.1") for word in command], environment), "127.0.0.1"


class Namespaces:
    """Starts each node in new network and mount namespaces. This process must be in a network namespace of its own."""

    def __init__(self):
        links = json.loads(subprocess.run(["ip", "-j", "link"], check=True, capture_output=True).stdout)
        assert not any("UP" in link["flags"] for link in links), "this must run in a new network namespace"
        _ip("link set lo up", "link add name hub type bridge", "addr add 10.48.0.1/16 dev hub", "link set hub up")
        self._numbers = count(2)

    def start(self, command, environment):
        number = next(self._numbers)
        host = f"10.48.{number // 250}.{number % 250 + 1}"
        script = [
            *(f"mount -t tmpfs none {folder}" for folder in PRIVATE_FOLDERS),
            "cd /tmp",
            f"until ip link set node{number} up 2>/dev/null; do sleep 0.1; done",
            f"ip addr add {host}/16 dev node{number}",
            "ip link set lo up",
            'exec "$@"',
        ]
        words = ["unshare", "--net", "--mount", "sh", "-ec", "\n".join(script), "sh"]
        process = _start([*words, *(word.format(host=host) for word in command)], environment | {"TMPDIR": "/tmp"})
        wait_for(lambda: Path(f"/proc/{process.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink())
        _ip(
            f"link add name port{number} type veth peer name node{number} netns {process.pid}",
            f"link set port{number} master hub up",
        )
        return process, host


def _ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def _start(words, environment):
    with Path("nodes.log").open("a") as log:
        return psutil.Popen(words, env=os.environ | environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def signal_tree(process, number):
    """Signal a worker and its children, as when its whole machine stops."""
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.send_signal(number)


BREAKABLE = """
import signal, sys

def no_processes(*_arguments):
    sys.executable = "/nonexistent/python"

def crashing_players(*_arguments):
    from arena.execution.pool import ProcessPool
    start = ProcessPool.start
    ProcessPool.start = lambda pool, module, *rest, **options: start(
        pool, module.replace("process.worker", "process.missing"), *rest, **options
    )

signal.signal(signal.SIGUSR1, no_processes)
signal.signal(signal.SIGUSR2, crashing_players)
"""
"""A worker's preload. After SIGUSR1 it can start no process, and after SIGUSR2 the processes of its players crash."""


class UnreliableCluster(contextlib.ExitStack):
    """A scheduler and workers, with the faults that can befall them. Leaving the block ends them all."""

    def __init__(self, network, seed):
        super().__init__()
        self.network, self.chance, self.environment = network, random.Random(seed), tls_environment() | QUIET
        self.healthy, self.frozen, self.faults = [], [], Counter()
        (port,) = free_ports(1)
        flags = ["--port", str(port), "--dashboard-address", "{host}:0", "--no-dashboard"]
        self.address = f"tls://{self._start('scheduler', *flags)[1]}:{port}"

    def _start(self, *arguments):
        words = [sys.executable, "-m", "dask", *arguments, "--host", "{host}", "--protocol", "tls"]
        process, host = self.network.start(words, self.environment)
        self.callback(process.wait)
        self.callback(signal_tree, process, signal.SIGKILL)
        return process, host

    def add(self):
        flags = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "{host}:0"]
        self.healthy.append(self._start("worker", self.address, *flags, "--preload", BREAKABLE)[0])

    def playing(self):
        """The healthy workers that have started a pool."""
        return [worker for worker in self.healthy if worker.children()]

    def _victim(self):
        self.healthy.remove(worker := self.chance.choice(self.playing()))
        return worker

    def kill(self):
        signal_tree(self._victim(), signal.SIGKILL)

    def freeze(self):
        self.frozen.append(self._victim())
        signal_tree(self.frozen[-1], signal.SIGSTOP)

    def thaw(self):
        if self.frozen:
            self.healthy.append(self.frozen.pop(0))
            signal_tree(self.healthy[-1], signal.SIGCONT)

    def break_processes(self, number=signal.SIGUSR1):
        worker = self._victim()
        worker.send_signal(number)
        for child in worker.children():
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()

    def break_players(self):
        self.break_processes(signal.SIGUSR2)


FAULTS = ("kill", "freeze", "break_processes", "break_players", "add")


def soak(network, seed, *, workers, networks, error, faults, games_between_faults, stall_timeout):
    """Run `arena rate` in the current folder through the named faults, check its games, and return a summary.

    A fault comes whenever that many more games are stored. A worker that is lost is replaced.
    """
    for number in range(networks):
        Arena().register(save_checkpoint(f"gen{number}.pt", number), sims=2)
    with UnreliableCluster(network, seed) as cluster:
        for _ in range(workers):
            cluster.add()
        wait_for(lambda: Path("nodes.log").read_text().count("Register worker") >= workers, 600)
        options = ["--cluster", cluster.address, "--stall-timeout", stall_timeout, "--seed", seed, "--json"]
        run = Running("rate", "--error", error, *options, env=os.environ | cluster.environment)
        cluster.callback(run.process.kill)
        for fault in faults:
            due = stored_games() + games_between_faults
            deadline = time.monotonic() + 900
            while run.process.poll() is None and not (stored_games() >= due and cluster.playing()):
                assert time.monotonic() < deadline, run.err
                time.sleep(0.5)
            if run.process.poll() is not None:
                break
            if fault == "freeze":
                cluster.thaw()
            getattr(cluster, fault)()
            cluster.faults[fault] += 1
            while len(cluster.healthy) < workers:
                cluster.add()
        run.process.wait(3600)
        result = json.loads(run.finish().out)
        wait_for(lambda: not cluster.playing())
        assert all(map(is_alive, cluster.healthy))
    assert result["reached"]
    assert not result["withdrawn"]
    check_games(result["played"])
    return {"games": result["played"], "faults": dict(cluster.faults), "said": run.err}


def check_games(played):
    """Check that each pairing has both games of each of its pairs, once, with no gap in their numbers."""
    games = Counter(query("SELECT doctor, plague, number FROM results JOIN (SELECT id, number FROM games) USING (id)"))
    assert games.total() == played
    assert set(games.values()) == {1}
    assert all((plague, doctor, number) in games for doctor, plague, number in games)
    assert all((doctor, plague, number - 1) in games for doctor, plague, number in games if number)


def main(seed=1, error=30, rounds=4):
    """Each round has every fault once, in a random order."""
    assert not any(ROOT.is_relative_to(folder) for folder in PRIVATE_FOLDERS), "the workers could not see the code"
    ensure_compiled(ignore, with_tactics=True)
    chance, began = random.Random(seed), time.monotonic()
    faults = [fault for _ in range(rounds) for fault in chance.sample(FAULTS, len(FAULTS))]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, contextlib.chdir(folder):
        os.environ["XDG_DATA_HOME"] = folder
        sizes = {"workers": 4, "networks": 12, "games_between_faults": 20, "stall_timeout": 45}
        summary = soak(Namespaces(), seed, error=error, faults=faults, **sizes)
        print(summary.pop("said"), summary, f"{time.monotonic() - began:.0f} s", flush=True)
        subprocess.run([ARENA, "verify", "--replay", "50", "--workers", "1"], check=True)


if __name__ == "__main__":
    if os.environ.get("SOAK_IS_ISOLATED"):
        main(*map(int, sys.argv[1:]))
    else:
        isolated = ["unshare", "--map-root-user", "--net", sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        sys.exit(subprocess.run(isolated, env=os.environ | {"SOAK_IS_ISOLATED": "1"}).returncode)
