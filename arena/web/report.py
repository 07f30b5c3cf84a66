"""The offline report, a single self-contained HTML file.

The tables and charts may take half of `MAX_BYTES`, and the games take what they leave.
"""

import datetime
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from arena.base.results import Result
from arena.ratings.options import FitOptions
from arena.ratings.tables.standings import rate, scope_of
from arena.web import charts
from arena.web.ratings_values import ratings_values
from arena.web.rendering import render, short_names_in
from arena.web.report_games import embedded_games
from records.db import runs, summaries
from records.db.database import Store
from records.db.summaries import Ending, GamesAmong
from records.files.writing import atomic_write

MAX_BYTES = 5_000_000
_SLACK_BYTES = 2000
"""Room for the sentences whose length depends on which games are embedded."""
_POINT_BYTES = 170
"""The approximate size of the markup of a chart's point, without its tooltip."""
REPORT_MARK = ' · Pathogen Arena</title>\n<meta http-equiv="Content-Security-Policy"'
"""Text in the `<head>` of every release's reports. A later report may overwrite a file that contains this text."""


@dataclass(frozen=True)
class ReportResult(Result):
    """The HTML report that `Arena.report` wrote.

    Attributes:
        path: The path of the file.
        size: The size of the file, in bytes.
    """

    path: str
    size: int


def write_report(store: Store, options: FitOptions, path: Path) -> ReportResult:
    """Fit ratings to the games that `options` selects, and write the HTML report to `path`."""
    found = rate(store, scope := scope_of(options), options["prior"], options["anchor"]).with_gates(store)
    rated = GamesAmong(found.table.names, found.scope.rated_games(store))
    ratings, endings, short = ratings_values(found), summaries.endings(store, rated), short_names_in(found)
    page_with = partial(
        render,
        "report.html",
        title=", ".join(scope.tournaments) or store.path.name.encode(errors="replace").decode(),
        date=datetime.date.today().isoformat(),
        short=short,
        total=sum(endings.values()),
        endings=_totals(endings),
        run_charts=_run_charts(ratings),
        length_chart=charts.length_chart(_games_by_winner_and_length(endings)),
        loss_charts=charts.loss_charts([run for run in runs.every_run(store) if run.losses][-charts.MAX_SERIES :]),
    )
    listed, crossed = ratings["table"].rows, {row.name for row in ratings["crossed"]}
    while True:  # Measure the page with every link in place, and shorten its table until that leaves room for games.
        names = {row.name for row in listed}
        ratings |= {"table": replace(ratings["table"], rows=listed)}
        every_link = _held([*map(frozenset, ratings["cells"]), *(frozenset([name]) for name in names)])
        size = len(page_with(ratings=ratings, replays=[], held=every_link).encode())
        if size <= MAX_BYTES // 2 or len(listed) <= len(crossed):
            break
        listed = listed[: max(len(crossed), len(listed) * 2 // 3)]
    replays = embedded_games(store, rated, names, crossed, short, MAX_BYTES - _SLACK_BYTES - size)
    held = _held([game.players for game in replays])
    page = page_with(ratings=ratings, replays=list(replays.values()), held=held)
    atomic_write(path, data := page.encode())
    return ReportResult(str(path), len(data))


def _run_charts(ratings: dict[str, Any]) -> dict[str, charts.Chart]:
    """Return an Elo chart for each training run, keyed by run. The result is empty if there are fewer than two runs.

    The charts may take a fifth of `MAX_BYTES`. If they do not all fit, the runs with a regression have priority, and
    then the strongest runs.
    """
    if len(ratings["runs"]) < 2:
        return {}
    found, room = {}, MAX_BYTES // 5
    for run in dict.fromkeys(row.run for row in [*ratings["regressions"].values(), *ratings["table"].rows] if row.run):
        chart = ratings["chart_of"](runs=frozenset([run]))
        room -= sum(_POINT_BYTES + len(escape(point.title).encode()) for each in chart.series for point in each.points)
        if room < 0:
            break
        found[run] = chart
    return dict(sorted(found.items()))


def _held(pairings: list[frozenset[str]]) -> dict[str, set[str]]:
    """Map each entrant's name to the set of its opponents in `pairings`, together with the name itself.

    The report uses this to link only to the entrants and pairings for which it embeds a game.
    """
    held: dict[str, set[str]] = {}
    for pairing in pairings:
        for name in pairing:
            held.setdefault(name, set()).update(pairing)
    return held


def _games_by_winner_and_length(endings: Counter[Ending]) -> Counter[tuple[str | None, int]]:
    counts: Counter[tuple[str | None, int]] = Counter()
    for ending, count in endings.items():
        counts[ending.winner, ending.turns] += count
    return counts


def _totals(endings: Counter[Ending]) -> list[tuple[str | None, str, int, float]]:
    """Return one row for each way that games ended: (winning side, reason, number of games, mean number of turns)."""
    counts: Counter[tuple[str | None, str]] = Counter()
    turns: Counter[tuple[str | None, str]] = Counter()
    for ending, count in endings.items():
        counts[ending.winner, ending.reason] += count
        turns[ending.winner, ending.reason] += count * ending.turns
    return [(*key, count, turns[key] / count) for key, count in counts.items()]
