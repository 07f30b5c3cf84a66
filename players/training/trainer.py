"""The AlphaZero loop, a round at a time: self-play, and learning from it."""

import io
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace

from players.networks.devices import has_fast_bf16, resolve_device
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from players.networks.network import Network
from players.networks.threads import torch_threads
from players.networks.tower import Tower
from players.search.settings import playout_settings, self_play_settings
from players.training.config import TrainConfig
from players.training.learner import Learner, Losses, annealed, mean_losses
from players.training.memory import is_out_of_memory
from players.training.replay_buffer import ReplayBuffer
from players.training.samples import joined
from players.training.selfplay import SelfPlayActor
from referee.errors import ArenaError, one_line
from referee.rules.state import Array

TEACHER_SIMULATIONS = 100
MIN_STEPS = 8
_HELD_OUT_SAMPLES = 1500
_WORK_FOR_A_THREAD = 2_000_000
"""Samples times parameters. With less, threads mostly wait for each other, and on a busy machine for very long."""
_FORMAT = 1


@dataclass(frozen=True, slots=True)
class TrainMetrics:
    """The mean loss of each head over a round of steps, on the samples learnt from and on held-out ones."""

    step: int
    training: Losses
    held_out: Losses


class Trainer:
    """Alternates self-play and learning for one network.

    Threads do the work: the search and torch both run without the GIL, and no weights need to travel. In each method,
    `should_stop` is given the games played so far, and `on_wait` is called a few times a second.
    """

    def __init__(self, config: TrainConfig, start: Model | None, workers: int, device: str) -> None:
        self.config, self.games = config, 0
        self._workers, self._device = workers, resolve_device(device)
        self.learner = Learner(_first_tower(config, start), self._device, config.seed)
        self.buffer = ReplayBuffer(config.window)
        self.pending_steps = 0.0
        self._actors: list[SelfPlayActor] = []
        self._stop = threading.Event()

    def model(self) -> Model:
        return Model.of(self.learner.tower)

    def add_samples(self, samples: Array) -> None:
        if not self.learner.tower.layout.reads_setup:
            samples = samples.compress(samples["state"]["turn"] > 0)
        self.buffer.add(samples)
        self.pending_steps += len(samples) * self.config.reuse / self.config.batch_size

    def bootstrap(self, should_stop: Callable[[int], bool], on_wait: Callable[[], None]) -> None:
        """Fill the buffer with `mcts` games, which are cheap and far better than an untrained network's."""
        settings = playout_settings(TEACHER_SIMULATIONS)
        actors = [SelfPlayActor(settings, None, self._seed(k), 1, self.config.play_setup) for k in range(self._workers)]
        self._play_round(actors, should_stop, None, on_wait)

    def play(
        self, games: int, should_stop: Callable[[int], bool], progress: float, on_wait: Callable[[], None]
    ) -> TrainMetrics | None:
        """About `games` games of self-play, while one thread first learns from the round before."""
        network = Network(self.model(), "bf16" if has_fast_bf16(self._device) else "fp32", self._device)
        if not self._actors:
            settings = self_play_settings(self.config.sims)
            full = 1024 if self._device.type == "cuda" else max(8, min(96, 10_000_000 // self.model().parameters))
            width = max(4, min(full, games // self._workers))
            self._actors = [
                SelfPlayActor(settings, network, self._seed(k), width, self.config.play_setup)
                for k in range(self._workers)
            ]
        for actor in self._actors:
            actor.use(network)
        learn = partial(self._learn, progress, math.ceil(0.4 * self._workers))
        return self._play_round(
            self._actors,
            lambda played: played >= games or should_stop(played),
            learn if self.pending_steps else None,
            on_wait,
        )

    def learn(self, progress: float, on_wait: Callable[[], None]) -> TrainMetrics | None:
        """Take the gradient steps that the newest samples call for, on all threads."""
        learn = partial(self._learn, progress, self._workers)
        metrics: TrainMetrics | None = self._in_threads([learn], on_wait)[0] if self.pending_steps else None
        return metrics

    def save(self, extra: dict[str, Any]) -> bytes:
        buffer = {name: torch.from_numpy(column) for name, column in self.buffer.columns().items()}
        counts = {"games": self.games, "added": self.buffer.added, "owed": self.pending_steps}
        file = io.BytesIO()
        torch.save(
            {"format": _FORMAT, "learner": self.learner.state(), "window": buffer, "extra": extra} | counts, file
        )
        return file.getvalue()

    def restore(self, data: bytes) -> dict[str, Any]:
        """Returns the `extra` that was saved."""
        try:
            saved = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
            if saved["format"] > _FORMAT:
                raise ArenaError("it has a newer format; upgrade pathogen-arena")
            self.learner.restore(saved["learner"])
            self.buffer.restore({name: column.numpy() for name, column in saved["window"].items()}, saved["added"])
        except Exception as error:
            if is_out_of_memory(error):
                raise
            raise ArenaError(f"the run's checkpoint cannot be read ({one_line(error, 120)})") from None
        self.games, self.pending_steps = saved["games"], saved["owed"]
        return dict(saved["extra"])

    def _seed(self, thread: int) -> int:
        return int(np.random.SeedSequence([self.config.seed, self.games, thread]).generate_state(1, np.uint64)[0])

    def _play_round(
        self,
        actors: list[SelfPlayActor],
        should_stop: Callable[[int], bool],
        learn: Callable[[], TrainMetrics | None] | None,
        on_wait: Callable[[], None],
    ) -> TrainMetrics | None:
        finished: list[Array] = []
        before = self.games

        def on_game(samples: Array) -> None:
            finished.append(samples)
            self.games = before + len(finished)

        def work(actor: SelfPlayActor) -> TrainMetrics | None:
            metrics = learn() if learn and actor is actors[0] else None
            torch.set_num_threads(1)
            actor.play(lambda: self._stop.is_set() or (bool(finished) and should_stop(len(finished))), on_game)
            return metrics

        metrics: TrainMetrics | None = self._in_threads([partial(work, actor) for actor in actors], on_wait)[0]
        self.games = before + len(finished)
        self.add_samples(joined(finished))
        return metrics

    def _learn(self, progress: float, threads: int) -> TrainMetrics | None:
        work = self.config.batch_size * sum(weight.numel() for weight in self.learner.tower.parameters())
        torch.set_num_threads(min(threads, 1 + work // _WORK_FOR_A_THREAD))
        samples, rows = self.buffer.samples, self.buffer.rows(held_out=False)
        steps, self.pending_steps = max(MIN_STEPS, round(self.pending_steps)), 0.0
        if not len(rows):
            return None
        rate = annealed(self.config.learning_rate, progress)
        training = mean_losses(
            self.learner.step(samples, rows, self.config.batch_size, rate)
            for _ in range(steps)
            if not self._stop.is_set()
        )
        held_out = samples.take(self.buffer.rows(held_out=True)[-_HELD_OUT_SAMPLES:])
        return TrainMetrics(self.learner.steps, training, self.learner.measure(held_out))

    def _in_threads(self, jobs: list[Callable[[], Any]], on_wait: Callable[[], None]) -> list[Any]:
        """This thread stays free to show progress and to hear Ctrl-C."""
        self._stop.clear()
        with torch_threads(1), ThreadPoolExecutor(len(jobs)) as pool:
            try:
                futures: list[Future[Any]] = [pool.submit(job) for job in jobs]
                while wait(futures, 0.25).not_done and not any(f.done() and f.exception() for f in futures):
                    on_wait()
            finally:
                self._stop.set()
        return [future.result() for future in futures]


def _first_tower(config: TrainConfig, start: Model | None) -> Tower:
    if start is None:
        return new_tower(Layout("planes-1", config.blocks, config.channels, reads_setup=config.play_setup), config.seed)
    layout = start.layout
    if layout.encoding == "reference":
        layout = replace(layout, heads={"policy": 2} | layout.heads)  # A value-only network gains a policy.
    elif config.play_setup:
        layout = replace(layout, reads_setup=True)
    return Model(layout, start.tensors).tower()
