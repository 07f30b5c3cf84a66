"""A training run: generations made, saved, registered and rated, and resumed after any stop."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from arena import defaults
from arena.cli.elo_output import show_ratings
from arena.cli.output import duration, plural, say, show, warn
from arena.cli.progress import ProgressBar
from arena.entrants.registering import RegisterOptions, register_model
from arena.execution.compiling import ensure_compiled
from arena.execution.types import RunOptions
from arena.ratings.standings import Scope, standings
from arena.scheduler.fixtures import TournamentSpec
from arena.scheduler.formats import play_pairs
from arena.scheduler.session import open_session
from arena.training.comparison import tournament_name
from arena.training.curves import Curves
from arena.training.start import settle_recipe, starting_point
from players.training.dataset import read_dataset
from players.training.trainer import Trainer, TrainMetrics
from records import runs
from records.files import atomic_write, file_name, files_under
from records.store import Store
from referee.errors import ArenaError

YARDSTICKS = ("random", "mcts-100", "mcts-1000")
GAMES = 1000
"""In a generation, when neither their number nor a time is given."""
GENERATIONS_IN_TIME = 12
SHORTEST_GENERATION = 120.0
"""Seconds. Rating one takes about twenty."""
TEACHER_GAMES = 600
ROUND_GAMES = 150
_SAVE_EVERY = 30.0


@dataclass(frozen=True, slots=True)
class Budget:
    """Totals for the run, over every command that has worked on it."""

    minutes: float | None = None
    generations: int | None = None
    games: float | None = None
    pairs: int = 10
    growth: float = 1.0
    """Each generation has this many times the games of the one before."""


@dataclass(slots=True)
class _Progress:
    seconds: float = 0.0
    rated: list[str] = field(default_factory=list)
    """The finished generations."""
    games_before: int = 0
    seconds_before: float = 0.0
    """As the present generation began."""
    is_trained: bool = False
    """Whether the present generation only waits to be registered and rated."""


class TrainingRun:
    def __init__(
        self,
        store: Store,
        name: str,
        choices: dict[str, Any],
        budget: Budget,
        options: RunOptions,
        tensorboard: Path | None,
    ) -> None:
        """`choices` are the fields of `TrainConfig` that the user gave. The others stay as the run had them."""
        self._began = time.monotonic()
        self._store, self._name, self._budget, self._options = store, name, budget, options
        self._path = store.folder / "runs" / f"{file_name(name)}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.pt"
        self._curves = Curves(store, name, tensorboard)
        if self._path.exists() and runs.find(store, name) is None:
            raise ArenaError(f"{self._path} is left from a run that this database does not have; remove it first")
        self._config = settle_recipe(store, name, choices, is_resumed=self._path.exists())
        start, self._first_number = starting_point(store, self._config)
        if start is not None:
            self._config = replace(self._config, blocks=start.layout.blocks, channels=start.layout.channels)
        ensure_compiled(say)
        self._trainer = Trainer(self._config, start, options.workers, options.device)
        self._progress = _Progress()
        self._dataset = None
        if self._path.exists():
            self._progress = _Progress(**self._trainer.restore(self._path.read_bytes()))
            so_far = f"{plural(len(self._progress.rated), 'generation')} and {duration(self._progress.seconds)}"
            say(f"Going on with {name!r} after {so_far}.")
        elif self._config.data:
            self._dataset = [read_dataset(file) for file, _ in files_under(map(Path, self._config.data))]
            if not self._dataset:
                raise ArenaError(f"there is no dataset in {', '.join(self._config.data)}")
        self._began -= self._progress.seconds
        self._saved_at = time.monotonic()
        runs.save(store, name, asdict(self._config), self._trainer.model().parameters)

    def run(self, on_generation: Callable[[str], None]) -> int:
        """Returns the number of generations made."""
        before = len(self._progress.rated)
        while self._progress.is_trained or self._share_done() < 1 or not self._progress.rated:
            if not self._progress.is_trained:
                self._train_generation()
                self._progress.is_trained = True
                self._save()
            name = self._publish()
            self._progress = _Progress(self._seconds, [*self._progress.rated, name], self._trainer.games, self._seconds)
            self._save()
            on_generation(name)
        return len(self._progress.rated) - before

    # Time

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _share_done(self, within_generation: float = 0.0) -> float:
        budget = self._budget
        by_time = self._seconds / (60 * budget.minutes) if budget.minutes else 0.0
        by_count = (len(self._progress.rated) + within_generation) / budget.generations if budget.generations else 0.0
        return max(by_time, by_count)

    def _generation_done(self, most_games: int | None = None) -> float:
        """From 0 to 1. Given only minutes, a run is cut into equal times."""
        budget, progress = self._budget, self._progress
        by_time = budget.minutes and not budget.generations and not budget.games
        games = min(filter(None, (None if by_time else self._games_due, most_games)), default=None)
        shares = [(self._trainer.games - progress.games_before) / games if games else 0.0]
        if budget.minutes:
            total = 60 * budget.minutes
            span = max(total / GENERATIONS_IN_TIME, min(SHORTEST_GENERATION, total / 3)) if by_time else total
            # The last generation takes what is left, rather than leave a stub of one after it.
            left = total - progress.seconds_before
            shares.append((self._seconds - progress.seconds_before) / max(left if left < 1.5 * span else span, 1e-9))
        return max(shares)

    # One generation

    @property
    def _number(self) -> int:
        return self._first_number + len(self._progress.rated)

    @property
    def _games_due(self) -> int:
        return math.ceil((self._budget.games or GAMES) * self._budget.growth ** len(self._progress.rated))

    def _train_generation(self) -> None:
        trainer, is_first = self._trainer, not self._progress.rated
        with ProgressBar(f"{self._name}-{self._number}", "%") as meter:
            most_games = TEACHER_GAMES if is_first and self._config.init is None else None

            def tick() -> None:
                done = min(99, int(100 * self._generation_done(most_games)))
                meter.update(done, 100, f"{plural(trainer.games, 'game')}, {plural(trainer.learner.steps, 'step')}")

            if self._dataset is not None:
                self._learn_dataset(tick)
            elif most_games:
                trainer.bootstrap(lambda _played: self._generation_done(most_games) >= 1, tick)
            else:
                self._self_play(tick)
            self._record(trainer.learn(0.0 if most_games else self._share_done(1.0), tick))

    def _learn_dataset(self, tick: Callable[[], None]) -> None:
        assert self._dataset is not None
        size = self._config.window // 10 + 1
        parts = [samples[start : start + size] for samples in self._dataset for start in range(0, len(samples), size)]
        for done, part in enumerate(parts, 1):
            self._trainer.take(part)
            self._record(self._trainer.learn(0.0, tick))
            if done < len(parts) and self._share_done() >= 1:
                warn(f"the time ran out after {done / len(parts):.0%} of --data")
                break
        self._dataset = None

    def _self_play(self, tick: Callable[[], None]) -> None:
        games = min(ROUND_GAMES * max(1, self._options.workers // 2), max(self._games_due // 3, 1))
        while True:
            share = self._share_done(min(1, self._generation_done()))
            self._record(self._trainer.play(games, lambda _played: self._generation_done() >= 1, share, tick))
            if self._generation_done() >= 1:
                return
            if time.monotonic() - self._saved_at > _SAVE_EVERY:
                self._save()

    def _record(self, metrics: TrainMetrics | None) -> None:
        if metrics is not None:
            self._curves.add(metrics, self._number, self._trainer.games, self._seconds)

    def _save(self) -> None:
        self._progress.seconds = self._seconds
        atomic_write(self._path, self._trainer.save(asdict(self._progress)))
        self._saved_at = time.monotonic()

    def _publish(self) -> str:
        wishes = RegisterOptions(f"{self._name}-{self._number}", self._number, defaults.TRAINED_SIMS)
        name = register_model(self._store, self._trainer.model(), self._path, wishes).entrant.name
        earlier = [*filter(None, [self._config.init]), *self._progress.rated]
        rivals = [*YARDSTICKS, *earlier[-1:], *earlier[(len(earlier) - 1) // 2 :][:1]]
        rivals = [rival for rival in dict.fromkeys(rivals) if rival != name]
        if self._budget.pairs:
            request = TournamentSpec(tournament_name(self._name), play_setup=self._config.play_setup)
            with open_session(self._store, request, [name, *rivals], self._options) as session:
                play_pairs(session, [(name, rival) for rival in rivals], self._budget.pairs)
            if session.withdrawn:
                raise ArenaError(f"{name} could not be rated, as {session.withdrawn[0]} was withdrawn")
        return name


def train_run(
    store: Store,
    name: str,
    choices: dict[str, Any],
    budget: Budget,
    options: RunOptions,
    tensorboard: Path | None = None,
) -> int:
    """Train, printing the table as it grows. Returns the number of generations made."""

    def on_generation(newest: str) -> None:
        show(f"Registered {newest}.")
        if budget.pairs:
            show()
            show_ratings(standings(store, Scope((tournament_name(name),))))
            show()

    with store.exclusive(f"the training run {name!r}"):
        return TrainingRun(store, name, choices, budget, options, tensorboard).run(on_generation)
