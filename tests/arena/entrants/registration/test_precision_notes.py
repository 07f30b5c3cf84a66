"""What `register` says about the speed of a lower precision, and which networks may have one."""

import pytest

from arena import Arena
from arena.bench.custom_network import PlainResNet
from arena.entrants.registration import precision_notes
from tests.support import save_checkpoint


@pytest.mark.parametrize(("speed_up", "words"), [(0.6, "slower than"), (1.0, "about as fast as"), (1.5, None)])
def test_a_precision_that_gains_nothing_is_named_and_timed_once(arena, monkeypatch, speed_up, words):
    rates = iter([speed_up, 1.0])
    monkeypatch.setattr(precision_notes, "_speed_ups", {})
    monkeypatch.setattr(precision_notes, "positions_per_second", lambda *_arguments: next(rates))
    for seed in (1, 2):
        notes = Arena().register(save_checkpoint(f"net{seed}.pt", seed), precision="bf16").notes
        about_speed = [note for note in notes if "on this CPU" in note]
        assert [words in note for note in about_speed] == ([True] if words else [])


def test_a_custom_network_plays_in_bf16(arena):
    assert Arena().register(PlainResNet(1, 32).eval(), name="own", precision="bf16", sims=2).precision == "bf16"
    assert Arena().match("own", "random", pairs=1).played == 2
