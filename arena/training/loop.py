"""The outer loop of a training run: it trains, saves, registers and rates each generation, and can be resumed."""

import logging
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import torch

from arena.base.context import Context
from arena.base.events import Notice, ProgressReporter
from arena.base.option_types import optional_path
from arena.base.results import Result
from arena.base.text import duration, plural
from arena.entrants import roster
from arena.entrants.options import register_options
from arena.entrants.registration.names import names_known_only_from_records
from arena.entrants.registration.networks import register_model
from arena.execution.compiling import ensure_compiled
from arena.execution.devices import one_device
from arena.execution.exclusive_mode import is_exclusive
from arena.scheduler.options import Openings
from arena.training.budget import Budget, Spent
from arena.training.curves import LossWriter
from arena.training.events import GenerationFinished, LossesMeasured
from arena.training.options import DEFAULT_MINUTES, TrainOptions
from arena.training.rating import Leaders, RunRater
from arena.training.start import ConfigChoices, first_network, resolve_config
from players.learning.data.dataset import read_datasets
from players.learning.memory import explaining_memory
from players.learning.trainer import Trainer, TrainMetrics
from records.db import entrants, runs, weights
from records.db.entrants import Entrant, free_name
from records.files.database_files import read_input
from records.files.writing import atomic_write
from referee.support.errors import ArenaError
from referee.support.suggestions import option

FIRST_GENERATION_GAMES = 300
"""The maximum number of games for the first generation of a run that starts from scratch."""
ROUND_GAMES = 150
"""The maximum number of games in a training round, for every two cores. The network is updated once per round."""
_SAVE_SECONDS, _SAVE_SHARE = 30.0, 0.01
"""The minimum time between periodic checkpoints, and the maximum fraction of the run's time spent saving them."""


@dataclass(frozen=True)
class TrainedGeneration(Result):
    """A generation that a training run has registered.

    Attributes:
        name: The generation's entrant name.
        generation: The generation's number.
        weights: The path of its weights file, which can be passed to `register` or `load_network`.
    """

    name: str
    generation: int | None
    weights: str


@dataclass(frozen=True)
class TrainResult(Result):
    """The state of a training run after a call of `Arena.train`.

    Attributes:
        name: The run's name.
        generations: All the run's generations, oldest first.
        added: The number of generations that this call added. They are the last items of `generations`.
        games: The total number of training games, over all calls.
        seconds: The run's total elapsed time, over all calls.
        tournament: The name of the tournament that rates the generations, or None if rating is off.
        leaders: The strongest generations, according to that tournament.
    """

    name: str
    generations: list[TrainedGeneration]
    added: int
    games: int
    seconds: float
    tournament: str | None
    leaders: Leaders


@dataclass(slots=True)
class _RunState:
    """The progress of a training run. The run's checkpoint stores these fields by name."""

    seconds: float = 0.0
    rated: list[str] = field(default_factory=list)
    """The names of the finished generations, as they were when each was registered."""
    games_before: int = 0
    seconds_before: float = 0.0
    """The run's elapsed time when the current generation began. `games_before` is its game count at that moment."""
    is_trained: bool = False
    """Whether the current generation has been trained, and only remains to be registered and rated."""
    rating_seconds: float = 0.0
    seconds_per_rating_game: float | None = None
    """The slowest pace of rating so far. It never falls, so the run's end never moves back after it was reached."""
    first_number: int = 0
    """The number of the run's first generation."""
    is_closed: bool = False
    """Whether the final, more precise rating of all generations has been done since the last one was added."""


