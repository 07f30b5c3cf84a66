"""The AlphaZero loop, a round at a time: playing games, and learning from them."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace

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
from players.networks.backends.devices import has_fast_bf16, resolve_device
from players.networks.backends.threads import torch_threads
from players.networks.builtin.tower import Tower, Trainable
from players.networks.custom.module import CustomNetwork
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from players.networks.network import Network
from players.search.settings import self_play_settings
from referee import Game
from referee.rules.state import Array
from referee.support.errors import ArenaError, one_line

TEACHER_NODES, MAX_TEACHER_NODES = 300, 8000
GROWTH_SAMPLES = 600_000
"""The teacher searches `TEACHER_NODES` more positions a turn for each this many samples so far."""
HANDOVER_SAMPLES = 10_000_000
"""The number of samples after which the network is trusted as much as the teacher."""
HANDOVER_SAMPLES_WITH_LOOKAHEAD = {"tower": 200_000, "class": 1_500_000}
"""A network whose inputs score the turn is a fair player much sooner. Somebody's own class still has to learn to read
those scores, and its self-play, which runs in plain torch, costs several times as much as the arena's own tower's."""
MAX_SELF_PLAY_SHARE = 0.75
"""Self-play teaches the better value, but the teacher's policy stays the better one."""
POLICY_SOFTENING = 0.5
"""Beside the teacher, the policies of self-play are raised to this power. A network that learns them as they are grows
so sure of itself that its search overlooks good actions."""
MIN_STEPS = 8
_HELD_OUT_SAMPLES, _NORM_SAMPLES, _SAMPLES_FOR_A_DEAD_HEAD = 1000, 2000, 100
_WORK_FOR_A_THREAD = 2_000_000
"""The samples times parameters in a step that justify one more thread. With less, threads mostly wait."""


@dataclass(frozen=True, slots=True)
class TrainMetrics:
    """The mean loss of each head over a round of steps, on the samples learnt from and on held-out ones."""

    step: int
    training: Losses
    held_out: Losses
    has_dead_value: bool


