"""Timing a few unstored games, so that a dry run can measure costs that it would otherwise have to guess.

A *cost family* is a set of entrants that share their timings, such as all networks of one architecture.
"""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from arena.base import defaults
from arena.base.context import Context
from arena.base.events import Notice
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Pairing, Schedule
from arena.execution.types import PlayedFixture, ResolvedEntrant, ResolvedEntrants
from arena.scheduler.costs import CostModel
from arena.scheduler.fixtures import fixture_of
from players.agents.specs import GPU_BATCH, AlphaBetaSpec
from records.db.cpu_times import CpuUsage, Family
from records.db.tournaments import Tournament
from referee.server.control import CpuUsed
from referee.support.errors import ArenaError

_WORTH_TIMING_SECONDS = 3.0
"""The guessed total duration, in seconds, below which a dry run does not bother to time any sample games."""
_MIN_SHARE, _MAX_FAMILIES = 0.03, 5
"""Limits on which kinds of entrant, such as network architectures, a dry run times.

A kind is timed only if it accounts for at least `_MIN_SHARE` of the guessed work, and at most `_MAX_FAMILIES` are
timed.
"""
_SAMPLE_SECONDS, _MAX_SAMPLE_FACTOR, _SAMPLE_SHARE = 1.5, 4, 0.01
"""The target duration of the timed games of each pairing in a dry run.

It is `_SAMPLE_SHARE` of the job's guessed duration, clamped to between `_SAMPLE_SECONDS` and `_MAX_SAMPLE_FACTOR` times
that.
"""
_MAX_GAME_SECONDS = 0.5
"""The longest, in seconds, that a game played for timing should take. Slower entrants are timed with less search."""
_MIN_PAIRS, _MAX_PAIRS_PER_CORE = 4, 100
_LONG_ENOUGH = 0.6
"""The fraction of the target duration that a round of timed games must last to be used."""


def with_timings(
    context: Context, model: CostModel, tournament: Tournament, entrants: ResolvedEntrants, games: Mapping[Pairing, int]
) -> CostModel:
    """Return the cost model, extended with short timings of the kinds of entrant that matter for these games.

    Stored times are used where they exist, except on a GPU, where the workers' times do not add up to the elapsed time.
    If the measurement fails, a warning is emitted and the model is returned unchanged.

    Args:
        context: The call's context.
        model: The model so far.
        tournament: Gives the starting positions.
        entrants: Everyone who may play.
        games: The expected number of games of each pairing.
    """
    if (guess := model.seconds_to_play(games, entrants, context.cores)) < _WORTH_TIMING_SECONDS:
        return model
    if not (pairings := _pairings_to_time(model, entrants, games)):
        return model
    sample = _affordable(model, {name: entrants[name] for pairing in pairings for name in pairing})
    ensure_compiled(context.emit, sample.values())
    settings = context.with_settings(turn_time=defaults.TURN_TIME, listen=None, cluster=None).settings
    try:
        began = time.monotonic()
        with LocalExecutor(sample, settings, context.pools) as executor:
            timer = _Timer(executor, model, tournament, sample, context.cores)
            trial = timer.play(dict.fromkeys(pairings, context.cores))  # The first games load the networks.
            start = time.monotonic() - began - sum(usage.seconds for usage in trial.values()) / context.cores
            seconds = min(max(_SAMPLE_SHARE * guess, _SAMPLE_SECONDS), _MAX_SAMPLE_FACTOR * _SAMPLE_SECONDS)
            usage = timer.sample(pairings, seconds)
    except ArenaError as error:
        context.emit(Notice(f"The games could not be timed, so the time is a guess: {error}", logging.WARNING))
        return model
    return replace(model, usage={**model.usage, **usage}, start_seconds=max(start, 0.1))


def _pairings_to_time(model: CostModel, entrants: ResolvedEntrants, games: Mapping[Pairing, int]) -> list[Pairing]:
    """Choose the pairings to time: for each kind of entrant that needs timing, the one where it does the most work.

    A kind is a set of entrants that share their timings, such as all networks of one architecture.
    """
    costs = model.seconds_per_game(entrants)
    work: defaultdict[Family, Counter[Pairing]] = defaultdict(Counter)
    for pairing, count in games.items():
        if all(entrants[name].is_hosted for name in pairing):
            for name in pairing:
                work[model.family(entrants[name])][pairing] += math.ceil(1e6 * count * costs[name])
    whole = sum(by_pairing.total() for by_pairing in work.values())
    wanted = [
        by_pairing
        for family, by_pairing in work.items()
        if (family.on_gpu or not model.is_measured(family)) and by_pairing.total() >= _MIN_SHARE * whole
    ]
    wanted.sort(key=Counter.total, reverse=True)
    return list(dict.fromkeys(by_pairing.most_common(1)[0][0] for by_pairing in wanted[:_MAX_FAMILIES]))


