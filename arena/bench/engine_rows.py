"""Benchmarks of the engine's overheads: short matches from a warm pool, and leagues of many small networks."""

import time
from dataclasses import replace
from statistics import median

import psutil

from arena.base.events import ignore
from arena.base.pool_cache import PoolCache
from arena.bench.harness import BenchReading, Harness, Readings
from arena.scheduler.kinds import Match, ToTarget
from arena.scheduler.options import PAIRS_CAP
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms
from records.db.tournaments import Plan

_GATE_PAIRS, _GATES, _LONG_PAIRS = 20, 9, 1000
_FIELDS = (200, 8)
_FIRST_ROUND_ERROR = 150.0
"""The target margin of error in Elo. It is wide, so that the benchmark plays only the first games of a rating."""


def _cpu_seconds() -> float:
    """Return the CPU time so far of this process and of its running children."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def gate(harness: Harness) -> Readings:
    """40-game matches of trained 4×32 candidates against one champion from a warm pool, compared with a long match."""
    gates = harness.scaled(_GATES)
    champion, first, last, *candidates = harness.trained_networks(3 + gates)
    with PoolCache() as pools:

        def match(candidate: str, pairs: int) -> tuple[float, float]:
            """Return a match's wall-clock seconds, and its CPU milliseconds per game."""
            request = TournamentRequest(
                Match, Terms(f"{candidate} {pairs}", seed=1), Plan((candidate, champion), pairs)
            )
            began, used = time.perf_counter(), _cpu_seconds()
            played = request.run(replace(harness.context, emit=ignore, pools=pools)).played
            return time.perf_counter() - began, 1000 * (_cpu_seconds() - used) / played

        match(first, harness.scaled(_GATE_PAIRS))
        one_pair = match(last, 1)[0]
        seconds, costs = zip(*(match(each, harness.scaled(_GATE_PAIRS)) for each in candidates), strict=True)
        in_gate, in_long_match = sum(costs) / gates, match(last, harness.scaled(_LONG_PAIRS) + _GATE_PAIRS)[1]
    yield BenchReading("a whole match of one pair, from a warm pool", one_pair, "s")
    yield BenchReading("a gate of 40 games, from a warm pool", median(seconds), "s")
    yield BenchReading("CPU time of a game in a gate", in_gate, "ms")
    yield BenchReading("CPU time of a game in a gate / in a long match", in_gate / in_long_match, "times")


def first_round(harness: Harness) -> Readings:
    """The time per game in the first round of `rate`, for 200 trained 4×32 networks and for 8, without start-up."""
    names = harness.trained_networks(sum(sizes := [max(harness.scaled(size), 2) for size in _FIELDS]))
    with PoolCache() as pools:
        context = replace(harness.context, emit=ignore, pools=pools)
        TournamentRequest(Match, Terms("warm-up", seed=1), Plan(("starter", "mcts-10"), context.cores)).run(context)
        for field in (names[: sizes[0]], names[sizes[0] :]):
            plan = Plan(tuple(field), PAIRS_CAP, target_error=_FIRST_ROUND_ERROR)
            began = time.perf_counter()
            played = TournamentRequest(ToTarget, Terms(f"first round of {field[0]}", seed=1), plan).run(context).played
            yield BenchReading(f"{len(field)} networks", 1000 * (time.perf_counter() - began) / played, "ms a game")
