"""Rendering of the Jinja templates that the server and the report share. All values are HTML-escaped."""

from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2

from arena import columns
from arena.base.text import duration, listed, local_time, milliseconds, percent, plural, roughly
from arena.ratings.tables.notes import notes
from arena.ratings.tables.results import elo_row, meetings
from arena.ratings.tables.standings import Scope, Standings, describe_left_out
from arena.web.elo_chart import elo_chart
from arena.web.short_names import ShortNames
from referee.support.suggestions import option, suggestion

MAX_ROWS = 300
MAX_IN_CROSS_TABLE = 32
MAX_NOTE_LENGTH = 1500
_SGF_COLUMN: columns.Column[object] = columns.Column("File", lambda _game: "SGF", is_detail=True)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def ratings_values(standings: Standings) -> dict[str, Any]:
    """Return the template data for the macros in `ratings.html`: the Elo table, its notes and chart, and the
    cross-table.
    """
    crossed = standings.rows[:MAX_IN_CROSS_TABLE]
    rows = [elo_row(standings, row) for row in standings.rows[:MAX_ROWS]]
    shown = columns.elo_columns({row.name: row.rank for row in rows if row.rank}, standings.table.anchor)
    if standings.rows[-1].group > 1:
        shown.insert(2, columns.Column("Group", lambda row: row.group))
    return {
        "table": columns.DisplayTable.of(shown, rows),
        "everyone": len(standings.rows),
        "games": len(standings.table.games.score),
        "groups": standings.rows[-1].group,
        "entrants": standings.entrants,
        "notes": [note if len(note) < MAX_NOTE_LENGTH else f"{note[:MAX_NOTE_LENGTH]}…" for note in notes(standings)],
        "chart": elo_chart(standings),
        "identity_below": {row.name: standings.entrants[below.name].identity for row, below in pairwise(rows)},
        "crossed": crossed,
        "counted": counted_games(standings.scope),
        "cells": {
            (cell.name, cell.opponent): cell for cell in meetings(standings.table, [row.name for row in crossed])
        },
    }


def counted_games(scope: Scope) -> dict[str, Any]:
    """Return the URL query parameters that select the games rated in `scope`, for the game list and `/api/chances`."""
    return {"tournament": list(scope.tournaments), "rated": int(scope.include)}


def short_names_in(standings: Standings) -> ShortNames:
    """Return a name shortener for the entrants and training runs in `standings`."""
    return ShortNames(standings.entrants, {each.run for each in standings.lineages.values() if each.run})


def address(path: str, **query: Any) -> str:
    """Build a URL within the site, leaving out query parameters that are None or empty.

    Names are passed as query parameters and not in the path, because any text can be encoded safely there.
    """
    given = urlencode({key: value for key, value in query.items() if value not in (None, "")}, doseq=True, safe="!")
    return f"{path}?{given}" if given else path


def setting(value: object) -> str:
    """Format an attribute or an option. A path is reduced to its file name, because other people may see the page."""
    if isinstance(value, list):
        return ", ".join(map(setting, value))
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return Path(text).name if text.startswith("/") else text


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader("arena.web", folder) for folder in ("templates", "static")]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    filters = (duration, listed, local_time, milliseconds, percent, plural, roughly, setting)
    environment.filters |= {each.__name__: each for each in filters}
    environment.filters["thousands"] = "{:,}".format
    environment.globals |= {"address": address, "zip": zip, "columns": columns, "sgf_column": _SGF_COLUMN}
    environment.globals |= {"suggestion": suggestion, "describe_left_out": partial(describe_left_out, spell=option)}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
