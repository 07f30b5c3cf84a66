"""What the benchmarks share: a scratch database, fresh networks, and ways to time a run."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from arena import defaults
from arena.bench.bare import Measure
from arena.entrants import roster
from arena.entrants.registering import RegisterOptions, register_model
from arena.events import Emit, Event, Fault, Progress, TaskEnded
from arena.execution.devices import worker_devices
from arena.execution.local_executor import LocalExecutor
from arena.execution.processes import ProcessGroup
from arena.execution.types import RunOptions
from arena.scheduler.formats import play_pairs
from arena.scheduler.session import open_session
from arena.scheduler.spec import TournamentSpec
from players.agents.builtins import STARTER_WEIGHTS
from players.agents.specs import NetworkSpec
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from players.networks.reading import parse_model
from records.store import Store
from records.tournaments import Plan
from referee.errors import ArenaError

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


class Reading(NamedTuple):
    """What a benchmark yields: the work that it measured, and the figure."""

    work: str
    value: float
    unit: str


Readings = Iterator[Reading]


class Harness:
    """A scratch database, and the means to fill it and time it. `scale` multiplies the work of every benchmark."""

    def __init__(self, store: Store, scale: float, options: RunOptions, emit: Emit) -> None:
        self._emit = emit
        self.store, self.scale, self.options = store, scale, options
        self._numbers = count(1)

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def per_core(self, pairs: int) -> int:
        """Pairs in proportion to the cores, so that a run takes about as long on any machine."""
        return self.scaled(pairs * self.options.cores)

    def networks(self, layout: Layout, number: int, sims: int = 20, precision: str = "fp32") -> list[str]:
        """Register that many networks with fresh weights, and return their names."""
        seeds = [next(self._numbers) for _ in range(number)]
        return [self._register(Model.of(new_tower(layout, seed)), f"net{seed}", sims, precision) for seed in seeds]

    def starter(self, precision: str) -> str:
        return self._register(
            parse_model(STARTER_WEIGHTS.read()), f"starter-{precision}", defaults.TRAINED_SIMS, precision
        )

    def _register(self, model: Model, name: str, sims: int, precision: str) -> str:
        return register_model(self.store, model, Path(), RegisterOptions(name, sims=sims, precision=precision)).name

    def tournament(self, names: list[str], pairs: int, openings: str | None = None) -> Timing:
        spec, plan = TournamentSpec(f"bench{next(self._numbers)}", seed=1, openings=openings), Plan(tuple(names), pairs)
        with open_session(self.store, spec, plan, self.options, self._emit_progress) as session:
            play_pairs(session, plan)
            if session.withdrawn or session.first_result_at is None or not isinstance(session.executor, LocalExecutor):
                raise ArenaError("the benchmark's tournament did not finish")
            first_game = session.first_result_at - session.began
            return Timing(
                session.played, session.executor.evaluations, session.executor.lookups, session.seconds, first_game
            )

    def _emit_progress(self, event: Event) -> None:
        if isinstance(event, Progress | TaskEnded | Fault):
            self._emit(event)

    def bare_rate(self, name: str) -> float:
        """Evaluations a second, summed over one busy process for each worker."""
        entrant = roster.resolve(self.store, name)
        assert isinstance(entrant.agent, NetworkSpec)
        start_at, seconds = time.time() + 4, max(0.5, 3 * self.scale)
        with ProcessGroup() as group:
            children = [
                group.start("arena.bench.bare", Measure(entrant.agent, device, start_at, seconds))
                for device in worker_devices({name: entrant}, self.options, self._emit)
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
