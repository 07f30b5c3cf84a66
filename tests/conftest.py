import json
import os
import random
import secrets
from contextlib import nullcontext
from dataclasses import dataclass

import pytest
import torch
from hypothesis import HealthCheck, settings

from arena.api import calls
from arena.base.events import ignore
from arena.base.pool_cache import PoolCache
from arena.cli import main
from arena.execution.compiling import ensure_compiled
from tests.support import ROOT, Running

# Tests compare games and outputs exactly, so `auto` must mean the CPU, in this process and in its children.
if "ARENA_TEST_DEVICE" not in os.environ:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Compile up front for a parallel run, whose processes would each compile the same kernels.

    In a single process, a test waits only for the kernels that it calls.
    """
    if session.config.getoption("numprocesses", None):
        ensure_compiled(print, with_tactics=True)


@pytest.fixture(scope="session")
def compiled():
    """For tests of commands, whose output would otherwise include a notice about compiling."""
    ensure_compiled(ignore, with_tactics=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI no test may be skipped: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("ARENA_DB", "ARENA_SECRET"):
        monkeypatch.delenv(variable, raising=False)
    torch.set_num_threads(1)
    # Starting a worker costs more than most tests' games. Commands run in this process start one unless told otherwise.
    monkeypatch.setattr("arena.base.execution_options.usable_cores", lambda: 1)
    # A command that is given no seed draws one. Those run in this process draw the same every time.
    monkeypatch.setattr(secrets, "randbelow", random.Random(0).randrange)


@pytest.fixture(scope="session")
def _shared_pools():
    with PoolCache() as pools:
        yield pools


@pytest.fixture(autouse=True)
def _warm_processes(request, _shared_pools, monkeypatch):
    """Let the calls of all tests in this process share one referee and its workers, as inside `with Arena()`.

    Starting them costs more than most tests' games. A test that examines the processes themselves, or changes their
    environment, opts out with the marker `fresh_processes`.
    """
    if request.node.get_closest_marker("fresh_processes"):
        while pool := _shared_pools.take():
            pool.close()
    else:
        monkeypatch.setattr(calls, "PoolCache", lambda size=1: nullcontext(_shared_pools) if size else PoolCache(0))


@pytest.fixture(autouse=True, scope="session")
def _no_real_trust_store(tmp_path_factory):
    """For the fixtures that outlive a test, which are set up before `another_user`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user")))
        yield


@pytest.fixture(autouse=True)
def another_user(tmp_path_factory, monkeypatch):
    """Each test runs as a user who has trusted nothing yet. Calling this makes it go on as yet another."""

    def become():
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user")))

    become()
    return become


@pytest.fixture(scope="session")
def shared():
    """The reference's conformance data and sample files, which are not part of this project."""
    folder = ROOT.parent / "shared"
    if not (folder / "conformance").is_dir():
        pytest.skip("../shared is absent")
    return folder


@dataclass
class Said:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        (line,) = [line for line in self.err.splitlines() if line.startswith("Error: ")]
        return line


@pytest.fixture
def arena(compiled, capsys):
    """Runs a command in this process, and checks its exit status. Its games still use real processes."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        said = Said(*capsys.readouterr())
        assert exit.value.code == status, said
        return said

    return run


@pytest.fixture
def spawn(compiled):
    started = []

    def start(*arguments, **options):
        started.append(Running(*arguments, **options))
        return started[-1]

    yield start
    for running in started:
        running.process.kill()
        running.process.wait()
