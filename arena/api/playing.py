"""The methods of `Arena` for playing tournaments, matches and a person's games."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

import records
from arena import (
    defaults,
    entrants,
    games as game_jobs,
    human,
    scheduler,
)
from arena.api.games import GameMethods
from arena.arguments import (
    Class,
    ClassArguments,
    Names,
    Paths,
    StrPath,
    as_names,
    as_paths,
    checked,
)
from arena.errors import UsageError
from arena.events import Emit
from arena.execution.types import RunOptions
from players.networks.options import OutputKeywords
from referee.runtime.wording import option


class PlayMethods(GameMethods):
    """The part of `Arena` for playing tournaments, matches and a person's games."""

    @checked()
    def tournament(
        self,
        *names: str,
        name: str = "league",
        tag: Names = (),
        gauntlet: Names = (),
        resume: bool = False,
        pairs: int | None = None,
        seed: int | None = None,
        openings: str | None = None,
        setups: Paths = (),
        play_setup: bool = False,
        target_error: float | None = None,
        workers: int | None = None,
        device: str = "auto",
        stall_timeout: float = defaults.STALL_TIMEOUT,
        turn_time: float | None = None,
        listen: str | None = None,
        curve: bool = False,
        cluster: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> scheduler.TournamentResult:
        """Play the games that a round-robin still lacks. With no names: all who are not retired, and the yardsticks.

        `tag` chooses entrants by their tags. With `resume`, play exactly what was last asked of the tournament `name`.
        """
        if resume and (names or tag or gauntlet or pairs or target_error):
            raise UsageError(f"{option('resume', True)} plays what was last asked, so it takes no entrants or amounts")
        options = RunOptions(workers, device, stall_timeout, listen=listen, curve=curve, cluster=cluster)
        self._check_names(*names, *set(as_names(gauntlet)).difference(names))
        with self._calls.job("write" if resume else "create", on_event, progress) as (store, emit):
            positions = game_jobs.read_setups(as_paths(setups), emit) if setups else None
            spec = scheduler.TournamentSpec(name, seed, positions, play_setup, openings=openings)
            if resume:
                return scheduler.resume(store, spec, turn_time, options, emit)
            plan = scheduler.plan_tournament(
                store, names, as_names(tag), as_names(gauntlet), pairs, target_error, turn_time
            )
            return scheduler.run_tournament(store, spec, plan, options, emit)

    @checked()
    def match(
        self,
        first: str,
        second: str,
        *,
        sprt: tuple[float, float] | None = None,
        alpha: float = 0.05,
        beta: float = 0.05,
        normalized: bool = False,
        equal_time: bool = False,
        name: str | None = None,
        pairs: int | None = None,
        seed: int | None = None,
        openings: str | None = None,
        setups: Paths = (),
        play_setup: bool = False,
        target_error: float | None = None,
        workers: int | None = None,
        device: str = "auto",
        stall_timeout: float = defaults.STALL_TIMEOUT,
        turn_time: float | None = None,
        listen: str | None = None,
        curve: bool = False,
        cluster: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> scheduler.MatchResult:
        """Find out whether `first` is better.

        `sprt=(0, 35)` stops once a test decides between those Elo differences.
        """
        bounds = scheduler.sprt_bounds(sprt, alpha, beta, normalized, target_error)
        name = name or scheduler.match_name(first, second, seed, play_setup, openings, equal_time)
        options = RunOptions(workers, device, stall_timeout, listen=listen, curve=curve, cluster=cluster)
        self._check_names(first, second)
        with self._calls.job("create", on_event, progress) as (store, emit):
            positions = game_jobs.read_setups(as_paths(setups), emit) if setups else None
            spec = scheduler.TournamentSpec(name, seed, positions, play_setup, bounds, is_match=True, openings=openings)
            plan = scheduler.plan_match(store, spec, (first, second), pairs, target_error, turn_time)
            if equal_time:
                plan = scheduler.at_equal_time(store, spec, plan, options, emit)
            return scheduler.run_match(store, spec, plan, options, emit)

    @checked()
    def watch(
        self,
        folder: StrPath,
        *,
        name: str = "league",
        pairs: int = defaults.PAIRS,
        seed: int | None = None,
        openings: str | None = None,
        interval: float = 1.0,
        once: bool = False,
        sims: int = defaults.SIMS,
        precision: str = "fp32",
        gated: bool | None = None,
        trust: bool = False,
        key: str | None = None,
        class_: Class | None = None,
        class_args: ClassArguments | None = None,
        workers: int | None = None,
        device: str = "auto",
        stall_timeout: float = defaults.STALL_TIMEOUT,
        on_event: Emit | None = None,
        progress: bool | None = None,
        **outputs: Unpack[OutputKeywords],
    ) -> list[entrants.Registration]:
        """Register and rate each checkpoint that appears in the folder.

        Without `once`, it goes on until interrupted.
        """
        spec, options = (
            scheduler.TournamentSpec(name, seed, openings=openings),
            RunOptions(workers, device, stall_timeout),
        )
        register = entrants.RegisterOptions(
            None,
            None,
            sims,
            precision,
            gated=gated,
            trust=trust,
            key=key,
            class_=entrants.network_class(class_, class_args),
            **outputs,
        )
        with self._calls.job("create", on_event, progress) as (store, emit):
            return scheduler.watch_folder(
                store, Path(folder), spec, pairs, register, options, emit, interval=interval, once=once
            )

    @checked()
    @contextmanager
    def play(
        self,
        opponent: str = "starter",
        *,
        side: str | None = None,
        load: int | StrPath | records.Record | None = None,
        name: str | None = None,
        friend: str | None = None,
        seed: int | None = None,
    ) -> Iterator[human.HumanGame]:
        """A block in which the caller moves for a person. However it ends, the game is stored, finished or not."""
        loaded = load if load is None or isinstance(load, records.Record) else self.show(load)
        self._check_names(*[opponent] * (opponent != "human" and not friend))
        with self._calls.job("create") as (store, emit):
            players = human.choose_players(store, opponent, side, name, friend, loaded)
            with human.open_game(store, players, loaded, seed, emit) as game:
                yield game
