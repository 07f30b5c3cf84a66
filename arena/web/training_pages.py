"""The request handler for the page of training runs."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from arena.ratings.tables.standings import Scope, Standings
from arena.web import charts
from arena.web.elo_chart import elo_chart
from arena.web.league_pages import rated_in
from arena.web.site import site_of
from records.db import runs


def training_runs(request: Request) -> Response:
    """Render the table of training runs, with charts and settings for those that the `run` parameters select."""
    site, chosen = site_of(request), request.query_params.getlist("run")
    found, generations, running = [], {}, set()
    if site.has_database:
        with site.store() as store:
            found = runs.every_run(store)
            generations = {run.name: [entrant.name for entrant in runs.generations(store, run.name)] for run in found}
            running = {run.name for run in found if store.is_running(runs.lock_name(run.name))}
    if unknown := set(chosen) - generations.keys():
        raise HTTPException(404, f"No training run is named {min(unknown)!r}.")
    shown = [run for run in found if run.name in chosen or not chosen][-charts.MAX_SERIES :]
    play_setup = any(run.settings.get("play_setup") for run in shown)
    standings = rated.standings if found and (rated := rated_in(site, Scope.for_play(play_setup))) else None
    ratings = {row.name: row.rating for row in standings.rows} if standings else {}
    rows = []
    for run in found:
        own, is_running = generations[run.name], run.name in running
        newest = next((name for name in reversed(own) if name in ratings), "")
        rows.append({"run": run, "own": own, "newest": newest, "rating": ratings.get(newest), "running": is_running})
    return site.page(
        "runs.html",
        rows=rows,
        play_setup=play_setup,
        shown=[run.name for run in shown],
        settings=_settings(shown),
        elo_chart=_elo_chart(standings, {name for run in shown for name in generations[run.name]} & ratings.keys()),
        loss_charts=charts.loss_charts(shown),
    )


def _elo_chart(standings: Standings | None, generations: set[str]) -> charts.Chart | None:
    """Build the Elo chart of the named checkpoints and of the entrants outside any run. Return None if it is empty."""
    if standings is None or not generations:
        return None
    yardsticks = {row.name for row in standings.rows if row.name not in standings.lineages}
    return elo_chart(standings.showing(generations | yardsticks))


def _settings(shown: list[runs.Run]) -> dict[str, list[str]]:
    """Return the rows of the settings table: each setting's name, mapped to its value in each training run."""
    keys = dict.fromkeys(key for run in shown for key in run.settings if key != "class_args")
    rows = {key.replace("_", " "): [_without_folders(run.settings.get(key)) for run in shown] for key in keys}
    return {key: values for key, values in rows.items() if any(values)}


def _without_folders(value: object) -> str:
    """Format a setting's value. An absolute path is reduced to its file name, because other people may see the page."""
    if isinstance(value, list):
        return ", ".join(map(_without_folders, value))
    text = "" if value is None or value is False else str(value)
    return Path(text).name if text.startswith("/") else text
