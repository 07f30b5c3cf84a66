"""The offline report, a single self-contained HTML file.

Every section has a size limit, so that the file stays under 5 MB for any database.
"""

import datetime
import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arena.base.results import Result
from arena.ratings.options import FitOptions
from arena.ratings.tables.standings import rate, scope_of
from arena.web import charts
from arena.web.rendering import ratings_values, render, short_names_in
from arena.web.replays import replay_of
from arena.web.short_names import ShortNames
from records import read_sgf
from records.db import games, runs, summaries
from records.db.database import Store
from records.db.summaries import Ending, GamesAmong
from records.files.writing import atomic_write

SAMPLE = 200
"""The number of games to embed in the report. It is raised if needed to one for each pairing in the cross-table."""
SAMPLE_BYTES = 2_400_000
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
    ratings, endings = ratings_values(found), summaries.endings(store, rated)
    crossed, short = [row.name for row in ratings["crossed"]], short_names_in(found)
    page = render(
        "report.html",
        title=", ".join(scope.tournaments) or store.path.name.encode(errors="replace").decode(),
        date=datetime.date.today().isoformat(),
        ratings=ratings,
        short=short,
        total=sum(endings.values()),
        endings=_totals(endings),
        length_chart=charts.length_chart(_games_by_winner_and_length(endings)),
        loss_charts=charts.loss_charts([run for run in runs.every_run(store) if run.losses][-charts.MAX_SERIES :]),
        replays=_sample(store, replace(rated, names=crossed), max(SAMPLE, len(ratings["cells"]) // 2), short),
    )
    atomic_write(path, data := page.encode())
    return ReportResult(str(path), len(data))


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


def _sample(store: Store, which: GamesAmong, size: int, short: ShortNames) -> list[dict[str, Any]]:
    """Return the replay data of up to `size` games, the newest of each pairing, within a total of `SAMPLE_BYTES`."""
    replays, room = [], SAMPLE_BYTES
    for game in summaries.newest_of_each_pairing(store, which, size):
        stored = games.get(store, game)
        replay = replay_of(game, read_sgf(stored.sgf)[0], short)
        replay |= {
            "identity": f"{stored.identity % 2**64:x}",
            "players": [stored.doctor_identity, stored.plague_identity],
        }
        room -= len(json.dumps(replay, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c").encode())
        if room < 0:
            break
        replays.append(replay)
    return sorted(replays, key=lambda replay: replay["id"])
