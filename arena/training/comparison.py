"""Training runs side by side."""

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
    """A head's latest loss, on the samples that it learnt from and on held-out ones."""

    training: float
    held_out: float | None


@dataclass(frozen=True, kw_only=True)
class RunSummary(Result):
    """A training run's hyperparameters, how far it has got, and the rating of its newest rated generation."""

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
    """These runs, or all, with the ratings of `elo`. If one plays the set-up, such games count too."""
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
