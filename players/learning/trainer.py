"""The AlphaZero training loop (Silver et al., 2018): rounds of playing games and of taking gradient steps on them.

Games come from two sources: MCTS self-play, and an alpha-beta search called the *teacher*. The teacher's share falls as
the number of samples grows.
"""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace

from players.inference.service import CPU_SERVICE, THREADS_PER_GPU, service_on
from players.learning.checkpoints import read_checkpoint, write_checkpoint
from players.learning.config import TrainConfig
from players.learning.data.replay_buffer import ReplayBuffer
from players.learning.data.samples import PlayedGame, joined
from players.learning.learner import Learner, Losses, annealed
from players.learning.memory import is_out_of_memory
from players.learning.selfplay.driver import Actor, Driver, Threads
from players.learning.selfplay.openings import BALANCED_SHARE, endless_starts
from players.learning.selfplay.search_games import SelfPlayActor
from players.learning.selfplay.teacher import Bootstrap, Teacher
from players.networks.backends.devices import resolve_device
from players.networks.backends.threads import torch_threads
from players.networks.builtin.tower import Tower, Trainable
from players.networks.custom.module import CustomNetwork
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from players.search.search import Evaluator
from players.search.settings import self_play_settings
from referee import Game
from referee.rules.state import Array
from referee.support.errors import ArenaError, one_line

TEACHER_NODES, MAX_TEACHER_NODES = 300, 8000
GROWTH_SAMPLES = 600_000
"""The alpha-beta teacher's search budget grows by `TEACHER_NODES` positions per turn for every this many samples."""
HANDOVER_SAMPLES = 10_000_000
"""The number of samples at which the network counts as much as its alpha-beta teacher: `Trainer.trust` is then 0.5."""
HANDOVER_SAMPLES_WITH_LOOKAHEAD = {"tower": 200_000, "class": 1_500_000}
"""Replaces `HANDOVER_SAMPLES` when the network's inputs include lookahead scores, as it then plays well much sooner.

A custom network ("class") takes longer than the built-in one ("tower"). It must still learn to use the scores, and its
self-play runs in eager torch, which costs several times as much.
"""
MAX_SELF_PLAY_SHARE = 0.75
"""The largest fraction of samples that come from self-play rather than from the alpha-beta teacher.

Self-play gives better value targets, but the teacher gives better policy targets.
"""
POLICY_SOFTENING = 0.5
"""The exponent applied to self-play policy targets while a teacher is in use.

A network trained on the unsoftened targets becomes so confident that its search overlooks good actions.
"""
MIN_STEPS = 8
_MAX_GAMES_ON_GPU = 1024
"""The maximum number of self-play games that one thread keeps in flight on a GPU."""
_HELD_OUT_SAMPLES, _NORM_SAMPLES, _DEAD_CHECK_SAMPLES = 1000, 2000, 100
_WORK_PER_THREAD = 2_000_000
"""The batch size × parameter count that justifies one more thread in a gradient step. With less, threads
mostly wait.
"""

logger = logging.getLogger("arena")


@dataclass(frozen=True, slots=True)
class TrainMetrics:
    """The metrics of one round of gradient steps.

    Attributes:
        step: The total number of gradient steps so far.
        training: Each head's mean training loss over the round.
        held_out: Each head's loss on held-out samples at the end of the round.
        has_dead_value: Whether the value head's output is nearly constant.
    """

    step: int
    training: Losses
    held_out: Losses
    has_dead_value: bool


@dataclass(slots=True)
class _GamePlayer:
    """One thread's source of training games, which alternates between alpha-beta (teacher) games and MCTS self-play."""

    actor: SelfPlayActor
    starts: Iterator[tuple[Game, int]]
    teacher_samples_due: float = 0.0
    """The number of samples by which the teacher is behind its share. The teacher plays while this is not negative."""

    def step(self, teacher: Teacher, share: float) -> list[PlayedGame]:
        """Play one teacher game or one step of self-play, and return the finished games.

        Args:
            teacher: The alpha-beta teacher.
            share: The fraction of all samples that the teacher should generate.
        """
        if share and self.teacher_samples_due >= 0:
            game = teacher.play(*next(self.starts))
            assert game is not None
            self.teacher_samples_due -= (1 - share) * len(game.samples)
            return [game]
        games = [game for _seed, game in self.actor.step()]
        for game in games if share else []:
            softened = game.samples["policy"].astype(np.float32) ** POLICY_SOFTENING
            game.samples["policy"] = softened / softened.sum(1, keepdims=True)
        self.teacher_samples_due += share * sum(len(game.samples) for game in games)
        return games


