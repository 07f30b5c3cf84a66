"""What the benchmarks share: a scratch database, fresh networks, and ways to time a run."""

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
import torch

from arena.base import defaults
from arena.base.context import Context
from arena.base.events import Event, Notice, Progress, TaskEnded
from arena.base.execution_options import ExecutionSettings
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
from arena.scheduler.kinds import Rating, RoundRobin
from arena.scheduler.options import Openings
from arena.scheduler.rate import rating_plan
from arena.scheduler.running import TournamentRequest
from arena.scheduler.session import Session
from arena.scheduler.terms import Terms, asked_starts
from players.agents.builtins import STARTER_WEIGHTS
from players.agents.specs import NetworkSpec
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from players.networks.reading import parse_model
from records.db.tournaments import Plan
from referee.server.control import InferenceStatistics
from referee.support.errors import ArenaError

BIG = Layout("reference", 8, 108, {"policy": 1, "value": 1, "valid": 1})
SMALL = Layout("planes-1", 4, 32)


@dataclass(frozen=True, slots=True)
class Timing:
    """One tournament's figures, timed from before its first process starts until its last game is stored."""

    games: int
    evaluations: int
    lookups: int
    seconds: float
    first_game: float
    inference: list[InferenceStatistics]
    """One report for each GPU that was used."""
    worker_seconds: float
    """The CPU time of all the workers, their start included."""
    referee_seconds: float


class BenchReading(NamedTuple):
    """What a benchmark yields: the work that it measured, and the figure."""

    work: str
    value: float
    unit: str


Readings = Iterator[BenchReading]


class _TimeIsUp(Exception):
    """Stops a run that is measured for only a while."""


def _timing_of(session: Session) -> Timing:
    if session.withdrawn or session.first_result_at is None or not isinstance(session.executor, LocalExecutor):
        raise ArenaError("the benchmark's tournament did not finish")
    executor = session.executor
    return Timing(
        games=session.played,
        evaluations=executor.evaluations,
        lookups=executor.lookups,
        seconds=session.seconds,
        first_game=session.first_result_at - session.began,
        inference=list(executor.inference_statistics.values()),
        worker_seconds=sum(map(_cpu_seconds, executor.supervisor.workers)),
        referee_seconds=_cpu_seconds(executor.supervisor.referee),
    )


def _cpu_seconds(child: ChildProcess) -> float:
    times = psutil.Process(child.pid).cpu_times()
    return times.user + times.system


class Harness:
    """A scratch database, and the means to fill it and time it. `scale` multiplies the work of every benchmark."""

    def __init__(self, context: Context, scale: float) -> None:
        self.context, self.store, self.scale = context, context.store, scale
        self._numbers = count(1)

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def per_core(self, pairs: int) -> int:
        """Pairs in proportion to the cores, so that a run takes about as long on any machine."""
        return self.scaled(pairs * self.context.cores)

    def networks(self, layout: Layout, number: int, sims: int = 20, precision: Precision = "fp32") -> list[str]:
        """Register that many networks with fresh weights, and return their names."""
        seeds = [next(self._numbers) for _ in range(number)]
        return [self._register(Model.of(new_tower(layout, seed)), f"gen{seed}", sims, precision) for seed in seeds]

    def own_networks(self, layout: Layout, number: int) -> list[str]:
        """The same as `networks`, as a user's own class."""
        names = []
        for seed in islice(self._numbers, number):
            with torch.random.fork_rng([]):
                torch.manual_seed(seed)
                model = Model.of(PlainResNet(layout.blocks, layout.channels))
            names.append(self._register(model, f"own{seed}", 20, "fp32"))
        return names

    def starter(self, precision: Precision) -> str:
        return self._register(
            parse_model(STARTER_WEIGHTS.read()), f"starter-{precision}", defaults.TRAINED_SIMS, precision
        )

    def _register(self, model: Model, name: str, sims: int, precision: Precision) -> str:
        return register_model(
            self.store, model, Path(), register_options(name=name, sims=sims, precision=precision)
        ).name

    def tournament(self, names: list[str], pairs: int, openings: Openings = "dealt") -> Timing:
        terms = Terms(f"bench{next(self._numbers)}", seed=1, starts=asked_starts(openings), same_starts=True)
        request = TournamentRequest(RoundRobin, terms, Plan(tuple(names), pairs))
        with request.open_session(replace(self.context, emit=self._emit_progress)) as session:
            RoundRobin(session.tournament).play(session)
            return _timing_of(session)

    def rating(
        self, names: list[str], seconds: float, **settings: Unpack[ExecutionSettings]
    ) -> tuple[Timing, int | None]:
        """Rate these generations, for at most about so many seconds.

        Returns:
            The timing, and the number of games that were expected in all, or None if the rating was finished.
        """
        terms = Terms(f"bench{next(self._numbers)}", seed=1)
        request = TournamentRequest(Rating, terms, rating_plan(self.store, names, defaults.ERROR))
        games = request.estimate(self.context).games

        def emit(event: Event) -> None:
            self._emit_progress(event)
            if isinstance(event, GameFinished) and session.seconds > seconds:
                raise _TimeIsUp

        with request.open_session(replace(self.context.with_settings(**settings), emit=emit)) as session:
            with suppress(_TimeIsUp):
                Rating(session.tournament).play(session)
                return _timing_of(session), None
            return _timing_of(session), games

    def _emit_progress(self, event: Event) -> None:
        if isinstance(event, Progress | TaskEnded | Fault) or (isinstance(event, Notice) and event.level >= WARNING):
            self.context.emit(event)

    def bare_rate(self, name: str) -> float:
        """Evaluations a second, summed over one busy process for each worker."""
        entrant = roster.resolve(self.store, name)
        assert isinstance(entrant.agent, NetworkSpec)
        start_at, seconds = time.time() + 4, max(0.5, 3 * self.scale)
        with ProcessGroup() as group:
            children = [
                group.start("arena.bench.bare", Measure(entrant.agent, device, start_at, seconds))
                for device in thread_devices(entrant, self.context.settings, self.context.emit)
            ]
            while group.children:
                group.poll(1.0)
        if failed := [child for child in children if not child.heartbeat.evaluations]:
            raise ArenaError(f"measuring bare batches failed{failed[0].stderr_tail()}")
        return sum(child.heartbeat.evaluations for child in children)

    def command(self, *arguments: object, **environment: str) -> tuple[float, float]:
        """Run `arena` as a user would. Returns the seconds, and the peak megabytes of its largest process."""
        # Linux starts a child's peak at its parent's size, so a small process in between does the measuring.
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
