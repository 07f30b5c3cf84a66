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
from arena.league import roster
from arena.league.registering import Wishes, register_model
from arena.league.session import open_session
from arena.league.terms import Request
from arena.league.tournament import pairings_of, play_pairs
from arena.running.crew import resolve_device
from arena.running.job import Conditions
from arena.running.processes import Family
from arena.running.runner import Runner
from players.builtins import STARTER_WEIGHTS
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


class Rig:
    def __init__(self, store: Store, scale: float, conditions: Conditions) -> None:
        self.store, self.scale, self.conditions = store, scale, conditions
        self._numbers = count(1)

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def per_core(self, pairs: int) -> int:
        """So that a run takes about as long on any machine."""
        return self.scaled(pairs * self.conditions.workers)

    def networks(self, layout: Layout, number: int, sims: int = 20, precision: str = "fp32") -> list[str]:
        import torch

        from players.networks.model import Model, new_tower

        names = []
        for _ in range(number):
            torch.manual_seed(seed := next(self._numbers))
            wishes = Wishes(f"net{seed}", sims=sims, precision=precision)
            names.append(register_model(self.store, Model.of(new_tower(layout)), Path(), wishes).entrant.name)
        return names

    def starter(self, precision: str) -> str:
        from players.networks.model import parse_model

        wishes = Wishes(f"starter-{precision}", sims=defaults.TRAINED_SIMS, precision=precision)
        return register_model(self.store, parse_model(STARTER_WEIGHTS.read()), Path(), wishes).entrant.name

    def tournament(self, names: list[str], pairs: int) -> Timing:
        with open_session(
            self.store, Request(f"bench{next(self._numbers)}", seed=1), names, self.conditions
        ) as session:
            play_pairs(session, pairings_of(names), pairs)
            if session.withdrawn or session.first_result_at is None or not isinstance(session.venue, Runner):
                raise ArenaError("the benchmark's tournament did not finish")
            return Timing(
                session.played, session.venue.evaluations, session.seconds, session.first_result_at - session.began
            )

    def bare_rate(self, name: str) -> float:
        """Evaluations a second, summed over one busy process for each worker."""
        contender = roster.resolve(self.store, name)
        assert contender.weights and contender.entrant.precision
        device = resolve_device(self.conditions.device, {name: contender})
        order = Measure(
            contender.weights, contender.entrant.precision, device, time.time() + 4, max(0.5, 3 * self.scale)
        )
        with Family() as family:
            children = [family.start("arena.bench.bare", order) for _ in range(self.conditions.workers)]
            while family.children:
                family.poll(1.0)
        if failed := [child for child in children if not child.beat.evaluations]:
            raise ArenaError(f"measuring bare batches failed{failed[0].last_words()}")
        return sum(child.beat.evaluations for child in children)

    def command(self, *arguments: object, **environment: str) -> tuple[float, float]:
        """Run `arena` as a user would. Gives the seconds, and the peak megabytes of its largest process."""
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
