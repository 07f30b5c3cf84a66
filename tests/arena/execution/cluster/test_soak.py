"""The quick form of the soak test."""

import pytest

from tests.arena.execution.cluster.soak import Loopback, soak

pytestmark = pytest.mark.slow


def test_rate_reaches_its_target_over_tls_while_workers_are_killed_frozen_and_broken(compiled):
    faults = ["kill", "freeze", "break_processes"]
    sizes = {"workers": 2, "networks": 3, "games_between_faults": 0, "stall_timeout": 10}
    summary = soak(Loopback(), seed=1, error=100, faults=faults, **sizes)
    assert summary["faults"] == dict.fromkeys(faults, 1)
    assert "has not responded for 10 s" in summary["said"]
