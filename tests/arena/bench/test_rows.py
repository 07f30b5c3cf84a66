"""Every benchmark runs at a tiny size. The tests check what is reported, never how fast anything is."""

import math
import re
from pathlib import Path

import pytest

from arena import Arena, Measured
from arena.base.context import Context
from arena.base.execution_options import execution_settings
from arena.bench import ROWS, harness, rows, run_benchmarks
from players.networks.layout import Layout
from records.db.database import open_store
from tests.manual import ExampleRunner, unknown_names_in_prose
from tests.support import ROOT

pytestmark = pytest.mark.slow

AGAINST_THE_NETWORK_ALONE = ["games/s", "evaluations/s", "evaluations/s", "%", "%"]
STOPPED_RATING = ["games/s", "%", "games", "minutes"]
UNITS = {
    "startup": ["s", "s", "s"],
    "playouts": ["playouts/s", "s"],
    "mcts": ["simulations/s"],
    "bus": ["games/s", "games/s"],
    "big": AGAINST_THE_NETWORK_ALONE,
    "small": AGAINST_THE_NETWORK_ALONE,
    "league": AGAINST_THE_NETWORK_ALONE,
    "gate": ["s", "s", "ms", "times"],
    "first_round": ["ms a game"] * 2,
    "cache": ["games/s", "%"],
    "own": AGAINST_THE_NETWORK_ALONE,
    "tower": [*["µs a position"] * 13, "%"],
    "rating": STOPPED_RATING,
    "simulated_gpu": ["ms", "positions/s", *STOPPED_RATING, "positions/pass", "loads", "%", "games/s", "games/s"],
    "selfplay": ["games/s"],
    "bf16": ["times", "Elo", "Elo"],
    "int8": ["times", "Elo", "Elo"],
    "compiling": ["s"],
    "storing": ["games/s"],
    "field": ["s", "MB", "s", "MB"],
    "serve": ["s", "s", "s"],
}
"""The unit of each figure that a benchmark reports, in order."""


@pytest.fixture
def tiny_networks(monkeypatch):
    """Shrink what `scale` does not: the size of the networks, and how many are rated."""
    tiny = Layout("planes-1", 1, 8)

    class OneSize(dict):
        def __missing__(self, _size):
            return tiny

    for module in ("rows", "towers"):
        monkeypatch.setattr(f"arena.bench.{module}.LAYOUTS", OneSize({"1×8": tiny}))
    monkeypatch.setattr(rows, "_RATED_GENERATIONS", 2)
    monkeypatch.setattr(harness, "_START_UP_SECONDS", 0)


@pytest.mark.parametrize("row", ROWS)
def test_a_benchmark_reports_its_figures(tiny_networks, row):
    events = []
    with open_store(Path("scratch.db").absolute(), "create") as store:
        figures = run_benchmarks(Context(store, events.append, execution_settings(workers=1)), [row], scale=1e-4)
    assert [(figure.row, figure.unit) for figure in figures] == [(row, unit) for unit in UNITS[row]]
    assert [figure for figure in figures if not math.isfinite(figure.value)] == []
    assert [figure for figure in figures if figure.value <= 0 and figure.unit not in ("Elo", "%")] == []
    assert [event.figure for event in events if isinstance(event, Measured)] == figures


def test_benchmarks_leave_the_users_database_alone():
    assert [figure.row for figure in Arena().bench("mcts", quick=True)] == ["mcts"]
    assert not Path("arena.db").exists()


def test_the_rows_in_the_manuals_table_exist():
    table = (ROOT / "docs/performance.md").read_text().partition("| row | work | figure |")[2].partition("\n\n")[0]
    names = {name for cell in re.findall(r"^\|(.*?)\|", table, re.MULTILINE) for name in re.findall(r"`(.*?)`", cell)}
    assert names
    assert names <= ROWS.keys()


def test_an_example_in_the_manual_fails_if_it_names_an_unknown_row(arena):
    Path("page.md").write_text("```sh\narena bench rating big\n```\n\n```sh\narena bench rating gone\n```\n")
    with pytest.raises(AssertionError, match=r"(?s)no benchmark named .*gone.*page\.md:5"):
        ExampleRunner(arena).run(Path("page.md"))


def test_a_sentence_in_the_manual_that_names_an_unknown_row_is_found():
    Path("page.md").write_text("Try `arena bench bf16 int8`, `arena bench --list` or `arena bench big gone --quick`.")
    assert unknown_names_in_prose(Path("page.md")) == ["arena bench big gone --quick"]