@dataclass(slots=True)
class _GamePlayer:
    """One thread's games, shared out between the teacher and self-play."""

    actor: SelfPlayActor
    starts: Iterator[tuple[Game, int]]
    teacher_samples_due: float = 0.0
    """How far the teacher is behind its share. While this is not negative, the teacher plays."""

    def step(self, teacher: Teacher, share: float) -> list[PlayedGame]:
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
    """Alternates playing and learning for one network. Threads do the work, while `on_wait` is called now and then."""

    def __init__(self, config: TrainConfig, network: Trainable, workers: int, device: str) -> None:
        self.config, self.games = config, 0
        self._workers, self._device = workers, resolve_device(device)
        self.learner = Learner(network, self._device, config.seed, config.optimiser == "muon")
        self.buffer = ReplayBuffer(config.window)
        self.pending_steps = 0.0
        self._players: list[_GamePlayer] = []
        self._threads = Threads()

    def model(self) -> Model:
        """The network as a generation gets it, with averaged weights."""
        with torch_threads(1):
            return Model.of(self.learner.averaged(self._some_samples(_NORM_SAMPLES, held_out=False)))

    @property
    def parameters(self) -> int:
        return sum(weight.numel() for weight in _as_it_plays(self.learner.tower).parameters())

    @property
    def trust(self) -> float:
        """How far the network's own judgement has taken over from the teacher's. It grows from 0 towards 1."""
        layout, handover = self.learner.tower.layout, HANDOVER_SAMPLES
        if layout.uses_tactics:
            handover = HANDOVER_SAMPLES_WITH_LOOKAHEAD["class" if layout.is_program else "tower"]
        return self.buffer.added / (self.buffer.added + handover)

    @property
    def teachers_share(self) -> float:
        """The fraction of new samples that the teacher generates. It falls from 1 as the network catches up."""
        return 1 - MAX_SELF_PLAY_SHARE * self.trust if self.config.teacher else 0.0

    def add_samples(self, samples: Array) -> None:
        if not self.learner.tower.layout.reads_setup:
            samples = samples.compress(samples["state"]["turn"] > 0)
        self.buffer.add(samples)
        self.pending_steps += len(samples) * self.config.reuse / self.config.batch_size

    def play(
        self, games: int, progress: float, on_wait: Callable[[], None], should_stop: Callable[[], bool] = lambda: False
    ) -> TrainMetrics | None:
        """Play a round of `games`, while one thread first learns from the round before.

        `should_stop` ends it sooner, after at least one game. Unfinished self-play goes on in the next round.
        """
        driver, metrics = Driver[PlayedGame](self._threads), list[TrainMetrics | None]()
        before, network = self.games, self._network()
        players = self._players_for_a_round(games, network)
        nodes = min(MAX_TEACHER_NODES, int(TEACHER_NODES * (1 + self.buffer.added / GROWTH_SAMPLES)))
        teacher = Teacher(nodes, bootstrap=self._bootstrap(network))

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
        """Take the gradient steps that the newest samples call for, on all threads."""
        driver, metrics = Driver[PlayedGame](self._threads), list[TrainMetrics | None]()

        def actor() -> Actor[PlayedGame]:
            metrics.append(self._learn(progress, lambda: self._workers, driver.is_stopped))
            yield []

        _drive(driver, [actor()], on_wait)
        return metrics[0]

    def save(self, extra: dict[str, Any]) -> bytes:
        """A checkpoint, which also keeps the caller's `extra`."""
        buffer = {name: torch.from_numpy(column) for name, column in self.buffer.columns().items()}
        counts = {"games": self.games, "added": self.buffer.added, "owed": self.pending_steps}
        return write_checkpoint({"learner": self.learner.state(), "window": buffer, "extra": extra} | counts)

    def restore(self, data: bytes) -> dict[str, Any]:
        """Go on from a checkpoint. Returns the `extra` that was saved."""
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

    def _network(self) -> Network:
        model = Model.of(self.learner.tower)
        gains_from_bf16 = self._device.type == "cuda" and has_fast_bf16(self._device)
        precision = "bf16" if gains_from_bf16 and not model.layout.is_program else "fp32"
        return Network(model, precision, self._device)

    def _bootstrap(self, network: Network) -> Bootstrap | None:
        """The teacher asks about a few positions a game, from every thread, so it always asks on the CPU."""
        if not (self.config.teacher and self.learner.steps):
            return None
        return Bootstrap(network if network.device.type == "cpu" else Network(Model.of(self.learner.tower)), self.trust)

    def _players_for_a_round(self, games: int, network: Network) -> list[_GamePlayer]:
        full = 1024 if self._device.type == "cuda" else max(8, min(96, 10_000_000 // self.parameters))
        if not self._players:
            config = self.config
            balanced_share = BALANCED_SHARE if config.tactics else 0.0
            for thread in range(self._workers):
                starts = endless_starts(self._seed(thread), balanced_share, config.play_setup)
                actor = SelfPlayActor(self_play_settings(config.sims), network, starts, full, solves=config.tactics)
                self._players.append(_GamePlayer(actor, starts))
        for player in self._players:
            player.actor.use(network)
            player.actor.width = max(4, min(full, games // self._workers))
        return self._players

    def _learn(
        self, progress: float, free_threads: Callable[[], int], is_stopped: Callable[[], bool]
    ) -> TrainMetrics | None:
        samples, rows = self.buffer.samples, self.buffer.rows(held_out=False)
        due, self.pending_steps = self.pending_steps, 0.0
        if not due or not len(rows):
            return None
        rate, last_step = annealed(self.config.learning_rate, progress), self.learner.steps + max(MIN_STEPS, round(due))
        most_threads = 1 + self.config.batch_size * self.parameters // _WORK_FOR_A_THREAD
        while self.learner.steps < last_step and not is_stopped():
            torch.set_num_threads(min(most_threads, free_threads()))
            self.learner.step(samples, rows, self.config.batch_size, rate)
        losses = self.learner.take_losses()
        held_out = self._some_samples(_HELD_OUT_SAMPLES, held_out=True)
        is_dead = self.learner.has_dead_value(self._some_samples(_SAMPLES_FOR_A_DEAD_HEAD, held_out=False))
        return TrainMetrics(self.learner.steps, losses, self.learner.measure(held_out), is_dead)

    def _some_samples(self, most: int, held_out: bool) -> Array:
        """Up to `most` samples, spread over the buffer and so over many games."""
        rows = self.buffer.rows(held_out)
        return self.buffer.samples.take(rows[:: len(rows) // most + 1])


def _as_it_plays(network: Trainable) -> torch.nn.Module:
    return network.module if isinstance(network, CustomNetwork) else network


def _drive(
    driver: Driver[PlayedGame], actors: list[Actor[PlayedGame]], on_wait: Callable[[], None]
) -> list[PlayedGame]:
    """Run the actors to their end, and return their games."""
    finished = []
    with torch_threads(1), closing(driver.run(actors)) as batches:
        for batch in batches:
            finished += batch
            on_wait()
    return finished


def first_tower(config: TrainConfig, start: Model | None = None) -> Tower:
    """A new tower, or the one of `start` with any head that it lacks."""
    if start is None:
        layout = Layout(config.encoding, config.blocks, config.channels, reads_setup=config.play_setup)
        return new_tower(layout, config.seed)
    layout = start.layout
    if layout.encoding == "reference":
        layout = replace(layout, heads={"policy": 2} | layout.heads)  # A value-only network gains a policy.
    elif config.play_setup:
        layout = replace(layout, reads_setup=True)
    return Model(layout, start.tensors).tower()
