"""A training run: generations made, saved, registered and rated, and resumed after any stop."""

import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from arena import defaults
from arena.entrants.registering import RegisterOptions, register_model
from arena.events import Emit, GenerationFinished, LossesMeasured, Notice, ProgressReporter
from arena.execution.compiling import ensure_compiled
from arena.execution.devices import one_device
from arena.execution.types import RunOptions
from arena.results import Result
from arena.scheduler.formats import run_tournament
from arena.scheduler.spec import TournamentSpec, find_matching
from arena.text import duration, plural
from arena.training.budget import Budget, Spent
from arena.training.comparison import tournament_name
from arena.training.curves import LossWriter
from arena.training.start import ConfigChoices, resolve_config, starting_point
from players.training.dataset import read_datasets
from players.training.memory import explaining_memory
from players.training.trainer import Trainer, TrainMetrics
from records import entrants, runs, weights
from records.files import atomic_write, file_name
from records.store import Store
from records.tournaments import Plan
from referee.errors import ArenaError

YARDSTICKS = ("random", "mcts-100", "mcts-1000")
BOOTSTRAP_GAMES = 600
ROUND_GAMES = 150
_SAVE_SECONDS = 30.0


@dataclass(frozen=True)
class Generation(Result):
    """A generation that a run has registered. `weights` is its file, which `register` and `load_network` take."""

    name: str
    generation: int | None
    weights: str


@dataclass(frozen=True)
class TrainResult(Result):
    """A run as it now stands. `added` counts the generations, the last in the list, that this call made."""

    name: str
    generations: list[Generation]
    added: int
    games: int
    seconds: float


@dataclass(slots=True)
class _RunState:
    """How far a run is. Its checkpoint holds these fields by name."""

    seconds: float = 0.0
    rated: list[str] = field(default_factory=list)
    """The finished generations."""
    games_before: int = 0
    seconds_before: float = 0.0
    """As the present generation began."""
    is_trained: bool = False
    """Whether the present generation only waits to be registered and rated."""