class TrainingRun:
    """A new or resumed training run. For each generation it trains the network, saves a checkpoint, and rates the
    result.

    Args:
        context: The call's database, event handler and execution options.
        name: The run's name. If a checkpoint exists under this name, the run is resumed.
        choices: The hyperparameters that the caller gave.
        budget: The run's limits.
        tensorboard: A folder for TensorBoard logs, or None.
        openings: The starting positions of the rating games, or None for the default.
    """

    def __init__(
        self,
        context: Context,
        name: str,
        choices: ConfigChoices,
        budget: Budget,
        tensorboard: Path | None,
        openings: Openings | None,
    ) -> None:
        self._began, store, emit = time.monotonic(), context.store, context.emit
        self._store, self._name, self._budget, self._cores, self._emit = store, name, budget, context.cores, emit
        self._path = runs.checkpoint_path(store, name)
        self._losses = LossWriter(store, name, tensorboard)
        if self._path.exists() and runs.find(store, name) is None:
            raise ArenaError(
                f"{self._path} is the checkpoint of a run that is not in this database; delete that file first"
            )
        if name in entrants.run_names(store) and runs.find(store, name) is None:
            raise ArenaError(f"{name!r} already names a run of registered checkpoints; give another {option('name')}")
        self._config = resolve_config(store, name, choices, is_resumed=self._path.exists())
        device = one_device(context.settings["device"], emit)
        if device != "cpu" and is_exclusive(device):
            emit(Notice("A GPU here serves one process at a time, so the generations are rated on the CPU."))
            context = context.with_settings(device="cpu")
        self._rater = RunRater(context, name, self._config.init, budget, openings, self._config.play_setup)
        ensure_compiled(emit, with_tactics=self._config.uses_tactics)
        network = first_network(store, name, self._config, choices, is_resumed=self._path.exists())
        layout = network.layout
        self._config = replace(self._config, blocks=layout.blocks, channels=layout.channels, encoding=layout.encoding)
        self._trainer = Trainer(
            self._config, network, context.cores, device, lambda text: emit(Notice(text, logging.WARNING))
        )
        self._state = _RunState()
        self._dataset, self._has_dead_value = None, False
        if self._path.exists():
            self._state = _RunState(**self._trainer.restore(read_input(self._path)))
            so_far = f"{plural(len(self._state.rated), 'generation')} and {duration(self._state.seconds)}"
            emit(Notice(f"Resuming the run {name!r} after {so_far}."))
        elif self._config.data:
            datasets = read_datasets(map(Path, self._config.data))
            self._dataset = datasets.parts
            for note in datasets.notes:
                emit(Notice(note, logging.WARNING))
        if not self._state.rated and self._config.init and roster.is_known(store, self._config.init):
            self._state.first_number = (roster.look_up(store, self._config.init).entrant.generation or 0) + 1
        self._began -= self._state.seconds
        self._next_save = time.monotonic() + _SAVE_SECONDS
        runs.save(store, name, asdict(self._config), self._trainer.parameters)

    def run(self) -> TrainResult:
        """Train and rate generations until the budget is spent, then rate them all more precisely if that is due."""
        before = len(self._state.rated)
        while self._state.is_trained or self._budget.run_done(self._spent) < 1 or not self._state.rated:
            if not self._state.is_trained:
                self._train_generation()
                self._state.is_trained = True
                self._save()
            trained_at = self._seconds
            name, number = self._register_and_rate(), self._number
            self._state = _RunState(
                rated=[*self._state.rated, name],
                games_before=self._trainer.games,
                seconds_before=self._seconds,
                rating_seconds=self._seconds - trained_at,
                seconds_per_rating_game=max(self._rater.seconds_per_game, self._state.seconds_per_rating_game or 0)
                or None,
                first_number=self._state.first_number,
            )
            self._save()
            self._emit(GenerationFinished(self._name, name, number, self._rater.tournament))
        if self._budget.pairs is None and not self._state.is_closed:
            self._rater.rate_all(self._budget.closing_seconds(self._spent))
            self._state.is_closed = True
            self._save()
        runs.set_finished(self._store, self._name)
        generations = [self._generation(entrant) for entrant in runs.generations(self._store, self._name)]
        added = len(self._state.rated) - before
        return TrainResult(
            self._name,
            generations,
            added,
            self._trainer.games,
            self._state.seconds,
            self._rater.tournament,
            self._rater.leaders(),
        )

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def _spent(self) -> Spent:
        state = self._state
        return Spent(
            len(state.rated),
            self._seconds,
            self._trainer.games,
            state.seconds_before,
            state.games_before,
            state.rating_seconds,
            state.seconds_per_rating_game,
        )

    @property
    def _number(self) -> int:
        """The number of the generation being trained."""
        return self._state.first_number + len(self._state.rated)

    def _train_generation(self) -> None:
        trainer, budget = self._trainer, self._budget
        max_games = FIRST_GENERATION_GAMES if not self._state.rated and self._config.init is None else None
        with ProgressReporter(self._emit, f"{self._name}-{self._number}", "%") as progress:

            def report() -> None:
                done = min(99, int(100 * budget.generation_done(self._spent, max_games)))
                progress.update(done, 100, f"{plural(trainer.games, 'game')}, {plural(trainer.learner.steps, 'step')}")

            if self._dataset is not None:
                self._learn_dataset(report)
            else:
                self._play_and_learn(max_games, report)

    def _learn_dataset(self, report: Callable[[], None]) -> None:
        """Train on the loaded datasets, until all their samples are used or the run's budget is spent.

        The samples are added to the replay buffer in chunks of a tenth of its capacity, with a round of gradient steps
        after each chunk.
        """
        assert self._dataset is not None
        size = self._config.window // 10 + 1
        parts = [samples[start : start + size] for samples in self._dataset for start in range(0, len(samples), size)]
        for done, part in enumerate(parts, 1):
            self._trainer.add_samples(part)
            self._record(self._trainer.learn(0.0, report))
            if done < len(parts) and self._budget.run_done(self._spent) >= 1:
                self._emit(
                    Notice(f"time ran out after training on {done / len(parts):.0%} of the data", logging.WARNING)
                )
                break
        self._dataset = None

    def _play_and_learn(self, max_games: int | None, report: Callable[[], None]) -> None:
        """Alternate rounds of games and gradient steps until the generation is done, saving periodic checkpoints."""
        most = ROUND_GAMES * max(1, self._cores // 2)
        games = min(most, max(self._budget.games_due(len(self._state.rated)) // 3, 1))

        def done() -> float:
            return self._budget.generation_done(self._spent, max_games)

        def progress() -> float:
            return self._budget.run_done(self._spent, min(1, done()))

        while True:
            self._record(self._trainer.play(games, progress(), report, should_stop=lambda: done() >= 1))
            if done() >= 1:
                self._record(self._trainer.learn(progress(), report))
                return
            if time.monotonic() > self._next_save:
                self._save()

    def _record(self, metrics: TrainMetrics | None) -> None:
        """Store and emit a round's losses, and warn when the value head's output first becomes constant."""
        if metrics is not None:
            games = self._trainer.games
            self._losses.add(metrics, self._number, games, self._seconds)
            self._emit(
                LossesMeasured(self._name, self._number, games, metrics.step, metrics.training, metrics.held_out)
            )
            if metrics.has_dead_value and not self._has_dead_value:
                self._emit(_dead_value_warning(metrics.step))
            self._has_dead_value = metrics.has_dead_value

    def _save(self) -> None:
        self._state.seconds = self._seconds
        atomic_write(self._path, self._trainer.save(asdict(self._state)))
        self._next_save = time.monotonic() + max(_SAVE_SECONDS, (self._seconds - self._state.seconds) / _SAVE_SHARE)

    def _register_and_rate(self) -> str:
        """Register the current generation, rate it, and return its name."""
        options = register_options(name=self._free_name(), generation=self._number, sims=self._budget.rated_sims)
        name = register_model(self._store, self._trainer.model(), self._path, options).name
        earlier = [each for each in self._rater.line_of_descent() if each != name]
        runs.add_generation(self._store, self._name, name, parent=earlier[-1] if earlier else None)
        self._rater.rate_newest(name)
        return name

    def _free_name(self) -> str:
        """Return an unused name for the current generation: `RUN-N`, or `RUN-N (2)` and so on if that name is taken.

        The name can be taken after another database has been merged in, for example.
        """
        taken = {*entrants.names_by_id(self._store).values(), *names_known_only_from_records(self._store)}
        return free_name(f"{self._name}-{self._number}", taken)

    def _generation(self, entrant: Entrant) -> TrainedGeneration:
        file = weights.find(self._store, entrant.model or "")
        return TrainedGeneration(entrant.name, entrant.generation, file.path if file else "")


def _dead_value_warning(step: int) -> Notice:
    return Notice(
        f"the value head is dead: after {step:,} steps it gives nearly every position the same value, which "
        f"happens when a narrow layer's ReLUs stop activating. Start again with a wider head, a LeakyReLU or a lower "
        f"{option('learning_rate')}",
        logging.WARNING,
    )


def train(context: Context, options: TrainOptions) -> TrainResult:
    """Start or resume a training run with the options of `Arena.train`."""
    minutes = options["minutes"] or (None if options["generations"] else DEFAULT_MINUTES)
    budget = Budget(minutes, options["generations"], options["games"], options["pairs"], options["error"])
    tensorboard = optional_path(options["tensorboard"])
    return train_run(context, options["name"], ConfigChoices.of(options), budget, tensorboard, options["openings"])


def train_run(
    context: Context,
    name: str,
    choices: ConfigChoices,
    budget: Budget,
    tensorboard: Path | None = None,
    openings: Openings | None = None,
) -> TrainResult:
    """Start or resume the training run `name`, holding its lock throughout. `TrainingRun` describes the arguments."""
    with (
        context.store.exclusive(runs.lock_name(name)),
        explaining_memory("batch_size", "blocks", "channels", "window"),
        torch.random.fork_rng([]),  # Dropout in a custom network would otherwise advance the caller's global RNG.
    ):
        return TrainingRun(context, name, choices, budget, tensorboard, openings).run()
