"""`arena rate --minutes`, and the advice to use it. The games are instant, and a simulated clock counts them."""

from unittest import mock

import pytest

from arena import Arena, Notice
from arena.ratings import LADDER
from arena.scheduler import rate
from arena.scheduler.formats import Capacity
from arena.scheduler.loop import _Loop
from tests.arena.scheduler.helpers import games_stored, register, widths
from tests.instant_games import by_strength, instant_games
from tests.support import save_checkpoint

FALLEN = range(21, 26)


def strength(name):
    if not name.startswith("gen"):
        return LADDER[name]
    number = int(name.removeprefix("gen").removesuffix("-bf16"))
    return 400 + 5 * number - 250 * (number in FALLEN)


@pytest.fixture(autouse=True)
def known_strengths():
    with instant_games(by_strength(strength)):
        yield


def time_for(games):
    return mock.patch.object(_Loop, "_capacity", lambda loop: Capacity(40, games - loop._games_queued))


def test_generations_reports_a_fall_after_a_short_call(arena):
    register(arena, range(60))
    with time_for(2000):
        said = arena("rate", "--minutes", 10, "--seed", 1)
    assert "The time was up" in said.err
    assert 1990 <= games_stored() <= 2000
    assert "It went wrong at gen21 " in arena("generations").out


def test_it_stops_early_once_the_error_is_reached(arena):
    register(arena, range(4))
    assert arena("rate", "--minutes", 60, "--error", 60, "--seed", 1, "--json").json["reached"]
    assert max(widths(arena("elo", "--json").json).values()) <= 60
    assert Arena().rate(error=60).played == 0
    assert Arena().rate(error=60, minutes=1).reached


def test_a_dry_run_keeps_to_the_limit(arena):
    register(arena, range(4))
    with mock.patch("arena.scheduler.running.with_timings", lambda _context, model, *_: model):
        assert Arena().rate(error=1, minutes=2, dry_run=True).seconds == pytest.approx(120, abs=1)
        assert Arena().rate(error=200, minutes=600, dry_run=True).games < 1000


@pytest.mark.parametrize(
    ("long", "options", "count"),
    [(3600, {}, 0), (0, {}, 1), (0, {"dry_run": True}, 1), (0, {"minutes": 5}, 0)],
)
def test_a_long_call_suggests_a_time_limit_once(arena, monkeypatch, long, options, count):
    register(arena, range(2))
    monkeypatch.setattr(rate, "_LONG_SECONDS", long)
    events = []
    Arena().rate(error=150, seed=1, on_event=events.append, **options)
    assert sum(isinstance(event, Notice) and "minutes=20" in event.text for event in events) == count


@pytest.mark.parametrize(("precision", "narrowest", "count"), [("fp32", 1, 1), ("fp32", 96, 0), ("bf16", 1, 0)])
def test_a_long_call_mentions_bf16_once_if_it_would_help(arena, monkeypatch, precision, narrowest, count):
    Arena().register(save_checkpoint("gen1.pt"), precision=precision, sims=1)
    monkeypatch.setattr(rate, "_SECONDS_FOR_BF16_ADVICE", 0)
    monkeypatch.setattr(rate, "_CHANNELS_FOR_BF16_ADVICE", narrowest)
    monkeypatch.setattr(rate, "uses_16_bits", lambda *_arguments: True)
    events = []
    Arena().rate(error=150, seed=1, on_event=events.append)
    assert sum(isinstance(event, Notice) and "bf16" in event.text for event in events) == count
