"""The cache of compiled code, on a home folder that machines share. The kernels are tiny, and the cache is private."""

import errno
import os
import runpy
import shutil
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile

from referee.support import compile_cache
from referee.support.compile_cache import Compiler, rules

SOURCE = """
from pathlib import Path
from referee.support.compile_cache import Compiler
compiler = Compiler(Path(__file__))
@compiler.kernel
def add(x):
    return x + {}
"""


@pytest.fixture(autouse=True)
def roots(tmp_path, monkeypatch):
    roots = [tmp_path / "home", tmp_path / "spare"]
    monkeypatch.setattr(compile_cache, "_cache_roots", lambda: roots)
    monkeypatch.setattr(compile_cache, "failed_saves", [])
    return roots


def install(addend=1):
    """Install the kernel at the same path each time, and return it as a new process would import it."""
    Path("tiny.py").write_text(SOURCE.format(addend))
    return runpy.run_path(str(Path("tiny.py").resolve()), run_name=__name__)["add"]


def hits(kernel):
    return sum(kernel.stats.cache_hits.values())


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def fill(monkeypatch, *full):
    check = compile_cache._check_room
    monkeypatch.setattr(
        compile_cache,
        "_check_room",
        lambda folder, size: (no_space if size and folder.parent in full else check)(folder, size),
    )


def test_the_cache_moves_when_any_source_changes(tmp_path):
    caller, callee = tmp_path / "caller.py", tmp_path / "callee.py"
    caller.write_text("a")
    callee.write_text("old rules")
    before = Compiler(caller, callee).folder
    assert before == Compiler(caller, callee).folder
    callee.write_text("new rules")
    assert Compiler(caller, callee).folder != before


@pytest.mark.parametrize("setting", ["__version__", "config.CPU_NAME", "config.CPU_FEATURES"])
def test_another_numba_or_cpu_has_its_own_folder(monkeypatch, setting):
    (before := Compiler(Path(__file__)).marker).touch()
    assert Compiler(Path(__file__)).marker.exists()
    monkeypatch.setattr(f"numba.{setting}", "other")
    assert Compiler(Path(__file__)).folder != before.parent
    assert before.exists()


def test_different_installations_at_one_path_keep_their_code():
    assert [install(addend)(0) for addend in (1, 2)] == [1, 2]
    for addend in (1, 2):
        assert (kernel := install(addend))(0) == addend
        assert hits(kernel) == 1


def test_equal_installations_share_their_code_whenever_they_were_made():
    install()(0)
    os.utime("tiny.py", (1, 1))
    (kernel := runpy.run_path(str(Path("tiny.py").resolve()), run_name=__name__)["add"])(0)
    assert hits(kernel) == 1


def test_folders_stay_until_they_are_long_unused(roots):
    used, unused, foreign = (roots[0] / name for name in ("a" * 24, "b" * 24, "notes"))
    for folder in (used, unused, foreign):
        folder.mkdir(parents=True)
    for folder in (unused, foreign):
        os.utime(folder, (0, 0))
    assert Compiler(Path(__file__)).folder
    assert [folder.exists() for folder in (used, unused, foreign)] == [True, False, True]


def test_code_that_a_race_saved_under_another_signature_is_not_loaded(roots):
    assert [(kernel := install())(1), kernel(0.5)] == [2, 1.5]
    for_integers, for_floats = sorted(roots[0].rglob("*.nbc"))
    shutil.copy(for_integers, for_floats)
    assert install()(0.5) == 1.5


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_file_is_replaced(roots, pattern):
    install()(0)
    (file,) = roots[0].rglob(pattern)
    file.write_bytes(b"")
    assert install()(0) == 1
    (kernel := install())(0)
    assert hits(kernel) == 1


def test_a_full_disk_gives_way_to_the_spare_folder(roots, monkeypatch):
    fill(monkeypatch, roots[0])
    assert install()(0) == 1
    assert [len(list(root.rglob("*.nbc"))) for root in roots] == [0, 1]


def test_a_finished_cache_is_used_on_a_full_disk(roots, monkeypatch):
    (marker := Compiler(Path(__file__)).marker).touch()
    fill(monkeypatch, *roots)
    assert Compiler(Path(__file__)).marker == marker


def test_kernels_run_when_every_disk_is_full(roots, monkeypatch):
    fill(monkeypatch, *roots)
    assert install()(0) == 1
    assert not list(Path().rglob("*.nbc"))


def test_kernels_run_when_the_disk_fills_while_they_are_saved(monkeypatch):
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", no_space)
    assert install()(0) == 1
    assert [error.errno for error in compile_cache.failed_saves] == [errno.ENOSPC]


def test_code_is_never_cached_beside_its_source(monkeypatch):
    from numba.core import caching

    locator = getattr(caching, "UserProvidedCacheLocator", None) or caching._UserProvidedCacheLocator  # numba 0.61
    monkeypatch.setattr(locator, "ensure_cache_path", no_space)
    assert install()(0) == 1
    assert not list(Path().rglob("*.nbc"))


@pytest.mark.parametrize("decorator", [rules.inline, rules.inner, rules.kernel])
def test_compiled_code_in_a_file_that_the_cache_does_not_hash_is_an_error(decorator):
    with pytest.raises(RuntimeError, match=r"test_compile_cache\.py has compiled code"):
        decorator(lambda: 0)
