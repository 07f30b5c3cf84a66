"""The ticks of a chart, and how it draws an entrant that is in no run."""

import pytest

from arena.web.charts import ChartAxis
from arena.web.elo_chart import elo_chart
from arena.web.rendering import render
from records.db.entrants import Entrant, EntrantKind
from tests.arena.ratings.made_up_tables import match, table_of
from tests.arena.ratings.seed_sweeps import standings_of


@pytest.mark.parametrize(
    ("values", "is_log", "texts"),
    [
        ([0, 2_000_000], False, "0 0.5M 1M 1.5M 2M"),
        ([0, 40_000], False, "0 10k 20k 30k 40k"),
        ([-1000, 3000], False, "-1000 0 1000 2000 3000"),
        ([0, 0.00004], False, "0 0.00001 0.00002 0.00003 0.00004"),
        ([1_740_000_000, 1_740_040_000], False, "1.74G 1.74001G 1.74002G 1.74003G 1.74004G"),
        ([5, 80], True, "5 10 20 50"),
        ([1, 100_000], True, "1 10 100 1000 10k 100k"),
        ([21, 29], True, "22 24 26 28"),
    ],
)
def test_ticks_have_no_exponent(values, is_log, texts):
    axis = ChartAxis.around(values, is_log=is_log)
    assert " ".join(map(axis.text, axis.ticks)) == texts


def test_only_a_well_rated_built_in_is_a_line():
    table = table_of([*match("a", "b", 300, 200), *match("a", "firm", 300, 200), *match("b", "vague", 3, 2)])
    entrants = [Entrant(name, EntrantKind.NETWORK, run_name="run", step=step) for step, name in enumerate("ba")]
    chart = elo_chart(standings_of(table, [*entrants, *(Entrant(n, EntrantKind.BUILTIN) for n in ("firm", "vague"))]))
    assert {level.label: level.interval is None for level in chart.levels} == {"firm": True, "vague": False}
    svg = render("chart_file.svg", chart=chart, style="", short=lambda text, _length=0: text, mark="", title="")
    assert (svg.count('<line class="level"'), svg.count('<line class="vague"')) == (1, 1)
