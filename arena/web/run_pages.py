"""The request handler for the page of training runs, whether they were trained here or registered."""

import math
from contextlib import suppress
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from arena.base.text import duration
from arena.ratings.tables.standings import Scope
from arena.web import charts
from arena.web.cache import WaitFor
from arena.web.rendering import setting
from arena.web.run_views import RunsQuery, runs_view
from arena.web.site import site_of
from records.db import entrants, runs
from records.files.writing import natural_key


def run_list(request: Request) -> Response:
    """Render the table of all runs, with the conclusions, comparison and charts for the chosen ones.

    The `run` parameters choose runs, and `by`, `x` and `at` are the options of `arena compare`.
    """
    site, asked = site_of(request), request.query_params
    chosen, names, trained, running = sorted(set(asked.getlist("run"))), [], {}, set()
    if site.has_database:
        with site.store() as store:
            trained = {run.name: run for run in runs.every_run(store)}
            names = sorted({*entrants.run_names(store), *trained}, key=natural_key)
            running = {name for name in trained if store.is_running(runs.lock_name(name))}
    if unknown := set(chosen).difference(names):
        raise HTTPException(404, f"No training run is named {min(unknown)!r}.")
    shown = [run for run in trained.values() if run.name in chosen or not chosen][-charts.MAX_SERIES :]
    play_setup = any(run.settings.get("play_setup") for run in shown)
    by, x = asked.get("by") or None, asked.get("x") or None
    query = RunsQuery(Scope.for_play(play_setup), tuple(chosen), by, x, _point(asked.get("at", "")))
    return site.page(
        "runs.html",
        names=names,
        running=running,
        query=query,
        view=site.cache.get(query, partial(runs_view, query), WaitFor.FIRST_IF_SOON) if names else None,
        is_behind=site.cache.is_behind(query),
        play_setup=play_setup,
        shown=[run.name for run in shown],
        settings=_totals(shown) | _settings(shown),
        loss_charts=charts.loss_charts(shown),
    )


def _point(text: str) -> float | None:
    """Parse the `at` parameter. Raise a 400 error if it is neither empty nor a number."""
    if not text:
        return None
    with suppress(ValueError):
        if math.isfinite(point := float(text)):
            return point
    raise HTTPException(400, f"The point of comparison must be a number, not {text!r}.")


def _totals(shown: list[runs.Run]) -> dict[str, list[str]]:
    """Return the training table's rows for each run's parameter count, games played and time spent, keyed by title."""
    return {
        "parameters": [f"{run.parameters:,}" for run in shown],
        "games so far": [f"{run.losses[-1].games:,}" if run.losses else "" for run in shown],
        "time so far": [duration(run.losses[-1].seconds) if run.losses else "" for run in shown],
    }


def _settings(shown: list[runs.Run]) -> dict[str, list[str]]:
    """Return the training table's rows of hyperparameters: each setting's name, mapped to its value in each run."""
    keys = dict.fromkeys(key for run in shown for key in run.settings if key != "class_args")
    values = {key.replace("_", " "): [run.settings.get(key) for run in shown] for key in keys}
    rows = {
        key: ["" if each is None or each is False else setting(each) for each in own] for key, own in values.items()
    }
    return {key: cells for key, cells in rows.items() if any(cells)}
