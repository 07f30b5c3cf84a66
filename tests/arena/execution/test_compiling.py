import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from arena.base.events import ignore
from arena.execution import compiling
from players.process.precompile import LAYERS_PARTS, USUAL_PARTS
from tests.file_systems import mount_nfs, mount_without_locks

COMPILERS = (compiling.players, compiling.rules, compiling.layers)


@pytest.fixture
def use_folders(monkeypatch, tmp_path):
    """Gives the compilers the private folders of one CPU type."""

    def use(cpu):
        for number, compiler in enumerate(COMPILERS):
            (folder := tmp_path / cpu / str(number)).mkdir(parents=True, exist_ok=True)
            monkeypatch.setitem(vars(compiler), "folder", folder)

    use("one")
    return use


def save_code(_parts=()):
    for compiler in COMPILERS:
        (compiler.folder / "module").mkdir(exist_ok=True)
        (compiler.folder / "module/kernel.nbc").touch()
    return True


def test_runs_that_start_together_on_a_new_cpu_compile_once(monkeypatch, use_folders):
    compiled = []

    def compile_slowly(parts):
        time.sleep(0.1)
        compiled.extend(parts)
        return save_code()

    mount_nfs(monkeypatch)
    monkeypatch.setattr(compiling, "_compile", compile_slowly)
    for cpu in ("one", "another", "one"):
        use_folders(cpu)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(compiling.ensure_compiled, [ignore] * 3))
    assert compiled == [*USUAL_PARTS, *LAYERS_PARTS] * 2


def test_the_cache_needs_no_locks(monkeypatch, use_folders):
    mount_without_locks(monkeypatch)
    monkeypatch.setattr(compiling, "_compile", save_code)
    compiling.ensure_compiled(ignore)
    assert all(compiler.marker.exists() for compiler in COMPILERS)


def test_a_partly_saved_cache_is_reported_and_not_marked_as_finished(monkeypatch, use_folders):
    monkeypatch.setattr(compiling, "_compile", lambda _: not save_code())
    compiling.ensure_compiled((events := []).append)
    assert "could not be saved" in events[-1].text
    assert not any(compiler.marker.exists() for compiler in COMPILERS)
