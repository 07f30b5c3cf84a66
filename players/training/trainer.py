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

from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from players.networks.network import Network, resolve_device
from players.networks.tower import Tower
from players.search.settings import Settings
from players.training.learner import Learner, Losses, annealed, has_fast_bf16, mean_losses
from players.training.recipe import Recipe
from players.training.samples import joined
from players.training.selfplay import Actor
from players.training.window import Window
from referee.errors import ArenaError, one_line
from referee.rules.state import Array

TEACHER_SIMULATIONS = 100
FEWEST_STEPS = 8
_HELD_OUT_SAMPLES = 1500
_WORK_FOR_A_THREAD = 2_000_000
"""Samples times parameters. With less, threads mostly wait for each other, and on a busy machine for very long."""
_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Lesson:
    step: int
    training: Losses
    held_out: Losses


class Trainer:
    """Threads do the work: the search and torch both run without the GIL, and no weights need to travel."""

    def __init__(self, recipe: Recipe, start: Model | None, workers: int, device: str) -> None:
        self.recipe, self.games = recipe, 0
        self._workers, self._device = workers, resolve_device(device)
        torch.manual_seed(recipe.seed)
        self.learner = Learner(_first_tower(recipe, start), self._device, recipe.seed)
        self.window = Window(recipe.window)
        self._owed = 0.0
        self._actors: list[Actor] = []
        self._stop = threading.Event()

    def model(self) -> Model:
        return Model.of(self.learner.tower)

    def take(self, samples: Array) -> None:
        if not self.learner.tower.layout.reads_setup:
            samples = samples.compress(samples["state"]["turn"] > 0)
        self.window.add(samples)
        self._owed += len(samples) * self.recipe.reuse / self.recipe.batch_size

    def teach(self, enough: Callable[[int], bool], tick: Callable[[], None]) -> None:
        """Fill the window with `mcts` games, which are cheap and far better than an untrained network's."""
        settings = Settings.for_playouts(TEACHER_SIMULATIONS)
        teachers = [Actor(settings, None, self._seed(k), 1, self.recipe.play_setup) for k in range(self._workers)]
        self._round(teachers, enough, None, tick)

    def play(
        self, games: int, enough: Callable[[int], bool], progress: float, tick: Callable[[], None]
    ) -> Lesson | None:
        """About `games` games of self-play, while one thread first learns from the round before."""
        network = Network(self.model(), "bf16" if has_fast_bf16(self._device) else "fp32", self._device.type)
        if not self._actors:
            settings = Settings.for_self_play(self.recipe.sims)
            full = 1024 if self._device.type == "cuda" else max(8, min(96, 10_000_000 // self.model().parameters))
            width = max(4, min(full, games // self._workers))
            self._actors = [
                Actor(settings, network, self._seed(k), width, self.recipe.play_setup) for k in range(self._workers)
            ]
        for actor in self._actors:
            actor.use(network)
        learn = partial(self._learn, progress, math.ceil(0.4 * self._workers))
        return self._round(
            self._actors, lambda played: played >= games or enough(played), learn if self._owed else None, tick
        )

    def learn(self, progress: float, tick: Callable[[], None]) -> Lesson | None:
        """Take the gradient steps that the newest samples call for, on all threads."""
        learn = partial(self._learn, progress, self._workers)
        lesson: Lesson | None = self._in_threads([learn], tick)[0] if self._owed else None
        return lesson

    def save(self, extra: dict[str, Any]) -> bytes:
        window = {name: torch.from_numpy(column) for name, column in self.window.columns().items()}
        counts = {"games": self.games, "added": self.window.added, "owed": self._owed}
        buffer = io.BytesIO()
        torch.save(
            {"format": _FORMAT, "learner": self.learner.state(), "window": window, "extra": extra} | counts, buffer
        )
        return buffer.getvalue()

    def restore(self, data: bytes) -> dict[str, Any]:
        """Gives the `extra` that was saved."""
        try:
            saved = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
            if saved["format"] > _FORMAT:
                raise ArenaError("it has a newer format; upgrade pathogen-arena")
            self.learner.restore(saved["learner"])
            self.window.restore({name: column.numpy() for name, column in saved["window"].items()}, saved["added"])
        except Exception as error:
            raise ArenaError(f"the run's checkpoint cannot be read ({one_line(error, 120)})") from None
        self.games, self._owed = saved["games"], saved["owed"]
        return dict(saved["extra"])

    def _seed(self, thread: int) -> int:
        return int(np.random.SeedSequence([self.recipe.seed, self.games, thread]).generate_state(1, np.uint64)[0])

    def _round(
        self,
        actors: list[Actor],
        enough: Callable[[int], bool],
        learn: Callable[[], Lesson | None] | None,
        tick: Callable[[], None],
    ) -> Lesson | None:
        finished: list[Array] = []
        before = self.games

        def on_game(samples: Array) -> None:
            finished.append(samples)
            self.games = before + len(finished)

        def work(actor: Actor) -> Lesson | None:
            lesson = learn() if learn and actor is actors[0] else None
            torch.set_num_threads(1)
            actor.play(lambda: self._stop.is_set() or (bool(finished) and enough(len(finished))), on_game)
            return lesson

        lesson: Lesson | None = self._in_threads([partial(work, actor) for actor in actors], tick)[0]
        self.games = before + len(finished)
        self.take(joined(finished))
        return lesson

    def _learn(self, progress: float, threads: int) -> Lesson | None:
        work = self.recipe.batch_size * sum(weight.numel() for weight in self.learner.tower.parameters())
        torch.set_num_threads(min(threads, 1 + work // _WORK_FOR_A_THREAD))
        samples, rows = self.window.samples, self.window.rows(held_out=False)
        steps, self._owed = max(FEWEST_STEPS, round(self._owed)), 0.0
        if not len(rows):
            return None
        rate = annealed(self.recipe.learning_rate, progress)
        training = mean_losses(
            self.learner.step(samples, rows, self.recipe.batch_size, rate)
            for _ in range(steps)
            if not self._stop.is_set()
        )
        held_out = samples.take(self.window.rows(held_out=True)[-_HELD_OUT_SAMPLES:])
        return Lesson(self.learner.steps, training, self.learner.measure(held_out))

    def _in_threads(self, jobs: list[Callable[[], Any]], tick: Callable[[], None]) -> list[Any]:
        """This thread stays free to show progress and to hear Ctrl-C."""
        self._stop.clear()
        with ThreadPoolExecutor(len(jobs)) as pool:
            try:
                futures: list[Future[Any]] = [pool.submit(job) for job in jobs]
                while wait(futures, 0.25).not_done and not any(f.done() and f.exception() for f in futures):
                    tick()
            finally:
                self._stop.set()
        return [future.result() for future in futures]


def _first_tower(recipe: Recipe, start: Model | None) -> Tower:
    if start is None:
        return new_tower(Layout("planes-1", recipe.blocks, recipe.channels, reads_setup=recipe.play_setup))
    layout = start.layout
    if layout.encoding == "reference":
        layout = replace(layout, heads={"policy": 2} | layout.heads)  # A value-only network gains a policy.
    elif recipe.play_setup:
        layout = replace(layout, reads_setup=True)
    return Model(layout, start.tensors).tower()
