"""The cost model: how long games take. The planner, the progress bar, cluster tasks and `--dry-run` all use it."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from arena.base.context import Context
from arena.base.execution_options import ExecutionSettings
from arena.execution.schedule import Pairing, work_of
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from players.agents.specs import DECISIONS_PER_GAME
from records.db import cpu_times
from records.db.cpu_times import CpuUsage, Family

MIN_MEASURED_SECONDS = 0.3
"""The seconds of play that must be measured for a kind of entrant, such as one architecture, to trust its timings.

A shorter measurement is mostly warm-up.
"""
_START_SECONDS, _TORCH_SECONDS = 1.0, 3.0
"""The time to start the referee and the workers, and the extra time if the workers must import torch."""
_REFEREE_SECONDS = 0.0015
"""The CPU time to referee and store one game."""
_GPU_SECONDS_PER_POSITION, _GPU_PARAMETERS_PER_SECOND = 1e-5, 3e11
"""For guessing a network's cost on a GPU: the worker's time for each position, and the GPU's parameters per second."""


@dataclass(frozen=True)
class CostModel:
    """Estimates the CPU time for an entrant's side of a game, from measured times if there are any, else from its size.

    Measurements are shared within a cost family, such as all networks of one architecture: see `records.db.cpu_times`.

    Attributes:
        usage: The measured time of each cost family.
        architectures: The result of `cpu_times.stored_architectures`.
        on_gpu: Whether the networks are expected to run on a GPU.
        start_seconds: The measured time before play begins, if known.
    """

    usage: Mapping[Family, CpuUsage]
    architectures: Mapping[str, str]
    on_gpu: bool
    start_seconds: float | None = None

    @classmethod
    def of(cls, context: Context) -> Self:
        """Return the model for a call's database and devices."""
        store = context.store
        return cls(cpu_times.usage_by_family(store), cpu_times.stored_architectures(store), _has_gpu(context.settings))

    def family(self, entrant: ResolvedEntrant) -> Family:
        return cpu_times.family_of(entrant.entrant, self.architectures, self.on_gpu and entrant.can_use_gpu)

    def is_measured(self, family: Family) -> bool:
        usage = self.usage.get(family)
        return usage is not None and usage.seconds > 0 and (usage.is_warm or usage.seconds >= MIN_MEASURED_SECONDS)

    def seconds_per_game(self, entrants: ResolvedEntrants) -> dict[str, float]:
        """Return each entrant's seconds for its side of a game, on one core."""
        return {name: self._seconds(entrant, self.family(entrant)) for name, entrant in entrants.items()}

    def priced(self, entrants: ResolvedEntrants) -> ResolvedEntrants:
        """Return copies of the entrants with `cost` set to their estimated seconds per game."""
        costs = self.seconds_per_game(entrants)
        return {name: replace(entrant, cost=costs[name]) for name, entrant in entrants.items()}

    def seconds_to_play(self, games: Mapping[Pairing, int], entrants: ResolvedEntrants, cores: int) -> float:
        """Estimate the wall-clock seconds to play `games`, a count for each pairing, including process start-up."""
        if not (total := sum(games.values())):
            return 0.0
        work = work_of(games, self.seconds_per_game(entrants)) + total * _REFEREE_SECONDS
        return self.seconds_to_start(games, entrants) + work / cores

    def seconds_to_start(self, games: Mapping[Pairing, int], entrants: ResolvedEntrants) -> float:
        """Return the wall-clock time to start the processes that play these games."""
        agents = [agent for pairing in games for name in pairing if (agent := entrants[name].agent)]
        needs_torch = any(network.needs_torch for each in agents for network in each.networks)
        return self.start_seconds or _START_SECONDS + _TORCH_SECONDS * needs_torch

    def games_in(self, seconds: float, entrants: ResolvedEntrants, cores: int) -> float:
        """Return how many games fit into some wall-clock seconds, at the average cost of these entrants."""
        return seconds * cores / (2 * fmean(self.seconds_per_game(entrants).values()) + _REFEREE_SECONDS)

    def _seconds(self, entrant: ResolvedEntrant, family: Family) -> float:
        if self.is_measured(family):
            usage = self.usage[family]
            return usage.seconds / usage.game_units * cpu_times.budget_of(entrant.entrant)
        if not (family.on_gpu and entrant.agent):
            return entrant.seconds_per_game
        # A network that would be slower on the GPU is left on the CPU.
        guesses = [
            DECISIONS_PER_GAME
            * (network.sims + 1)
            * (_GPU_SECONDS_PER_POSITION + network.weights.parameters / _GPU_PARAMETERS_PER_SECOND)
            for network in entrant.agent.networks
        ]
        return min(max(guesses), self._seconds(entrant, family._replace(on_gpu=False)))


def _has_gpu(settings: ExecutionSettings) -> bool:
    """Return whether the call will probably use a GPU. Probing for certain would take seconds."""
    if settings["device"] != "auto":
        return settings["device"] != "cpu"
    return os.environ.get("CUDA_VISIBLE_DEVICES") != "" and shutil.which("nvidia-smi") is not None
