import os
import time
from pathlib import Path

import pytest

from referee.support.clock import MAX_TICK_SECONDS, RunningClock
from referee.support.compile_cache import Compiler, rules
from referee.support.suggestions import command, for_command_line


def test_the_cache_moves_when_any_source_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    caller, callee = tmp_path / "caller.py", tmp_path / "callee.py"
    caller.write_text("a")
    callee.write_text("old rules")
    before = Compiler(caller, callee).folder
    assert before == Compiler(caller, callee).folder and before.is_relative_to(tmp_path)
    callee.write_text("new rules")
    assert Compiler(caller, callee).folder != before
    assert not before.exists(), "this installation's old folder is removed"


@pytest.mark.parametrize(
    ("setting", "is_same_folder"), [("__version__", False), ("config.CPU_NAME", True), ("config.CPU_FEATURES", True)]
)
def test_another_numba_or_cpu_has_yet_to_compile(tmp_path, monkeypatch, setting, is_same_folder):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (before := Compiler(Path(__file__)).marker).touch()
    assert Compiler(Path(__file__)).marker.exists()
    monkeypatch.setattr(f"numba.{setting}", "other")
    assert not Compiler(Path(__file__)).marker.exists()
    assert before.exists() == is_same_folder, "machines that share a home folder keep each other's code"


def test_other_installations_caches_stay_until_they_are_long_unused(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    used, unused, foreign = (tmp_path / "pathogen-arena" / name for name in ("a" * 16, "b" * 16, "notes"))
    for folder in (used, unused, foreign):
        folder.mkdir(parents=True)
    for folder in (unused, foreign):
        os.utime(folder, (0, 0))
    assert Compiler(Path(__file__)).folder
    assert [folder.exists() for folder in (used, unused, foreign)] == [True, False, True]


@pytest.mark.parametrize("decorator", [rules.inline, rules.inner, rules.kernel])
def test_compiled_code_in_a_file_that_the_cache_does_not_hash_is_an_error(decorator):
    with pytest.raises(RuntimeError, match=r"test_support\.py has compiled code"):
        decorator(lambda: 0)


def test_a_pause_counts_as_one_tick(monkeypatch):
    readings = iter([100.0, 100.125, 4000.0, 4000.125])
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: next(readings))
        clock = RunningClock()
        seen = [clock.now() for _ in range(3)]
    assert seen == [0.125, 0.125 + MAX_TICK_SECONDS, 0.25 + MAX_TICK_SECONDS]


def test_a_suggested_command_can_be_pasted_whatever_the_names():
    with for_command_line():
        said = command("rate", "net (2)-5", "a;b", tournament="A v B", error=15)
    assert said == "`arena rate 'net (2)-5' 'a;b' --tournament 'A v B' --error 15`"
