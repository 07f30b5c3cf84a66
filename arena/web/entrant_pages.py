"""Request handlers for an entrant's page, and for the diagnosis that it shows."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena import columns, insight
from arena.api import Library
from arena.entrants import roster
from arena.entrants.kinds import kind_of
from arena.entrants.listing import list_players
from arena.insight.networks import network_spec
from arena.ratings.tables.standings import Scope, Standings
from arena.ratings.trends.generations import Generation, generations_of
from arena.web.cache import WaitFor
from arena.web.game_pages import latest_games
from arena.web.league_pages import rated_in, row_of
from arena.web.rendering import render
from arena.web.site import Site, body_of, site_of
from players.agents.builtins import STARTER
from records.db import entrants, games
from records.db.database import Store
from records.db.lineage import lineages
from referee.support.errors import ArenaError
from referee.support.suggestions import command

_MAX_DIAGNOSED_SIMS = 1000


def entrant(request: Request) -> Response:
    """Render the page of the entrant whose name or permalink is the `name` parameter."""
    site = site_of(request)
    rated = rated_in(site, Scope())
    standings = rated.standings if rated else None
    with site.store() as store:
        stored = site.permalinks.entrant(store, request.query_params.get("name", ""))
        (player,) = list_players(store, with_builtins=True, only=stored.name)
        latest = latest_games(store, games.Filter(players=(stored.name,)))
        checkpoint = _checkpoint(standings, stored)
        diagnosed = _networks_to_diagnose(store, standings, stored, checkpoint)
    row = row_of(standings, stored) if standings else None
    return site.page(
        "entrant.html",
        rated=rated,
        is_behind=site.cache.is_behind(Scope()),
        can_play=kind_of(stored).is_hosted,
        player=player,
        row=row,
        checkpoint=checkpoint,
        diagnosed=[each.name for each in diagnosed],
        opponents=_opponents(standings, row.name) if standings and row else [],
        latest=latest,
    )


def _checkpoint(standings: Standings | None, stored: entrants.Entrant) -> Generation | None:
    """Return an entrant's row in the table of `arena generations`, or None if it is not a rated checkpoint."""
    if standings is None or (row := row_of(standings, stored)) is None or row.name not in standings.lineages:
        return None
    return next(each for each in generations_of(standings.table, standings.lineages) if each.name == row.name)


def _networks_to_diagnose(
    store: Store, standings: Standings | None, stored: entrants.Entrant, checkpoint: Generation | None
) -> list[entrants.Entrant]:
    """Return the networks that an entrant's page diagnoses: the entrant, followed by its predecessor.

    The predecessor is the earlier checkpoint against which the entrant's Elo gain is measured, or else the entrant's
    parent. It is left out if it is not a network. The list is empty if the entrant itself is not a network.
    """
    if not _is_network(stored):
        return []
    if standings and checkpoint and checkpoint.previous:
        before = entrants.with_identity(store, standings.entrants[checkpoint.previous].identity)
    else:
        lineage = lineages(store).get(stored.name)
        before = entrants.find(store, lineage.parent) if lineage and lineage.parent else None
    return [stored, before] if before and _is_network(before) else [stored]


def _is_network(stored: entrants.Entrant) -> bool:
    return stored.kind is entrants.EntrantKind.NETWORK or stored.name == STARTER.name


def _opponents(standings: Standings, name: str) -> list[dict[str, Any]]:
    """Return an entrant's results against each opponent: the number of games, and its score overall and on
    each side.
    """
    table, found = standings.table, []
    own = table.names.index(name)
    for row in standings.rows:
        other = table.names.index(row.name)
        if total := int(table.meetings[own, other]):
            as_doctor, as_plague = table.played[own, other], table.played[other, own]
            doctor = table.doctor_points[own, other] / as_doctor if as_doctor else None
            plague = 1 - table.doctor_points[other, own] / as_plague if as_plague else None
            found.append(
                {
                    "row": row,
                    "games": total,
                    "score": table.points[own, other] / total,
                    "doctor": doctor,
                    "plague": plague,
                }
            )
    return found


class _DiagnosisRequest(msgspec.Struct):
    """The body of a request for a diagnosis. `name` is the network's name or permalink."""

    name: Annotated[str, msgspec.Meta(min_length=1)]


async def diagnosis(request: Request) -> Response:
    """Diagnose a network beside its predecessor, and return JSON whose `html` shows the findings."""
    site, asked = site_of(request), await body_of(request, _DiagnosisRequest)
    return JSONResponse({"html": await site.search(lambda: _findings(site, asked.name))})


def _findings(site: Site, permalink: str) -> str:
    """Diagnose a network beside its predecessor, and render the findings."""
    rated = rated_in(site, Scope(), WaitFor.ANY)
    standings = rated.standings if rated else None
    with site.store() as store:
        stored = site.permalinks.entrant(store, permalink)
        checkpoint = _checkpoint(standings, stored)
        networks = _networks_to_diagnose(store, standings, stored, checkpoint) or [stored]
        names = tuple(each.name for each in networks)
        for name in names:
            if network_spec(roster.resolve(store, name)).sims > _MAX_DIAGNOSED_SIMS:
                remedy = command("diagnose", *names)
                raise ArenaError(f"{name} has too many simulations to diagnose in the browser; use {remedy}")
    version = (*(each.identity for each in networks), checkpoint and checkpoint.flag)
    found = _diagnose(site.arena.path, names, version)
    values = {"found": found, "measures": _measures(found), "short": site.short_names(), "permalink": site.permalinks}
    return render("diagnosis.html", **values)


@lru_cache(maxsize=64)
def _diagnose(database: Path, names: tuple[str, ...], _version: object) -> "list[insight.Diagnosis]":
    """Run `diagnose` on the named networks, and cache the findings.

    The cache saves measuring the networks again when the user returns to the page, as with the browser's Back button.
    `_version` is only a part of the cache key, so a new value forces a new diagnosis.
    """
    found = {each.name: each for each in Library(database).diagnose(*names)}
    return [found[name] for name in names]


def _measures(found: "list[insight.Diagnosis]") -> dict[str, list[columns.Cell]]:
    """Return the rows of a diagnosis's table: each metric's title, mapped to its value for each network."""
    shown = [column for column in columns.DIAGNOSES if column.title not in ("Name", "Elo")]
    rows = {column.title: [column.cell(each) for each in found] for column in shown}
    order = columns.VALUE_QUALITY[0]
    for side in found[0].by_side:
        rows[f"{order.title}, {side.title()} to move"] = [order.cell(each.by_side[side]) for each in found]
    for stage in found[0].by_stage:
        rows[f"{order.title}, {stage} third of a game"] = [order.cell(each.by_stage[stage]) for each in found]
    return rows
