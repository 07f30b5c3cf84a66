"""The methods of `Arena` for training, and data to train on."""

from __future__ import annotations

from pathlib import Path
from typing import get_args

from arena import (
    defaults,
    entrants,
    ratings,
    training,
)
from arena.api.calls import Methods
from arena.arguments import (
    Class,
    ClassArguments,
    Paths,
    StrPath,
    as_paths,
    checked,
    one_of,
    text,
    whole,
    with_suffix,
)
from arena.events import Emit
from arena.execution.types import RunOptions
from players.networks.layout import OwnEncoding


class TrainingMethods(Methods):
    """The part of `Arena` for training, and data to train on."""

    @checked(pairs=whole(), sims=whole(2, 10_000), encoding=one_of(*get_args(OwnEncoding)))
    def train(
        self,
        *,
        minutes: float | None = None,
        generations: int | None = None,
        name: str = "net",
        blocks: int | None = None,
        channels: int | None = None,
        encoding: OwnEncoding | None = None,
        init: str | None = None,
        class_: Class | None = None,
        class_args: ClassArguments | None = None,
        data: Paths = (),
        play_setup: bool = False,
        games: int | None = None,
        pairs: int = 10,
        sims: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        teacher: bool | None = None,
        window: int | None = None,
        seed: int | None = None,
        tensorboard: StrPath | None = None,
        openings: str | None = None,
        workers: int | None = None,
        device: str = "auto",
        stall_timeout: float = defaults.STALL_TIMEOUT,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> training.TrainResult:
        """Train a network, and register and rate each generation.

        `minutes` and `generations` are the run's totals.
        """
        choices = training.ConfigChoices(
            blocks=blocks,
            channels=channels,
            encoding=encoding,
            sims=sims,
            batch_size=batch_size,
            learning_rate=learning_rate,
            teacher=teacher,
            window=window,
            seed=seed,
            play_setup=play_setup or None,
            init=init,
            class_=entrants.network_class(class_, class_args),
            data=tuple(str(path.resolve()) for path in as_paths(data)) or None,
        )
        budget = training.Budget(minutes or (None if generations else 10), generations, games, pairs)
        options, curves = RunOptions(workers, device, stall_timeout), Path(tensorboard) if tensorboard else None
        with self._calls.job("create", on_event, progress) as (store, emit):
            return training.train_run(store, name, choices, budget, options, emit, curves, openings)

    @checked(name=text)
    def selfplay(
        self,
        name: str,
        *,
        games: int = defaults.SELF_PLAY_GAMES,
        out: StrPath | None = None,
        force: bool = False,
        sims: int | None = None,
        seed: int | None = None,
        openings: str | None = None,
        workers: int | None = None,
        device: str = "auto",
        cluster: str | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> training.SelfPlayData:
        """Have a network or a searching built-in play itself, with exploration, and give a row for each decision.

        With `out`, a .npz or .bin file gets the rows as they come, and otherwise they are held in memory.
        """
        path = with_suffix(out, ".npz", ".bin") if out else None
        self._calls.check_outputs(force, path)
        options = RunOptions(workers, device, cluster=cluster)
        with self._calls.job_with_any_store(on_event, progress) as (store, emit):
            return training.run_selfplay(store, name, games, path, sims, seed, openings, options, emit)

    @checked()
    def runs(self, *names: str) -> list[training.RunSummary]:
        """These training runs, or all of them."""
        with self._calls.job("read") as (store, _):
            return training.summarise_runs(store, names)

    @checked(generations=whole(2, 50))
    def demo(
        self,
        *,
        generations: int = defaults.DEMO_GENERATIONS,
        games: int = defaults.DEMO_GAMES,
        pairs: int = defaults.DEMO_PAIRS,
        workers: int | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> ratings.EloTable:
        """Train a few small generations, play a league, and return its table."""
        with self._calls.job("create", on_event, progress) as (store, emit):
            return training.run_demo(store, generations, games, pairs, RunOptions(workers, "cpu"), emit)