class Trainer:
    """Trains one network by alternating rounds of play and gradient steps, on background threads.

    Args:
        config: The hyperparameters.
        network: The network to train.
        workers: The number of threads. With a GPU, at most `THREADS_PER_GPU` of them play games.
        device: The name of the device for training and self-play.
        warn: Called with the text of each warning for the user.

    Attributes:
        games: The number of games played so far.
        learner: The network with its optimisers.
        buffer: The replay buffer.
        service: The service that runs the network for self-play.
        pending_steps: The number of gradient steps due for the samples added since the last round of training.
    """

    def __init__(
        self,
        config: TrainConfig,
        network: Trainable,
        workers: int,
        device: str,
        warn: Callable[[str], object] = logger.warning,
    ) -> None:
        self.config, self.games = config, 0
        self._workers, self._device = workers, resolve_device(device)
        self.learner = Learner(network, self._device, config.seed, config.optimiser == "muon")
        self.buffer = ReplayBuffer(config.window)
        self.service = service_on(str(self._device), warn)
        self.pending_steps = 0.0
        self._players: list[_GamePlayer] = []
        self._threads = Threads()

    def model(self) -> Model:
        """Return a model with the moving average of the weights, to be registered as the training run's next
        generation.
        """
        with torch_threads(1):
            return Model.of(self.learner.averaged(self._subsample(_NORM_SAMPLES, held_out=False)))

    @property
    def parameters(self) -> int:
        """The number of parameters in the network, not counting a custom network's auxiliary head."""
        return sum(weight.numel() for weight in _without_auxiliary_head(self.learner.tower).parameters())

    @property
    def trust(self) -> float:
        """The weight given to the network, as opposed to its alpha-beta teacher, in generating training data.

        It grows from 0 towards 1 with the number of samples added. It scales the share of self-play samples, and is the
        weight of the network's values in the value targets of the teacher's games.
        """
        layout, handover = self.learner.tower.layout, HANDOVER_SAMPLES
        if layout.uses_tactics:
            handover = HANDOVER_SAMPLES_WITH_LOOKAHEAD["class" if layout.is_exported else "tower"]
        return self.buffer.added / (self.buffer.added + handover)

    @property
    def teachers_share(self) -> float:
        """The fraction of new samples that come from alpha-beta (teacher) games. It falls from 1 as `trust` grows."""
        return 1 - MAX_SELF_PLAY_SHARE * self.trust if self.config.teacher else 0.0

    def add_samples(self, samples: Array) -> None:
        """Add `samples` (`SAMPLE` [N]) to the replay buffer, and schedule gradient steps for them.

        Set-up positions are dropped if the network cannot read them.
        """
        if not self.learner.tower.layout.reads_setup:
            samples = samples.compress(samples["state"]["turn"] > 0)
        self.buffer.add(samples)
        self.pending_steps += len(samples) * self.config.reuse / self.config.batch_size

    def play(
        self, games: int, progress: float, on_wait: Callable[[], None], should_stop: Callable[[], bool] = lambda: False
    ) -> TrainMetrics | None:
        """Play one round of games, while one thread first trains on the samples of the previous round.

        Self-play games that are unfinished when the round ends continue in the next round.

        Args:
            games: The number of finished games after which the round ends.
            progress: The fraction of the run that is done, for the learning rate schedule.
            on_wait: Called on the calling thread several times a second.
            should_stop: Returns True to end the round early. It takes effect once at least one game has finished.

        Returns:
            The metrics of the gradient steps, or None if none were due.
        """
        driver, metrics = Driver[PlayedGame](self._threads), list[TrainMetrics | None]()
        # Self-play uses the current weights, not their moving average.
        before, model = self.games, Model.of(self.learner.tower)
        network = self.service.snapshot_evaluator(model)
        players = self._players_for_a_round(games, network)
        nodes = min(MAX_TEACHER_NODES, int(TEACHER_NODES * (1 + self.buffer.added / GROWTH_SAMPLES)))
        teacher = Teacher(nodes, bootstrap=self._bootstrap(model, network))

        def is_over() -> bool:
            return driver.is_stopped() or driver.games >= games or (driver.games > 0 and should_stop())

        def free_threads() -> int:
            return self._workers if is_over() else math.ceil(0.4 * self._workers)

        def actor(player: _GamePlayer) -> Actor[PlayedGame]:
            if player is players[0]:
                metrics.append(self._learn(progress, free_threads, driver.is_stopped))
            torch.set_num_threads(1)
            while not is_over():
                yield player.step(teacher, self.teachers_share)
                self.games = before + driver.games

        finished = _drive(driver, [actor(player) for player in players], on_wait)
        self.games = before + len(finished)
        self.add_samples(joined([game.samples for game in finished]))
        return metrics[0]

    def learn(self, progress: float, on_wait: Callable[[], None]) -> TrainMetrics | None:
        """Take the pending gradient steps, using all threads.

        Args:
            progress: The fraction of the run that is done, for the learning rate schedule.
            on_wait: Called on the calling thread several times a second.

        Returns:
            The metrics of the gradient steps, or None if none were due.
        """
        driver, metrics = Driver[PlayedGame](self._threads), list[TrainMetrics | None]()

        def actor() -> Actor[PlayedGame]:
            metrics.append(self._learn(progress, lambda: self._workers, driver.is_stopped))
            yield []

        _drive(driver, [actor()], on_wait)
        return metrics[0]

    def save(self, extra: dict[str, Any]) -> bytes:
        """Serialize the training state, together with the caller's `extra` data, as the bytes of a checkpoint file."""
        buffer = {name: torch.from_numpy(column) for name, column in self.buffer.columns().items()}
        counts = {"games": self.games, "added": self.buffer.added, "owed": self.pending_steps}
        return write_checkpoint({"learner": self.learner.state(), "window": buffer, "extra": extra} | counts)

    def restore(self, data: bytes) -> dict[str, Any]:
        """Restore the training state from the bytes of a checkpoint, and return the `extra` data saved with it.

        Raises:
            ArenaError: If the checkpoint cannot be read.
        """
        try:
            saved = read_checkpoint(data, self.learner.tower)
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

    def _bootstrap(self, model: Model, network: Evaluator) -> Bootstrap | None:
        """Return the `Bootstrap` that mixes the network's values into the value targets of alpha-beta (teacher) games.

        Return None if there is no teacher, or the network is untrained. The network always runs on the CPU here,
        because every thread calls it, with only a few positions per game.
        """
        if not (self.config.teacher and self.learner.steps):
            return None
        return Bootstrap(CPU_SERVICE.snapshot_evaluator(model) if self.service.gpu else network, self.trust)

    def _players_for_a_round(self, games: int, network: Evaluator) -> list[_GamePlayer]:
        """Return one game player per thread, each set to use `network` and sized for a round of `games` games."""
        threads, full = self._workers, max(8, min(96, 10_000_000 // self.parameters))
        if self.service.gpu:
            # Half of the games wait for the GPU. Still more in flight would bias early rounds towards short games.
            threads, full, games = min(threads, THREADS_PER_GPU), _MAX_GAMES_ON_GPU, 2 * games
        if not self._players:
            config = self.config
            balanced_share = BALANCED_SHARE if config.tactics else 0.0
            for thread in range(threads):
                starts = endless_starts(self._seed(thread), balanced_share, config.play_setup)
                actor = SelfPlayActor(self_play_settings(config.sims), network, starts, full, solves=config.tactics)
                self._players.append(_GamePlayer(actor, starts))
        for player in self._players:
            player.actor.use(network)
            player.actor.width = max(4, min(full, games // threads))
        return self._players

    def _learn(
        self, progress: float, free_threads: Callable[[], int], is_stopped: Callable[[], bool]
    ) -> TrainMetrics | None:
        """Take the pending gradient steps and return their metrics, or return None if no steps are due."""
        samples, rows = self.buffer.samples, self.buffer.rows(held_out=False)
        due, self.pending_steps = self.pending_steps, 0.0
        if not due or not len(rows):
            return None
        rate, last_step = annealed(self.config.learning_rate, progress), self.learner.steps + max(MIN_STEPS, round(due))
        most_threads = 1 + self.config.batch_size * self.parameters // _WORK_PER_THREAD
        while self.learner.steps < last_step and not is_stopped():
            torch.set_num_threads(min(most_threads, free_threads()))
            self.learner.step(samples, rows, self.config.batch_size, rate)
        losses = self.learner.take_losses()
        held_out = self._subsample(_HELD_OUT_SAMPLES, held_out=True)
        is_dead = self.learner.has_dead_value(self._subsample(_DEAD_CHECK_SAMPLES, held_out=False))
        return TrainMetrics(self.learner.steps, losses, self.learner.measure(held_out), is_dead)

    def _subsample(self, most: int, held_out: bool) -> Array:
        """Return up to `most` held-out or training samples (`SAMPLE` [N]), evenly spaced so as to cover many games."""
        rows = self.buffer.rows(held_out)
        return self.buffer.samples.take(rows[:: len(rows) // most + 1])


def _without_auxiliary_head(network: Trainable) -> torch.nn.Module:
    return network.module if isinstance(network, CustomNetwork) else network


def _drive(
    driver: Driver[PlayedGame], actors: list[Actor[PlayedGame]], on_wait: Callable[[], None]
) -> list[PlayedGame]:
    """Run the actors (game generators) to their end, calling `on_wait` several times a second, and return
    their games.
    """
    finished = []
    with torch_threads(1), closing(driver.run(actors)) as batches:
        for batch in batches:
            finished += batch
            on_wait()
    return finished


def first_tower(config: TrainConfig, start: Model | None = None) -> Tower:
    """Create the built-in residual network that a training run starts with.

    Without `start`, it has random weights. Otherwise it has the weights of `start`, plus a policy head if `start` lacks
    one.
    """
    if start is None:
        layout = Layout(config.encoding, config.blocks, config.channels, reads_setup=config.play_setup)
        return new_tower(layout, config.seed)
    layout = start.layout
    if layout.encoding == "reference":
        layout = replace(layout, heads={"policy": 2} | layout.heads)  # Add a policy head if there is none.
    elif config.play_setup:
        layout = replace(layout, reads_setup=True)
    return Model(layout, start.tensors).tower()
