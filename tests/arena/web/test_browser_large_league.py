"""A league of 313 entrants in twelve runs hides nothing, in the live pages or in the report."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from arena import Arena
from arena.web.charts import COLOURS
from tests.arena.web.leagues import GENERATIONS, RUNS, import_large_league

pytestmark = pytest.mark.slow

FALLEN = "runA-gen-012"
EVERYONE = {"zero", *(f"{run}-gen-{generation:03}" for run in RUNS for generation in range(GENERATIONS))}
SHOWN_NAMES = "#elo tr:not([hidden]) td:nth-child(2) a"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder with the league's database and its report."""
    with chdir(path := tmp_path_factory.mktemp("large")):
        import_large_league(regression=FALLEN)
        Arena().report("report.html")
    return path


@pytest.fixture
def league(folder, url):
    shutil.copy(folder / "arena.db", "copy.db")
    Path("copy.db").rename("arena.db")
    return url


@pytest.fixture
def report(folder):
    return (folder / "report.html").as_uri()


@pytest.fixture(params=["league", "report"])
def either(request):
    return request.getfixturevalue(request.param)


def test_paging_and_searching_reach_every_entrant(either, open_page):
    page = open_page(either)
    page.wait_for_selector("#shown-rows:text-is('1 to 50 of 313 entrants')")
    seen = page.locator(SHOWN_NAMES).all_text_contents()
    assert page.locator("#elo tr:not([hidden]) [data-chance]").last.inner_text().endswith("%")
    while page.is_enabled("[data-page=Next]"):
        page.click("[data-page=Next]")
        seen += page.locator(SHOWN_NAMES).all_text_contents()
    assert sorted(seen) == sorted(EVERYONE)
    page.fill("#filter", "RUNA")
    assert page.inner_text("#shown-rows") == "26 found among 313 entrants"
    page.fill("#filter", "regression")
    assert page.locator(SHOWN_NAMES).all_text_contents() == [FALLEN]
    cells = page.locator("#elo tbody tr:not([hidden]) td").all_inner_texts()
    row = dict(zip(page.locator("#elo th").all_text_contents(), cells, strict=True))
    assert (row["Run"], row["Flag"].split(", ")[0]) == ("runA", "regression")


def test_on_a_phone_the_answer_and_the_chart_come_first(either, open_page):
    page = open_page(either, 360)
    page.wait_for_selector("#answer")
    assert FALLEN in page.inner_text("#answer li")
    assert page.inner_text("#answer .figure a") == page.locator(SHOWN_NAMES).first.text_content()
    answer, chart, table = (page.locator(part).bounding_box()["y"] for part in ("#answer", "#elo-chart", "#elo"))
    assert answer < chart < page.viewport_size["height"] < table
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_back_keeps_the_sort_the_search_and_the_page(league, open_page):
    page = open_page(league)
    page.fill("#filter", "gen-01")
    page.click("#elo th:text-is('Name')")
    page.click("[data-page=Next]")
    before = page.locator(SHOWN_NAMES).all_text_contents()
    assert before[0] == "runF-gen-010"
    page.locator(SHOWN_NAMES).first.click()
    page.wait_for_selector("h1:has-text('runF-gen-010')")
    page.evaluate("history.back()")
    page.wait_for_selector("#elo [aria-sort=ascending]")
    assert page.locator(SHOWN_NAMES).all_text_contents() == before
    page.reload()
    page.wait_for_selector("#elo [aria-sort=ascending]")
    assert page.locator(SHOWN_NAMES).all_text_contents() == before
    assert page.input_value("#filter") == "gen-01"


@pytest.mark.parametrize("path", ["", "tournament?name=imported"])
def test_a_search_outlasts_a_live_update(league, open_page, path):
    page = open_page(league + path)
    page.fill("#filter", "runA")
    Arena().rename("zero", "runA-baseline")
    page.wait_for_selector("#shown-rows:text-is('27 found among 313 entrants')")
    page.keyboard.type(" base")
    assert page.locator(SHOWN_NAMES).all_text_contents() == ["runA-baseline"]


def test_the_reader_chooses_the_runs_and_a_dots_centre_is_its_link(league, open_page):
    page = open_page(league)
    page.wait_for_selector("#elo-chart")
    assert page.locator("#elo-chart .legend span").count() == 8
    page.locator("#chart-runs label", has_text="▼").click()
    page.wait_for_function("() => document.querySelectorAll('#elo-chart .legend span').length === 1")
    page.check("#chart-runs [value=runL]")
    page.wait_for_selector("#elo-chart .legend :text('runL')")
    page.reload()
    assert page.locator("#elo-chart .legend span").all_inner_texts() == ["runA", "runL"]
    page.locator("#elo-chart").scroll_into_view_if_needed()
    covering = page.locator("#elo-chart circle").evaluate_all(
        """dots => dots.map((dot) => {
            const { x, y, width, height } = dot.getBoundingClientRect();
            return document.elementFromPoint(x + width / 2, y + height / 2).tagName;
        })"""
    )
    assert covering == ["circle"] * 2 * GENERATIONS
    page.click("#elo-chart circle.regression")
    page.wait_for_selector(f"h1:has-text('{FALLEN}')")


def test_every_run_can_be_drawn_in_its_own_legible_colour(league, open_page):
    def luminance(colour):
        channels = [int(part) / 255 for part in colour[4:-1].split(",")]
        linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    page = open_page(league + "?" + "&".join(f"run={run}" for run in RUNS))
    page.wait_for_selector("#elo-chart")
    for theme in ("not all", "all"):  # Firefox's driver cannot emulate a colour scheme, so switch the dark rule itself.
        page.evaluate("theme => { document.styleSheets[0].cssRules[1].media.mediaText = theme; }", theme)
        colours = page.locator(".legend span").evaluate_all("keys => keys.map((key) => getComputedStyle(key).color)")
        card = luminance(page.locator("#progress").evaluate("card => getComputedStyle(card).backgroundColor"))
        assert (card < 0.5) == (theme == "all")
        assert len(set(colours)) == len(RUNS) == COLOURS
        assert min((max(card, each) + 0.05) / (min(card, each) + 0.05) for each in map(luminance, colours)) >= 4.5


def test_the_report_draws_any_run_and_has_games_of_every_entrant(report, open_page):
    page = open_page(report)
    page.select_option("#chart-run", label="runA ▼")
    assert page.locator("#progress .legend span:visible").all_inner_texts() == ["runA"]
    assert page.locator("#progress circle.regression:visible").count() == 1
    assert set(page.evaluate("replays.flatMap((replay) => replay.names)")) == EVERYONE
    assert "at least one for every entrant" in page.inner_text("#held")
    page.click("#answer li a")
    page.wait_for_selector('#listed:has-text("of this entrant\'s 86 games")')
    assert all(FALLEN in line for line in page.locator("#list li").all_inner_texts())
    page.select_option("#player", label="runB-gen-000")
    page.wait_for_selector('#listed:has-text("of this entrant\'s 4 games")')
    assert "runB-gen-000" in page.inner_text("#list .current")
    assert page.evaluate("viewer.isInSight()")
