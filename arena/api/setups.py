"""`Arena.setups`: the methods of the `arena setups` commands."""

from __future__ import annotations

from pathlib import Path

from arena import defaults, setups
from arena.api.calls import Calls
from arena.arguments import Names, StrPath, as_names, as_paths, checked, text, whole, with_suffix
from arena.errors import UsageError
from arena.events import Emit
from arena.execution.types import RunOptions
from referee.runtime.wording import option


class SetupTools:
    """Making set-ups, and finding out which are fair. docs/setups.md explains them."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    @checked()
    def generate(
        self,
        *,
        out: StrPath,
        count: int = 100,
        seed: int | None = None,
        balanced: bool = False,
        tolerance: float = 2.0,
        playouts: int = 10_000,
        model: StrPath | None = None,
        workers: int | None = None,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> setups.GeneratedSetups:
        """Write random set-ups to the folder `out`. `balanced` keeps those within `tolerance` points of 50%."""
        if model and not balanced:
            raise UsageError(f"{option('model')} goes with {option('balanced', True)}")
        seed = defaults.seed_or_drawn(seed)
        if balanced:
            predictor = Path(model) if model else None
            chosen = setups.balanced_setups(seed, count, tolerance / 100, playouts, predictor, workers)
        else:
            chosen = setups.drawn_setups(seed, count)
        with self._calls.events(on_event, progress) as emit:
            return setups.write_setups(chosen, seed, count, Path(out), emit)

    @checked(games=whole(10))
    def openings(
        self,
        *,
        player: Names,
        out: StrPath = "openings.sgf",
        force: bool = False,
        count: int = 200,
        games: int = 600,
        tolerance: float = 5.0,
        seed: int | None = None,
        workers: int | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> setups.OpeningBook:
        """Write a book of openings from which each `player`, playing both sides, wins about as often with either."""
        if not player:
            raise UsageError(f"name at least one {option('player')}")
        seed = defaults.seed_or_drawn(seed)
        spec, path = setups.BookSpec(as_names(player), count, seed, games, tolerance / 100), with_suffix(out, ".sgf")
        self._calls.check_outputs(force, path)
        with self._calls.job_with_any_store(on_event, progress) as (store, emit):
            return setups.make_book(store, spec, path, RunOptions(workers, device), emit)

    @checked(player=text)
    def evaluate(
        self,
        *paths: StrPath,
        playouts: int | None = None,
        games: int | None = None,
        player: str | None = None,
        seed: int = 0,
        out: StrPath | None = None,
        force: bool = False,
        workers: int | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> list[setups.SetupEvaluation]:
        """Measure Doctor's win rate on each set-up. `playouts` and `games` are two names for the same number."""
        self._calls.check_outputs(force, out)
        options, dataset = RunOptions(workers, device), Path(out) if out else None
        with self._calls.job_with_any_store(on_event, progress) as (store, emit):
            return setups.evaluate_setups(
                store, as_paths(paths), player, playouts or games, seed, dataset, options, emit
            )

    @checked()
    def train(
        self,
        *datasets: StrPath,
        minutes: float = 10.0,
        out: StrPath = defaults.PREDICTOR,
        force: bool = False,
        blocks: int | None = None,
        channels: int | None = None,
        seed: int = 0,
        workers: int | None = None,
        device: str = "auto",
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> setups.PredictorQuality:
        """Train a network to predict that rate. With no datasets, it labels set-ups by random playouts itself."""
        self._calls.check_outputs(force, out)
        options = RunOptions(workers, device)
        with self._calls.events(on_event, progress) as emit:
            return setups.train_predictor(
                as_paths(datasets), Path(out), 60 * minutes, blocks, channels, seed, options, emit
            )

    @checked()
    def predict(self, *paths: StrPath, model: StrPath = defaults.PREDICTOR) -> list[setups.SetupPrediction]:
        """Predict Doctor's win rate on each set-up, with a network from `train`."""
        with self._calls.events() as emit:
            return setups.predict_setups(as_paths(paths), Path(model), emit)
