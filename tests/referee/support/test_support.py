import subprocess
import sys
import time

import pytest

from referee.support.clock import MAX_TICK_SECONDS, RunningClock
from referee.support.suggestions import command, for_command_line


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


@pytest.mark.parametrize("has_triton", [False, True])
def test_the_final_garbage_collection_is_skipped_unless_triton_needs_it(has_triton):
    script = f"""
import atexit, gc, sys
from referee.support.memory import tune_memory
atexit.register(lambda: print(gc.get_freeze_count() > 1000))
tune_memory()
if {has_triton}:
    sys.modules["triton"] = sys
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == str(not has_triton)
