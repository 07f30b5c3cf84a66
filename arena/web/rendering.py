"""Rendering of the Jinja templates that the server and the report share. All values are HTML-escaped."""

from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2

from arena import columns
from arena.base.text import duration, listed, local_time, milliseconds, percent, plural, roughly
from arena.ratings.tables.standings import Scope, Standings, describe_left_out
from arena.web.short_names import ShortNames
from referee.support.suggestions import option, suggestion

_SGF_COLUMN: columns.Column[object] = columns.Column("File", lambda _game: "SGF", is_detail=True)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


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