class TrainingRun:
    """A new or resumed run. For each generation it trains, saves a checkpoint, registers the network and rates it."""

    def __init__(
        self,
        store: Store,
        name: str,
        choices: ConfigChoices,
        budget: Budget,
        options: RunOptions,
        tensorboard: Path | None,
        openings: str | None,
        emit: Emit,
    ) -> None:
        self._began = time.monotonic()
        self._store, self._name, self._budget, self._options, self._emit = store, name, budget, options, emit
        self._path = store.folder / "runs" / f"{file_name(name)}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.pt"
        self._losses = LossWriter(store, name, tensorboard)
        if self._path.exists() and runs.find(store, name) is None:
            raise ArenaError(f"{self._path} is left from a run that this database does not have; remove it first")
        self._config = resolve_config(store, name, choices, is_resumed=self._path.exists())
        play_setup = self._config.play_setup
        self._rating = TournamentSpec(
            tournament_name(name),
            play_setup=play_setup,
            openings=openings,
            openings_if_new=None if play_setup else "balanced",
        )
        find_matching(store, self._rating)  # So that other terms are refused before a generation is trained.
        start, self._first_number = starting_point(store, self._config)
        if start is not None:
            self._config = replace(self._config, blocks=start.layout.blocks, channels=start.layout.channels)
        ensure_compiled(emit)
        self._trainer = Trainer(self._config, start, options.cores, one_device(options.device, emit))
        self._state = _RunState()
        self._dataset = None
        if self._path.exists():
            self._state = _RunState(**self._trainer.restore(self._path.read_bytes()))
            so_far = f"{plural(len(self._state.rated), 'generation')} and {duration(self._state.seconds)}"
            emit(Notice(f"Going on with {name!r} after {so_far}."))
        elif self._config.data:
            datasets = read_datasets(map(Path, self._config.data))
            self._dataset = datasets.parts
            for note in datasets.notes:
                emit(Notice(note, logging.WARNING))
        self._began -= self._state.seconds
        self._saved_at = time.monotonic()
        runs.save(store, name, asdict(self._config), self._trainer.model().parameters)

    def run(self) -> TrainResult:
        before = len(self._state.rated)
        while self._state.is_trained or self._budget.run_done(self._spent) < 1 or not self._state.rated:
            if not self._state.is_trained:
                self._train_generation()
                self._state.is_trained = True
                self._save()
            name, number = self._register_and_rate(), self._number
            self._state = _RunState(self._seconds, [*self._state.rated, name], self._trainer.games, self._seconds)
            self._save()
            self._emit(GenerationFinished(self._name, name, number, self._tournament))
        generations = [self._generation(name) for name in self._state.rated]
        return TrainResult(self._name, generations, len(generations) - before, self._trainer.games, self._state.seconds)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def _spent(self) -> Spent:
        state = self._state
        return Spent(len(state.rated), self._seconds, self._trainer.games, state.seconds_before, state.games_before)

    @property
    def _number(self) -> int:
        """The present generation's."""
        return self._first_number + len(self._state.rated)

    @property
    def _tournament(self) -> str | None:
        return self._rating.name if self._budget.pairs else None

    def _train_generation(self) -> None:
        trainer, budget = self._trainer, self._budget
        max_games = BOOTSTRAP_GAMES if not self._state.rated and self._config.init is None else None
        with ProgressReporter(self._emit, f"{self._name}-{self._number}", "%") as progress:

            def report() -> None:
                done = min(99, int(100 * budget.generation_done(self._spent, max_games)))
                progress.update(done, 100, f"{plural(trainer.games, 'game')}, {plural(trainer.learner.steps, 'step')}")

            if self._dataset is not None:
                self._learn_dataset(report)
            elif max_games:
                trainer.bootstrap(lambda _played: budget.generation_done(self._spent, max_games) >= 1, report)
            else:
                self._self_play(report)
            self._record(trainer.learn(0.0 if max_games else budget.run_done(self._spent, 1.0), report))

    def _learn_dataset(self, report: Callable[[], None]) -> None:
        assert self._dataset is not None
        size = self._config.window // 10 + 1
        parts = [samples[start : start + size] for samples in self._dataset for start in range(0, len(samples), size)]
        for done, part in enumerate(parts, 1):
            self._trainer.add_samples(part)
            self._record(self._trainer.learn(0.0, report))
            if done < len(parts) and self._budget.run_done(self._spent) >= 1:
                self._emit(Notice(f"the time ran out after {done / len(parts):.0%} of the data", logging.WARNING))
                break
        self._dataset = None

    def _self_play(self, report: Callable[[], None]) -> None:
        budget = self._budget

        def is_done(_played: int = 0) -> bool:
            return budget.generation_done(self._spent) >= 1

        games = min(
            ROUND_GAMES * max(1, self._options.cores // 2), max(budget.games_due(len(self._state.rated)) // 3, 1)
        )
        while True:
            progress = budget.run_done(self._spent, min(1, budget.generation_done(self._spent)))
            self._record(self._trainer.play(games, is_done, progress, report))
            if is_done():
                return
            if time.monotonic() - self._saved_at > _SAVE_SECONDS:
                self._save()

    def _record(self, metrics: TrainMetrics | None) -> None:
        if metrics is not None:
            games = self._trainer.games
            self._losses.add(metrics, self._number, games, self._seconds)
            self._emit(
                LossesMeasured(self._name, self._number, games, metrics.step, metrics.training, metrics.held_out)
            )

    def _save(self) -> None:
        self._state.seconds = self._seconds
        atomic_write(self._path, self._trainer.save(asdict(self._state)))
        self._saved_at = time.monotonic()

    def _register_and_rate(self) -> str:
        """It plays the yardsticks, the generation before it, and one from halfway back. Returns its name."""
        options = RegisterOptions(f"{self._name}-{self._number}", self._number, defaults.TRAINED_SIMS)
        name = register_model(self._store, self._trainer.model(), self._path, options).name
        if self._tournament:
            earlier = [*filter(None, [self._config.init]), *self._state.rated]
            field = dict.fromkeys([name, *YARDSTICKS, *earlier[-1:], *earlier[(len(earlier) - 1) // 2 :][:1]])
            plan = Plan(tuple(field), self._budget.pairs, gauntlets=(name,))
            if withdrawn := run_tournament(self._store, self._rating, plan, self._options, self._emit).withdrawn:
                raise ArenaError(f"{name} could not be rated, as {withdrawn[0]} was withdrawn")
        return name

    def _generation(self, name: str) -> Generation:
        entrant = entrants.find(self._store, name)
        file = weights.find(self._store, entrant.model) if entrant and entrant.model else None
        assert entrant is not None and file is not None
        return Generation(name, entrant.generation, file.path)


def train_run(
    store: Store,
    name: str,
    choices: ConfigChoices,
    budget: Budget,
    options: RunOptions,
    emit: Emit,
    tensorboard: Path | None = None,
    openings: str | None = None,
) -> TrainResult:
    with store.exclusive(f"the training run {name!r}"), explaining_memory("batch_size", "blocks", "channels", "window"):
        return TrainingRun(store, name, choices, budget, options, tensorboard, openings, emit).run()
