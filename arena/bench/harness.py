"""Tools that the benchmarks share: a scratch database, untrained networks, and timers for tournaments and commands."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from logging import WARNING
from pathlib import Path
from typing import NamedTuple, Unpack

import psutil
import safetensors.torch
import torch

from arena.base import defaults
from arena.base.context import Context
from arena.base.events import Event, Notice, Progress, TaskEnded
from arena.base.execution_options import ExecutionSettings
from arena.base.pool_cache import PoolCache
from arena.bench.bare import Measure
from arena.bench.custom_network import PlainResNet
from arena.entrants import roster
from arena.entrants.options import Precision, register_options
from arena.entrants.registration.networks import register_model
from arena.execution.devices import thread_devices
from arena.execution.events import Fault
from arena.execution.local_executor import LocalExecutor
from arena.execution.processes import ChildProcess, ProcessGroup
from arena.scheduler.events import GameFinished
from arena.scheduler.kinds import RatingTournament, RoundRobin
from arena.scheduler.options import Openings
from arena.scheduler.rate import rating_plan
from arena.scheduler.running import TournamentRequest
from arena.scheduler.session import Session
from arena.scheduler.terms import Terms, asked_starts
from players.agents.builtins import STARTER_WEIGHTS
from players.agents.specs import NetworkSpec
from players.networks.layout import Layout, layout_in
from players.networks.model import Model, new_tower
from players.networks.reading import parse_model
from records.db.tournaments import Plan
from referee.server.control import InferenceStatistics
from referee.support.errors import ArenaError

LAYOUTS = {
    "8×108": Layout("reference", 8, 108, {"policy": 1, "value": 1, "valid": 1}),
    "4×32": Layout("planes-1", 4, 32),
}
"""The network sizes that are measured, keyed by residual blocks × channels."""
_START_UP_SECONDS = 4
"""Time for the processes of `Harness.bare_rate` to load their network, so that they start together."""


@dataclass(frozen=True, slots=True)
class Timing:
    """The measurements of one tournament, from before its first process starts until its last game is stored.

    Attributes:
        games: The number of games played.
        evaluations: The number of positions that the networks evaluated.
        lookups: The number of evaluations that the searches requested, including those answered by the cache.
        seconds: The total wall-clock time.
        first_game: The seconds until the first game ended.
        inference: The inference server's statistics for each GPU that was used.
        worker_seconds: The CPU seconds of all the workers, including their start-up.
        referee_seconds: The CPU seconds of the referee process.
    """

    games: int
    evaluations: int
    lookups: int
    seconds: float
    first_game: float
    inference: list[InferenceStatistics]
    worker_seconds: float
    referee_seconds: float


class BenchReading(NamedTuple):
    """One measurement that a benchmark yields: a description of the work, the measured value, and its unit."""

    work: str
    value: float
    unit: str


Readings = Iterator[BenchReading]


class _TimeIsUp(Exception):
    """Raised from an event handler to stop a rating tournament that has used up its time limit."""


def _timing_of(session: Session) -> Timing:
    """Collect the measurements of a session whose processes are still running."""
    if session.withdrawn or session.first_result_at is None or not isinstance(session.executor, LocalExecutor):
        raise ArenaError("the benchmark's tournament did not finish, so it has no timing")
    executor = session.executor
    return Timing(
        games=session.played,
        evaluations=executor.evaluations,
        lookups=executor.lookups,
        seconds=session.seconds,
        first_game=session.first_result_at - session.began,
        inference=list(executor.inference_statistics.values()),
        worker_seconds=sum(map(_cpu_seconds, executor.pool.workers)),
        referee_seconds=_cpu_seconds(executor.pool.referee),
    )


def _cpu_seconds(child: ChildProcess) -> float:
    times = psutil.Process(child.pid).cpu_times()
    return times.user + times.system


class Harness:
    """Registers networks in a scratch database, and times tournaments and commands on it.

    Attributes:
        context: The context of the `bench` call.
        store: The scratch database.
        scale: A factor on the amount of work in every benchmark. 1 is the full size.
    """

    def __init__(self, context: Context, scale: float) -> None:
        # Each tournament starts its own processes, so that its time and its counters are its own.
        self.context, self.store, self.scale = replace(context, pools=PoolCache(0)), context.store, scale
        self._numbers = count(1)

    def scaled(self, amount: int) -> int:
        """Multiply an amount of work by `scale`, rounding to a whole number of at least 1."""
        return max(1, round(amount * self.scale))

    def per_core(self, pairs: int) -> int:
        """Return the scaled total for this many pairs per core, so that a benchmark takes about as long anywhere."""
        return self.scaled(pairs * self.context.cores)

    def networks(self, layout: Layout, number: int, precision: Precision = "fp32") -> list[str]:
        """Register `number` untrained networks of a built-in architecture, and return their names."""
        seeds = [next(self._numbers) for _ in range(number)]
        return [self._register(Model.of(new_tower(layout, seed)), f"gen{seed}", 20, precision) for seed in seeds]

    def trained_networks(self, number: int) -> list[str]:
        """Register that many 4×32 networks, each `starter` with slightly disturbed weights, and return their names.

        A trained network's search is narrow, so it needs a third of the evaluations that fresh weights do.
        """
        names, weights = [], safetensors.torch.load(STARTER_WEIGHTS.read())
        for seed in islice(self._numbers, number):
            tower, noise = new_tower(layout_in(STARTER_WEIGHTS.layout), seed), torch.Generator().manual_seed(seed)
            tower.load_state_dict(weights)
            for parameter in tower.parameters():
                parameter.data *= 1 + 0.02 * torch.randn(parameter.shape, generator=noise)
            names.append(self._register(Model.of(tower), f"trained{seed}", 20, "fp32"))
        return names

    def custom_networks(self, layout: Layout, number: int) -> list[str]:
        """Register `number` untrained `PlainResNet` custom networks of the layout's size, and return their names."""
        names = []
        for seed in islice(self._numbers, number):
            with torch.random.fork_rng([]):
                torch.manual_seed(seed)
                model = Model.of(PlainResNet(layout.blocks, layout.channels))
            names.append(self._register(model, f"own{seed}", 20, "fp32"))
        return names

    def starter(self, precision: Precision) -> str:
        """Register a copy of the built-in network `starter` in the given precision, and return its name."""
        return self._register(
            parse_model(STARTER_WEIGHTS.read()), f"starter-{precision}", defaults.TRAINED_SIMS, precision
        )

    def _register(self, model: Model, name: str, sims: int, precision: Precision) -> str:
        return register_model(
            self.store, model, Path(), register_options(name=name, sims=sims, precision=precision)
        ).name

    def tournament(self, names: list[str], pairs: int, openings: Openings = "dealt") -> Timing:
        """Play a new round-robin with `pairs` pairs of games per pairing, and return its measurements."""
        terms = Terms(f"bench{next(self._numbers)}", seed=1, starts=asked_starts(openings), same_starts=True)
        request = TournamentRequest(RoundRobin, terms, Plan(tuple(names), pairs))
        with request.open_session(replace(self.context, emit=self._emit_progress)) as session:
            RoundRobin(session.tournament).play(session)
            return _timing_of(session)

    def rating(
        self, names: list[str], seconds: float, **settings: Unpack[ExecutionSettings]
    ) -> tuple[Timing, int | None]:
        """Rate the named networks as `arena rate` does, but stop at the first game that ends after `seconds`.

        Returns:
            The measurements, and the estimated number of games in the whole rating. That number is None if the rating
            finished in time.
        """
        terms = Terms(f"bench{next(self._numbers)}", seed=1)
        request = TournamentRequest(RatingTournament, terms, rating_plan(self.store, names, defaults.ERROR))
        games = request.estimate(self.context).games

        def emit(event: Event) -> None:
            self._emit_progress(event)
            if isinstance(event, GameFinished) and session.seconds > seconds:
                raise _TimeIsUp

        with request.open_session(replace(self.context.with_settings(**settings), emit=emit)) as session:
            with suppress(_TimeIsUp):
                RatingTournament(session.tournament).play(session)
                return _timing_of(session), None
            return _timing_of(session), games

    def _emit_progress(self, event: Event) -> None:
        """Forward progress events, faults and warnings to the caller, and drop all other events."""
        if isinstance(event, Progress | TaskEnded | Fault) or (isinstance(event, Notice) and event.level >= WARNING):
            self.context.emit(event)

    def bare_rate(self, name: str) -> float:
        """Return the positions per second that a network evaluates with no search, summed over one process
        per worker.
        """
        entrant = roster.resolve(self.store, name)
        assert isinstance(entrant.agent, NetworkSpec)
        start_at, seconds = time.time() + _START_UP_SECONDS, max(0.5, 3 * self.scale)
        with ProcessGroup() as group:
            children = [
                group.start("arena.bench.bare", Measure(entrant.agent, device, start_at, seconds))
                for device in thread_devices(entrant, self.context.settings, self.context.emit)
            ]
            while group.children:
                group.poll(1.0)
        if failed := [child for child in children if not child.heartbeat.evaluations]:
            raise ArenaError(f"the process that measures a network's evaluation rate failed{failed[0].stderr_tail()}")
        return sum(child.heartbeat.evaluations for child in children)

    def command(self, *arguments: object, **environment: str) -> tuple[float, float]:
        """Run the `arena` command in a subprocess, on the scratch database.

        Args:
            *arguments: The command-line arguments.
            **environment: Extra environment variables.

        Returns:
            The wall-clock seconds, and the peak memory of the command's largest process in megabytes.
        """
        # On Linux a child's peak memory starts at its parent's size, so a small intermediate process measures it.
        script = (
            "import resource, subprocess, sys, time; began = time.perf_counter();"
            "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
            "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        words = [sys.executable, "-Pc", script, sys.executable, "-Pm", "arena", *map(str, arguments)]
        environment = os.environ | {"ARENA_DB": str(self.store.path)} | environment
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if line.startswith("Error")]
            raise ArenaError(f"`arena {arguments[0]}` failed in the benchmark: {''.join(errors[:1])}")
        seconds, peak = map(float, done.stdout.split())
        return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)
