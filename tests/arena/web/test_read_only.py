"""The read-only site, on a real non-loopback address inside a network namespace that the test makes."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.arena.web.browsers import QUIET, program_of
from tests.support import PATIENCE, ROOT, import_league, save_checkpoint

pytestmark = pytest.mark.slow

ADDRESS = "192.0.2.1"
"""An address that is reserved for documentation. It exists only on the namespace's own loopback device."""
UNSHARE = ["unshare", "--map-root-user", "--net"]


def test_a_visitor_can_read_and_do_nothing_else(arena):
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not (ip and shutil.which("unshare")) or subprocess.run([*UNSHARE, "true"], check=False).returncode:
        pytest.skip("a network namespace cannot be made here")
    import_league(arena, ["gen1", "gen2"])
    arena("register", save_checkpoint("net.pt"))
    script = f'{ip} link set lo up && {ip} address add {ADDRESS}/32 dev lo && exec "$@"'
    visit = [sys.executable, "-m", "tests.arena.web.read_only_visit", ADDRESS, program_of("chromium"), *QUIET]
    printed = subprocess.check_output(
        [*UNSHARE, "sh", "-c", script, "sh", *visit], env=os.environ | {"PYTHONPATH": str(ROOT)}, timeout=2 * PATIENCE
    )
    seen = json.loads(printed)
    assert seen["errors"] == []
    assert seen["without_token"] == 403
    assert "League" in seen["tabs"] and {"Play", "Puzzles"}.isdisjoint(seen["tabs"])
    assert (seen["state"], seen["controls"]) == ("Turn 1", 0)
    assert "arena diagnose net" in seen["diagnosis"][0] and seen["diagnosis"][1] == 0
    assert set(seen["posts"] + seen["pages"]) == {403}
