"""Training runs side by side."""

import re
from contextlib import suppress
from typing import Any

from arena.cli.output import duration
from arena.cli.tables import Cell, show_table
from arena.ratings.standings import NoGames, Scope, standings
from arena.ratings.table import Rating, Row
from records import runs, tournaments
from records.store import Store


def tournament_name(run: str) -> str:
    return f"training {run}"


def summaries(store: Store, chosen: list[runs.Run]) -> list[dict[str, Any]]:
    """The newest generations are rated in one fit, which the yardsticks link; those that play the set-up in another."""
    rows: list[Row] = []
    played = [found for run in chosen if (found := tournaments.find(store, tournament_name(run.name)))]
    for kind in {tournament.play_setup for tournament in played}:
        with suppress(NoGames):
            rows += standings(store, Scope(tuple(t.name for t in played if t.play_setup == kind))).table.rows
    return [_summary(run, rows) for run in chosen]


def _summary(run: runs.Run, rows: list[Row]) -> dict[str, Any]:
    numbered = {
        int(match[1]): row for row in rows if (match := re.fullmatch(re.escape(run.name) + "-([0-9]+)", row.name))
    }
    newest = numbered[max(numbered)] if numbered else None
    last = run.losses[-1] if run.losses else runs.Loss(0, "", 0, 0, 0.0, 0.0, None)
    return {
        "name": run.name,
        "settings": run.settings,
        "parameters": run.parameters,
        "generations": len({loss.generation for loss in run.losses}),
        "games": last.games,
        "steps": last.step,
        "seconds": last.seconds,
        "losses": {loss.head: {"training": loss.training, "held_out": loss.held_out} for loss in run.losses},
        "newest": newest and newest.name,
        **{key: newest and getattr(newest.rating, key) for key in ("elo", "low", "high")},
    }


def show_runs(found: list[dict[str, Any]], style: str) -> None:
    columns = [_column(summary) for summary in found]
    labels = dict.fromkeys(label for column in columns for label in column)
    rows: list[list[Cell]] = [[label, *(column.get(label) for column in columns)] for label in labels]
    show_table(["Run", *(summary["name"] for summary in found)], [row for row in rows if any(row[1:])], style)


def _column(summary: dict[str, Any]) -> dict[str, str | None]:
    column: dict[str, str | None] = {
        key.replace("_", " "): ", ".join(value)
        if isinstance(value, list)
        else None
        if value is None or value is False
        else str(value)
        for key, value in summary["settings"].items()
    }
    column |= {key: f"{summary[key]:,}" for key in ("parameters", "generations", "games", "steps")}
    column["time"] = duration(summary["seconds"])
    for head, losses in summary["losses"].items():
        column |= {f"{head} loss, {part.replace('_', ' ')}": loss and f"{loss:.3f}" for part, loss in losses.items()}
    if summary["newest"]:
        rating = Rating(summary["elo"], summary["low"], summary["high"])
        column["Elo of the newest"] = f"{rating.elo:.0f} {rating.spread}"
    return column
