"""The report in real browsers, and the chart."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from records.db import runs
from records.db.database import open_store
from referee import Game, Reason
from tests.support import HOSTILE, finished_game, import_league, import_rows

pytestmark = pytest.mark.slow

NAMES = [HOSTILE, "gen1", "random"]


@pytest.fixture
def report(arena):
    import_league(arena, NAMES)
    arena("edit", *(name for name in NAMES if name != "random"), "--run", "league")
    with open_store(Path("arena.db"), "write") as store:
        for name in (HOSTILE, "_second"):
            runs.save(store, name, {}, 1)
            runs.add_losses(store, name, [runs.Loss(step, "value", 0, 0, 0, 1 / step, 2 / step) for step in (1, 2)])
    arena("report", "report.html")
    return Path("report.html").resolve().as_uri()


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_needs_no_other_file_and_names_stay_text(report, open_page, width):
    page = open_page(report, width)
    assert "default-src 'none'" in page.content() and not page.locator("[src], link[rel=stylesheet]").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.get_attribute("#elo a[title]", "title") == HOSTILE and page.locator("img").count() == 0
    assert "_second" in page.text_content("#training") and "6 of the 6 games" in page.inner_text("#games")
    assert "Better than next" in page.inner_text("#elo") and page.locator("#elo-chart .band").count() == 1
    assert "gen1" in page.inner_text("#cross thead") and "2 games" in page.inner_text("#cross tbody")

    page.locator("#cross tr", has=page.locator("th.name", has_text="gen1")).locator("td a").first.click()
    page.wait_for_selector("#all:visible")
    page.evaluate("scrollTo(0, 0)")
    page.locator("#cross tr", has=page.locator("th.name", has_text="gen1")).locator("td a").first.click()
    assert page.evaluate("viewer.isInSight()") and "all the games of this pairing" in page.inner_text("#listed")
    listed = page.locator("#list li").all_inner_texts()
    assert len(listed) == 2 and all("gen1" in line and " wins as " in line for line in listed)
    page.locator("#list a").last.click()
    page.wait_for_selector("#list li:last-child.current")
    game = finished_game(int(listed[1].split(".")[0]) - 1)
    assert page.locator("#board .connection").count() == (game.outcome.reason is Reason.CONNECTION)
    assert page.locator("#board .winning").count() >= 4
    for keys, ply in ((["ArrowLeft"], game.ply - game.turn_lengths[-1]), (["Home", "ArrowRight", "ArrowDown"], 10)):
        for key in keys:
            page.keyboard.press(key)
        assert f"Action {ply} of" in page.inner_text("#state")
        counts = [abs(markers) for markers in Game(game.tiles, game.history[:ply]).view().markers if markers]
        assert page.locator("#board .count").all_text_contents() == [str(n).replace("6", "★") for n in counts]
    steps = page.locator("#steps").bounding_box()
    page.keyboard.press("ArrowRight")
    assert all(page.locator(part).count() for part in ("#board .route", "#board .changed", "#compass .changed"))
    assert page.locator("#steps").bounding_box() == steps and steps["height"] >= 44
    assert steps["y"] + steps["height"] - page.locator("#board").bounding_box()["y"] <= page.viewport_size["height"]


def test_a_position_has_an_address_and_keys_scroll_while_the_board_is_out_of_sight(report, open_page):
    page = open_page(f"{report}#game=3&ply=20")
    page.keyboard.press("ArrowDown")
    page.reload()
    assert "Action 21 of" in page.inner_text("#state") and page.inner_text("#list .current").startswith("3.")
    page.locator("#list a").first.click()
    page.wait_for_selector("#list li:first-child.current")
    page.go_back()
    page.wait_for_selector("#list li:nth-child(3).current")
    assert "Action 21 of" in page.inner_text("#state")
    page.click(".brand")  # Otherwise the browser would scroll the list, which was clicked last.
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("ArrowDown")
    page.wait_for_function("() => scrollY > 0")
    assert "Action 21 of" in page.inner_text("#state")


def test_a_link_opens_the_same_game_or_none_after_the_report_is_written_again(arena, report, open_page):
    page = open_page(report)
    links = {}
    for player in ("gen1", "random"):
        page.locator("#cross tr", has=page.locator("th.name", has_text=player)).locator("td a").first.click()
        page.wait_for_function("name => byId('list').innerText.split(name).length > 2", arg=player)
        page.click("[data-key=ArrowLeft]")
        links[player] = page.url, page.inner_html("#board"), page.locator("#list li").count()
    arena("rename", "gen1", "first")
    import_rows(arena, [("strong", "random", 9, 0), ("random", "strong", 0, 9)])
    arena("report", "report.html")
    for link, board, count in links.values():
        page = open_page(link)
        assert page.inner_html("#board") == board
        assert page.locator("#list li").count() == count
    arena("report", "report.html", "--exclude", "first", "--exclude", HOSTILE)
    page = open_page(links["gen1"][0])
    assert "which this report does not hold" in page.inner_text("#absent")
    assert page.is_hidden("#viewer")


def test_many_entrants_with_long_names_stay_under_five_megabytes(arena):
    import_league(arena, [f"{'疫<' * 95}{number}" for number in range(36)], lambda n: finished_game(n % 20))
    arena("report", "report.html")
    assert Path("report.html").stat().st_size < 5_000_000


def test_the_chart_as_a_file(arena):
    import_league(arena, NAMES)
    arena("elo", "--plot", "elo.png")
    arena("elo", "--plot", "elo.svg")
    assert Path("elo.png").read_bytes().startswith(b"\x89PNG")
    assert "Generation" in "".join(ElementTree.parse("elo.svg").getroot().itertext())
    assert ".png or .svg or .pdf" in arena("elo", "--plot", "elo.gif", status=2).error
