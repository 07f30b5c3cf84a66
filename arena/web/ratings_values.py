"""The template data that the pages and the report derive from fitted ratings, for the macros in `ratings.html`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

from arena import columns
from arena.ratings.tables.notes import notes
from arena.ratings.tables.results import EloRow, elo_row, meetings
from arena.ratings.tables.standings import Standings
from arena.ratings.trends.comparisons import best_checkpoint, best_run
from arena.ratings.trends.generations import Generation, generations_of, rows_by_run
from arena.web.elo_chart import elo_chart
from arena.web.rendering import counted_games

MAX_IN_CROSS_TABLE = 32
MAX_NOTE_LENGTH = 1500


def ratings_values(standings: Standings) -> dict[str, Any]:
    """Return the template data for the summary, the Elo table with its notes, the chart and the cross-table.

    The value of `chart_of` is a cached function, which takes a frozenset of runs' names as `runs` and draws those.
    """
    crossed = standings.rows[:MAX_IN_CROSS_TABLE]
    rows = [elo_row(standings, row) for row in standings.rows]
    checkpoints = generations_of(standings.table, standings.lineages, standings.gates)
    fallen = sorted((row for row in checkpoints if row.flag == "regression"), key=lambda row: row.gain or 0)
    regressions = {row.name: row for row in fallen}
    chart_of = lru_cache(maxsize=8)(partial(elo_chart, standings, has_verdict=False))
    return {
        "table": columns.DisplayTable.of(_columns(standings, regressions), rows),
        "everyone": len(standings.rows),
        "games": len(standings.table.games.score),
        "groups": standings.rows[-1].group,
        "entrants": standings.entrants,
        "verdict": _verdict(standings, checkpoints),
        "regressions": regressions,
        "notes": [note if len(note) < MAX_NOTE_LENGTH else f"{note[:MAX_NOTE_LENGTH]}…" for note in notes(standings)],
        "runs": sorted({row.run for row in rows if row.run}),
        "chart": chart_of(),
        "chart_of": chart_of,
        "identity_below": {row.name: standings.entrants[below.name].identity for row, below in pairwise(rows)},
        "crossed": crossed,
        "counted": counted_games(standings.scope),
        "cells": {
            (cell.name, cell.opponent): cell for cell in meetings(standings.table, [row.name for row in crossed])
        },
    }


def _columns(standings: Standings, regressions: Mapping[str, Generation]) -> list[columns.Column[EloRow]]:
    """Return the columns of `arena elo`, with each entrant's run and group, and with regressions flagged."""

    def flags(row: EloRow) -> str:
        return ", ".join(filter(None, ["regression" if row.name in regressions else None, row.marks]))

    shown = columns.elo_columns({row.name: row.rank for row in standings.rows if row.rank}, standings.table.anchor)
    shown.insert(2, columns.RUN)
    if standings.rows[-1].group > 1:
        shown.insert(2, columns.Column("Group", lambda row: row.group))
    return [replace(column, cell=flags) if column.title == "Flag" else column for column in shown]


def _verdict(standings: Standings, checkpoints: list[Generation]) -> str:
    """Return the sentence that names the best training run or, if there is only one run, its best checkpoint.

    The wording is that of `arena generations`. Only the first group of entrants (those connected by games) is
    considered, and runs whose checkpoints are all retired are ignored. With fewer than two checkpoints to compare, the
    result is empty.
    """
    active = {row.run for row in checkpoints if row.run and not standings.entrants[row.name].retired}
    rows = [row for row in checkpoints if row.run in active and row.group == standings.rows[0].group]
    if len(rows) < 2:
        return ""
    if len(rows_by_run(rows)) > 1:
        return best_run(standings.table, rows).text
    return f"In {rows[0].run}, {best_checkpoint(standings.table, rows).text}"
