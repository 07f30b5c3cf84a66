"""The report in headless Chromium, and the chart."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

from records import Record, runs, write_sgf
from records.record import Seat
from records.store import open_store
from referee import Game
from tests.support import finished_game

HOSTILE = "</script><img src=x onerror=alert(1)>$\\frac$ 疫"
NAMES = [HOSTILE, "gen1", "random"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def import_league(arena, names, game_of=finished_game):
    seats = [Seat(name, generation=number if name != "random" else None) for number, name in enumerate(names)]
    pairs = [(doctor, plague) for doctor in seats for plague in seats if doctor != plague]
    Path("a.sgf").write_text(
        "".join(write_sgf(Record.of(game_of(n), doctor=d, plague=p)) for n, (d, p) in enumerate(pairs))
    )
    arena("import", "a.sgf")


@pytest.fixture
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


def test_the_page_works_offline_and_names_stay_text(arena, browser):
    import_league(arena, NAMES)
    with open_store(Path("arena.db"), "write") as store:
        for name in (HOSTILE, "_second"):
            runs.save(store, name, {}, 1)
            runs.add_losses(store, name, [runs.Loss(step, "value", 0, 0, 0, 1 / step, 2 / step) for step in (1, 2)])
    arena("report", "report.html")
    for width in (1200, 360):
        page, trouble = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
        for event in ("pageerror", "dialog", "console", "request"):
            page.on(event, lambda happening: trouble.append(happening))  # noqa: B023
        page.goto(Path("report.html").resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert HOSTILE in page.inner_text("#elo") and page.locator("img").count() == 0
        assert "_second" in page.text_content("#training") and "6 of the 6 games" in page.inner_text("#viewer")

        page.locator("#cross tr", has_text="gen1").last.locator("button").first.click()
        options = page.locator("#game option").all_inner_texts()
        assert len(options) == 2 and all("gen1" in option for option in options)
        game = finished_game(int(options[0].split(":")[0]) - 1)
        for keys, ply in (
            (["End"], game.ply),
            (["ArrowLeft"], game.ply - game.turn_lengths[-1]),
            (["Home", "ArrowRight", "ArrowDown"], 10),
        ):
            for key in keys:
                page.keyboard.press(key)
            assert f"Action {ply} of" in page.inner_text("#state")
            counts = [abs(markers) for markers in Game(game.tiles, game.history[:ply]).view().markers if markers]
            assert page.locator("#board rect[class] + text").all_text_contents() == [
                str(n).replace("6", "★") for n in counts
            ]
        assert page.locator("#compass circle[class]").count() == 2
        assert len(trouble) == 1, "the only request is for the page itself"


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
    assert ".png or .svg" in arena("elo", "--plot", "elo.gif", status=2).error
