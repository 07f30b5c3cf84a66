"""Summaries of training runs, for comparing them with `arena runs`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from arena.base.errors import UsageError
from arena.base.results import Result
from arena.entrants.choosing import runs_named
from arena.ratings.fit.estimates import Rating
from arena.ratings.tables.standings import NoGames, Scope, rate
from arena.ratings.tables.table import Row
from records.db import lineage, runs, weights
from records.db.database import Store
from records.db.entrants import Entrant
from referee.support.suggestions import command


@dataclass(frozen=True)
class HeadLoss(Result):
    """The latest loss of one network head, on training samples and on held-out samples (None if there were none)."""

    training: float
    held_out: float | None


@dataclass(frozen=True, kw_only=True)
class RunSummary(Result):
    """A training run's hyperparameters, its progress, and the rating of its newest rated generation.

    A run that was trained elsewhere, and only registered here, has no training games, time or losses.

    Attributes:
        name: The run's name.
        is_trained: Whether `train` made the run. Otherwise its checkpoints were registered.
        settings: The run's hyperparameters, by name. For a registered run, the attributes that all its checkpoints
            share.
        checkpoints: The number of entrants in the run.
        parameters: The number of parameters in the network. None for a program.
        generations: The number of generations: for a trained run, those for which losses were recorded.
        games: The number of training games, when the latest loss was recorded.
        steps: The number of gradient steps, when the latest loss was recorded, or else the last checkpoint's step.
        seconds: The run's elapsed time, when the latest loss was recorded.
        losses: The latest training and held-out loss of each head, keyed by the head's name.
        newest: The name of the newest rated generation, or None if none is rated.
        elo: That generation's Elo rating, or None.
        low: The lower end of the rating's 95% confidence interval, or None.
        high: The upper end of that interval, or None.
        rating: The same rating as a `Rating` object, or None. It is left out of JSON and data frames.
    """

    name: str
    is_trained: bool
    settings: dict[str, Any]
    checkpoints: int
    parameters: int | None
    generations: int
    games: int | None
    steps: int | None
    seconds: float | None
    losses: dict[str, HeadLoss]
    newest: str | None
    elo: float | None
    low: float | None
    high: float | None
    rating: ClassVar[Rating | None]


def summarise_runs(store: Store, names: Sequence[str]) -> list[RunSummary]:
    """Summarise trained and registered runs, with ratings computed as `arena elo` computes them.

    If any of the runs was trained with `play_setup`, games in which the players made the set-up count too.

    Args:
        store: The database.
        names: Run names or glob patterns. If empty, all runs are summarised.

    Raises:
        UsageError: If a name matches no training run.
    """
    trained = {run.name: run for run in runs.every_run(store)}
    members = {name: runs.generations(store, name) for name in trained}
    for name, own in lineage.by_run(lineage.lineages(store)).items():
        if name and name not in trained:
            members[name] = [each.entrant for each in own]
    names = list(dict.fromkeys(run for name in names for run in runs_named(name, members) or [name])) or list(members)
    if missing := [name for name in names if name not in members]:
        raise UsageError(f"no training run is named {missing[0]!r}; {command('runs')} shows them all")
    scope, rows = Scope.for_play(any(trained[name].settings.get("play_setup") for name in trained.keys() & names)), {}
    with suppress(NoGames):
        rows = {row.name: row for row in rate(store, scope).rows} if names else {}
    summaries = []
    for name in names:
        newest = next((rows[each.name] for each in reversed(members[name]) if each.name in rows), None)
        summary = _from_checkpoints(store, name, members[name], newest)
        summary = _with_training(summary, trained[name]) if name in trained else summary
        summaries.append(summary.carrying(rating=newest.rating if newest else None))
    return summaries


def _from_checkpoints(store: Store, name: str, members: list[Entrant], newest: Row | None) -> RunSummary:
    """Summarise a run from its entrants alone, which are in training order. `newest` is the last rated one."""
    rating, last = newest.rating if newest else None, members[-1] if members else None
    file = weights.find(store, last.model or "") if last else None
    attributes = [each.attributes or {} for each in members] or [{}]
    return RunSummary(
        name=name,
        is_trained=False,
        settings={key: value for key, value in attributes[0].items() if all(a.get(key) == value for a in attributes)},
        checkpoints=len(members),
        parameters=file.parameters if file else None,
        generations=len({each.generation for each in members} - {None}),
        games=None,
        steps=last.step if last else None,
        seconds=None,
        losses={},
        newest=newest.name if newest else None,
        elo=rating.elo if rating else None,
        low=rating.low if rating else None,
        high=rating.high if rating else None,
    )


def _with_training(summary: RunSummary, run: runs.Run) -> RunSummary:
    """Return a summary with the settings and progress that `train` has recorded."""
    last = run.losses[-1] if run.losses else runs.Loss(0, "", 0, 0, 0.0, 0.0, None)
    return replace(
        summary,
        is_trained=True,
        settings=run.settings,
        parameters=run.parameters,
        generations=len({loss.generation for loss in run.losses}),
        games=last.games,
        steps=last.step,
        seconds=last.seconds,
        losses={loss.head: HeadLoss(loss.training, loss.held_out) for loss in run.losses},
    )
