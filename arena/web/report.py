"""Putting the report together. Each part has a limit, so that any database gives a page under 5 MB."""

import datetime
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.ratings.standings import Anchors, Scope, Standings, rate
from arena.results import Result
from arena.web import charts
from arena.web.rendering import ratings_values, render
from arena.web.replays import replay_of
from records import entrants, games, read_sgf, runs
from records.files import atomic_write
from records.store import Store

SAMPLE = 200
"""Games to embed, or one for each pairing of the cross-table if that is more."""
SAMPLE_BYTES = 2_400_000
REPORT_MARK = ' · Pathogen Arena</title>\n<meta http-equiv="Content-Security-Policy"'
"""In the head of every release's report, by which the next one knows that it may replace it."""


@dataclass(frozen=True)
class ReportResult(Result):
    """The page that was written, and its size in bytes."""

    path: str
    size: int


def write_report(store: Store, scope: Scope, prior: float | None, anchor: Anchors | None, path: Path) -> ReportResult:
    found = rate(store, scope, prior, anchor)
    ratings, endings = ratings_values(found), _endings(store, found.scope, found)
    crossed = [row.name for row in ratings["crossed"]]
    page = render(
        "report.html",
        title=", ".join(scope.tournaments) or store.path.name.encode(errors="replace").decode(),
        date=datetime.date.today().isoformat(),
        ratings=ratings,
        total=sum(endings.values()),
        endings=_totals(endings),
        length_chart=charts.length_chart(_totals_by(endings, 0, 2)),
        loss_charts=charts.loss_charts([run for run in runs.every_run(store) if run.losses][-charts.MAX_SERIES :]),
        replays=_sample(store, found.scope, crossed, max(SAMPLE, len(ratings["cells"]) // 2)),
    )
    atomic_write(path, data := page.encode())
    return ReportResult(str(path), len(data))


def _condition(store: Store, scope: Scope, names: list[str]) -> str:
    ids = ", ".join(str(entrants.id_of(store, name)) for name in names)
    return (
        f"{scope.filter(store).sql(store)} AND reason IS NOT NULL AND kind & {int(~scope.flags)} = 0"
        f" AND +doctor IN ({ids}) AND +plague IN ({ids}) AND doctor != plague"
    )


def _endings(store: Store, scope: Scope, found: Standings) -> dict[tuple[Any, ...], int]:
    """Games by winner, reason and last turn."""
    where = _condition(store, scope, found.table.names)
    rows = store.execute(f"SELECT winner, reason, turns, count(*) FROM games WHERE {where} GROUP BY 1, 2, 3")
    return {tuple(key): count for *key, count in rows}


def _totals_by(endings: dict[tuple[Any, ...], int], first: int, second: int) -> dict[tuple[Any, Any], int]:
    totals: dict[tuple[Any, Any], int] = {}
    for key, count in endings.items():
        totals[key[first], key[second]] = totals.get((key[first], key[second]), 0) + count
    return totals


def _totals(endings: dict[tuple[Any, ...], int]) -> list[tuple[str | None, str, int, float]]:
    """Winner, reason, games and mean turns."""
    turns = _totals_by({key: key[2] * count for key, count in endings.items()}, 0, 1)
    return [(*key, count, turns[key] / count) for key, count in _totals_by(endings, 0, 1).items()]


def _sample(store: Store, scope: Scope, names: list[str], size: int) -> list[dict[str, Any]]:
    """The newest games of each pairing, taken in turn."""
    ids = store.execute(
        "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY min(doctor, plague), max(doctor, plague)"
        f" ORDER BY id DESC) AS place FROM games WHERE {_condition(store, scope, names)}) ORDER BY place, id LIMIT ?",
        [size],
    ).fetchall()
    replays, room = [], SAMPLE_BYTES
    for (game,) in ids:
        replay = replay_of(game, read_sgf(games.get(store, game).sgf)[0])
        room -= len(json.dumps(replay, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c").encode())
        if room < 0:
            break
        replays.append(replay)
    return sorted(replays, key=lambda replay: replay["id"])
