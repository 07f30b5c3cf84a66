"""What the benchmarks share: a scratch database, fresh networks, and ways to time a run."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from arena import defaults
from arena.bench.bare import Measure
from arena.entrants import roster
from arena.entrants.registering import RegisterOptions, register_model
from arena.execution.local_executor import LocalExecutor
from arena.execution.processes import ProcessGroup
from arena.execution.supervisor import resolve_device
from arena.execution.types import RunOptions
from arena.scheduler.fixtures import TournamentSpec
from arena.scheduler.formats import pairings_of, play_pairs
from arena.scheduler.session import open_session
from players.agents.builtins import STARTER_WEIGHTS
from players.networks.layout import Layout
from records.store import Store
from referee.errors import ArenaError

BIG = Layout("reference", 8, 108, {"policy": 1, "value": 1, "valid": 1})
SMALL = Layout("planes-1", 4, 32)


@dataclass(frozen=True, slots=True)
class Timing:
    """From before the first process starts until the last game is stored."""

    games: int
    evaluations: int
    seconds: float
    first_game: float


class Harness:
    def __init__(self, store: Store, scale: float, options: RunOptions) -> None:
        self.store, self.scale, self.options = store, scale, options
        self._numbers = count(1)

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def per_core(self, pairs: int) -> int:
        """So that a run takes about as long on any machine."""
        return self.scaled(pairs * self.options.workers)

    def networks(self, layout: Layout, number: int, sims: int = 20, precision: str = "fp32") -> list[str]:

        from players.networks.model import Model, new_tower

        names = []
        for _ in range(number):
            seed = next(self._numbers)
            wishes = RegisterOptions(f"net{seed}", sims=sims, precision=precision)
            names.append(register_model(self.store, Model.of(new_tower(layout, seed)), Path(), wishes).entrant.name)
        return names

    def starter(self, precision: str) -> str:
        from players.networks.model import parse_model

        wishes = RegisterOptions(f"starter-{precision}", sims=defaults.TRAINED_SIMS, precision=precision)
        return register_model(self.store, parse_model(STARTER_WEIGHTS.read()), Path(), wishes).entrant.name

    def tournament(self, names: list[str], pairs: int) -> Timing:
        with open_session(
            self.store, TournamentSpec(f"bench{next(self._numbers)}", seed=1), names, self.options
        ) as session:
            play_pairs(session, pairings_of(names), pairs)
            if session.withdrawn or session.first_result_at is None or not isinstance(session.venue, LocalExecutor):
                raise ArenaError("the benchmark's tournament did not finish")
            return Timing(
                session.played, session.venue.evaluations, session.seconds, session.first_result_at - session.began
            )

    def bare_rate(self, name: str) -> float:
        """Evaluations a second, summed over one busy process for each worker."""
        contender = roster.resolve(self.store, name)
        assert contender.weights and contender.entrant.precision
        device = resolve_device(self.options.device, {name: contender})
        order = Measure(
            contender.weights, contender.entrant.precision, device, time.time() + 4, max(0.5, 3 * self.scale)
        )
        with ProcessGroup() as family:
            children = [family.start("arena.bench.bare", order) for _ in range(self.options.workers)]
            while family.children:
                family.poll(1.0)
        if failed := [child for child in children if not child.beat.evaluations]:
            raise ArenaError(f"measuring bare batches failed{failed[0].stderr_tail()}")
        return sum(child.beat.evaluations for child in children)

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
            raise ArenaError(f"`arena {arguments[0]}` failed in the benchmark")
        seconds, peak = map(float, done.stdout.split())
        return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)