def _affordable(model: CostModel, entrants: ResolvedEntrants) -> ResolvedEntrants:
    """Return the entrants with their search budgets reduced, where necessary, so that a sample game is quick."""
    costs = model.seconds_per_game(entrants)
    limits = {name: _MAX_GAME_SECONDS / (20 if model.family(each).on_gpu else 1) for name, each in entrants.items()}
    return {name: _with_less_search(each, limits[name] / costs[name]) for name, each in entrants.items()}


def _with_less_search(entrant: ResolvedEntrant, share: float) -> ResolvedEntrant:
    """Return the entrant with its search budget multiplied by `share`, or unchanged if `share` ≥ 1 or it
    has no budget.
    """
    agent, budget = entrant.agent, entrant.entrant.sims
    if share >= 1 or agent is None or not budget:
        return entrant
    budget = max(round(budget * share), min(budget, 4))
    smaller = (
        msgspec.structs.replace(agent, nodes=1000 * budget)
        if isinstance(agent, AlphaBetaSpec)
        else agent.with_sims(budget)
    )
    if smaller is None:
        return entrant
    return replace(entrant, agent=smaller, entrant=msgspec.structs.replace(entrant.entrant, sims=budget))


class _Timer:
    """Plays unstored games from a tournament's starting positions, and sums their CPU time by kind of entrant."""

    def __init__(
        self, executor: LocalExecutor, model: CostModel, tournament: Tournament, entrants: ResolvedEntrants, cores: int
    ) -> None:
        self._executor, self._tournament, self._entrants, self._cores = executor, tournament, entrants, cores
        self._families = {name: model.family(entrant) for name, entrant in entrants.items()}
        self._next_number = 0

    def sample(self, pairings: list[Pairing], seconds: float) -> dict[Family, CpuUsage]:
        """Time each pairing for about `seconds`, and return the CPU time by kind of entrant."""
        usage: dict[Family, CpuUsage] = {}
        for pairing in pairings:
            on_gpu = any(self._families[name].on_gpu for name in pairing)
            found = self._sample_on_gpu(pairing) if on_gpu else self._sample_on_cpu(pairing, seconds)
            for family, each in found.items():
                if family not in usage or each.seconds > usage[family].seconds:
                    usage[family] = replace(each, is_warm=True)
        return usage

    def _sample_on_cpu(self, pairing: Pairing, seconds: float) -> dict[Family, CpuUsage]:
        """Play rounds of increasing size until one lasts about `seconds`, and return that round's CPU times.

        The earlier rounds would overstate the cost, since they have small batches and include each worker's warm-up.
        """
        pairs, most = _MIN_PAIRS, _MAX_PAIRS_PER_CORE * self._cores
        while True:
            found = self.play({pairing: pairs})
            lasted = sum(each.seconds for each in found.values()) / self._cores
            if pairs == most or (pairs > _MIN_PAIRS and lasted > _LONG_ENOUGH * seconds):
                return found
            pairs = min(max(round(pairs * seconds / max(lasted, 1e-6)), 2 * pairs), most)

    def _sample_on_gpu(self, pairing: Pairing) -> dict[Family, CpuUsage]:
        """Play enough games to fill the GPU's batches, and return their times.

        Workers are idle while they wait for the GPU, so their CPU times are scaled to add up to the wall-clock time.
        """
        began, found = time.monotonic(), self.play({pairing: GPU_BATCH * self._cores // 4})
        elapsed, used = (time.monotonic() - began) * self._cores, sum(each.seconds for each in found.values())
        return {family: replace(each, seconds=each.seconds * elapsed / used) for family, each in found.items()}

    def play(self, pairs: Mapping[Pairing, int]) -> dict[Family, CpuUsage]:
        """Play the given number of game pairs for each pairing, and return the CPU time by kind of entrant.

        Raises:
            ArenaError: If an entrant had to be withdrawn.
        """
        first_number, self._next_number = self._next_number, self._next_number + max(pairs.values())
        schedule = Schedule(
            fixture_of(self._tournament, self._entrants[doctor], self._entrants[plague], first_number + number)
            for pairing, count in pairs.items()
            for number in range(count)
            for doctor, plague in (pairing, pairing[::-1])
        )
        due, usage = len(schedule), defaultdict[Family, CpuUsage](CpuUsage)
        for event in (event for events in self._executor.play(schedule) for event in events):
            if isinstance(event, CpuUsed):
                entrant = self._entrants[event.entrant].entrant
                usage[self._families[event.entrant]].add(entrant, event.seconds, event.turns, games=0)
            elif isinstance(event, PlayedFixture):
                due -= 1
                for name in event.fixture.pairing:
                    usage[self._families[name]].add(self._entrants[name].entrant, 0.0, 0, games=1)
        if due:
            raise ArenaError("an entrant kept crashing and had to be withdrawn")
        return dict(usage)
