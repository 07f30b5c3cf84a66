"""Summaries of training runs, for comparing them with `arena runs`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from arena.base.errors import UsageError
from arena.base.results import Result
from arena.entrants.choosing import runs_named
from arena.ratings.fit.estimates import Rating
from arena.ratings.tables.standings import NoGames, Scope, rate
from arena.ratings.tables.table import Row
from records.db import runs
from records.db.database import Store
from referee.support.suggestions import command


@dataclass(frozen=True)
class HeadLoss(Result):
    """The latest loss of one network head, on training samples and on held-out samples (None if there were none)."""

    training: float
    held_out: float | None


@dataclass(frozen=True, kw_only=True)
class RunSummary(Result):
    """A training run's hyperparameters, its progress, and the rating of its newest rated generation.

    Attributes:
        name: The run's name.
        settings: The run's hyperparameters, by name.
        parameters: The number of parameters in the network.
        generations: The number of generations for which losses were recorded.
        games: The number of training games, when the latest loss was recorded.
        steps: The number of gradient steps, when the latest loss was recorded.
        seconds: The run's elapsed time, when the latest loss was recorded.
        losses: The latest training and held-out loss of each head, keyed by the head's name.
        newest: The name of the newest rated generation, or None if none is rated.
        elo: That generation's Elo rating, or None.
        low: The lower end of the rating's 95% confidence interval, or None.
        high: The upper end of that interval, or None.
        rating: The same rating as a `Rating` object, or None. It is left out of JSON and data frames.
    """

    name: str
    settings: dict[str, Any]
    parameters: int
    generations: int
    games: int
    steps: int
    seconds: float
    losses: dict[str, HeadLoss]
    newest: str | None
    elo: float | None
    low: float | None
    high: float | None
    rating: ClassVar[Rating | None]


def summarise_runs(store: Store, names: Sequence[str]) -> list[RunSummary]:
    """Summarise training runs, with ratings computed as `arena elo` computes them.

    If any of the runs was trained with `play_setup`, games in which the players made the set-up count too.

    Args:
        store: The database.
        names: Run names or glob patterns. If empty, all runs are summarised.

    Raises:
        UsageError: If a name matches no training run.
    """
    known = {run.name: run for run in runs.every_run(store)}
    names = [run for name in names for run in runs_named(name, known) or [name]]
    if missing := [name for name in names if name not in known]:
        raise UsageError(f"no training run is named {missing[0]!r}; {command('runs')} shows them all")
    generations = {name: [entrant.name for entrant in runs.generations(store, name)] for name in names or known}
    scope, rows = Scope.for_play(any(known[name].settings.get("play_setup") for name in generations)), {}
    with suppress(NoGames):
        rows = {row.name: row for row in rate(store, scope).rows} if generations else {}
    return [
        _summary(known[name], next((rows[each] for each in reversed(own) if each in rows), None))
        for name, own in generations.items()
    ]


def _summary(run: runs.Run, newest: Row | None) -> RunSummary:
    rating = newest.rating if newest else None
    last = run.losses[-1] if run.losses else runs.Loss(0, "", 0, 0, 0.0, 0.0, None)
    return RunSummary(
        name=run.name,
        settings=run.settings,
        parameters=run.parameters,
        generations=len({loss.generation for loss in run.losses}),
        games=last.games,
        steps=last.step,
        seconds=last.seconds,
        losses={loss.head: HeadLoss(loss.training, loss.held_out) for loss in run.losses},
        newest=newest.name if newest else None,
        elo=rating.elo if rating else None,
        low=rating.low if rating else None,
        high=rating.high if rating else None,
    ).carrying(rating=rating)
