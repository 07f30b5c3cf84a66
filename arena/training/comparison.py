"""Training runs side by side."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from arena.errors import UsageError
from arena.ratings.standings import NoGames, Scope, rate
from arena.ratings.table import Rating, Row
from arena.results import NOT_IN_JSON, Result
from records import runs, tournaments
from records.store import Store
from referee.runtime.wording import command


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
    rating: Rating | None = field(metadata=NOT_IN_JSON, repr=False)


def tournament_name(run: str) -> str:
    return f"training {run}"


def summarise_runs(store: Store, names: Sequence[str]) -> list[RunSummary]:
    """These runs, or all.

    They are rated in one fit, which the yardsticks link; those that play the set-up in another.
    """
    known = {run.name: run for run in runs.every_run(store)}
    if missing := [name for name in names if name not in known]:
        raise UsageError(f"no training run is named {missing[0]!r}; {command('runs')} shows them all")
    chosen, rows = [known[name] for name in names or known], list[Row]()
    played = [found for run in chosen if (found := tournaments.find(store, tournament_name(run.name)))]
    for play_setup in {tournament.play_setup for tournament in played}:
        with suppress(NoGames):
            rows += rate(store, Scope(tuple(t.name for t in played if t.play_setup == play_setup))).table.rows
    return [_summary(run, rows) for run in chosen]


def _summary(run: runs.Run, rows: list[Row]) -> RunSummary:
    numbered = {
        int(match[1]): row for row in rows if (match := re.fullmatch(re.escape(run.name) + "-([0-9]+)", row.name))
    }
    newest = numbered[max(numbered)] if numbered else None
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
        rating=rating,
    )
