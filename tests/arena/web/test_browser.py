"""The server's pages in headless Chromium."""

import random

import pytest

from arena import Arena
from arena.human.controls import MoveEditor
from players.tactics.suite import shipped_suite
from tests.support import HOSTILE, import_league


@pytest.fixture
def url():
    with Arena().serve(port=0, wait=False) as server:
        yield server.url


def choose(page, action=None, how="click"):
    """Make one choice, by default the first, and wait until the page shows what follows."""
    target = page.wait_for_selector(".legal" if action is None else f".legal[data-action='{action}']")
    getattr(target, how)()
    page.wait_for_function("target => !target.isConnected", arg=target)


def finish_turn(page, turn):
    while f"turn {turn}" in page.inner_text("#state"):
        choose(page)
    page.wait_for_selector(".legal")


def test_a_whole_game_by_clicks_with_a_preview_a_hint_a_take_back_and_a_reload(url, open_page):
    page = open_page(f"{url}play")
    page.fill("[name=name]", "Mei")
    page.click("text=Start the game")
    page.hover("#compass .legal")
    assert page.locator("#previews .route").count() and "compass" in page.inner_text("#state")
    first = page.inner_html("#board")
    finish_turn(page, 1)
    page.click("#take-back")
    page.wait_for_selector("#state :text('turn 1')")
    page.hover("#compass .legal")
    assert page.inner_html("#board") == first
    page.click("#hint")
    page.wait_for_selector(".hinted")
    assert "Hint from expert" in page.inner_text("#remark")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.wait_for_selector("#undo:enabled")
    state = page.inner_text("#state")
    page.reload()
    page.wait_for_selector("#undo:enabled")
    assert page.inner_text("#state") == state

    chance = random.Random(0)
    while "legal" in (page.wait_for_selector(".legal, #after:visible").get_attribute("class") or ""):
        choose(page, chance.choice(page.eval_on_selector_all(".legal", "all => all.map(each => each.dataset.action)")))
    (game,) = Arena().games()
    assert (game.tournament, game.plague, game.doctor) == ("people", "Mei", "random") and game.position().is_over
    assert f"{getattr(game, game.winner)} wins" in page.inner_text("#state") and page.locator(".winning").count()
    page.click("#rematch")
    page.wait_for_selector("h1 :text('Doctor')")


def test_the_table_follows_a_real_tournament(url, open_page, spawn):
    page = open_page(url)
    assert "No games to rate yet" in page.inner_text("main")
    spawn("tournament", "random", "mcts-10", "mcts-20", "--pairs", 10**6, "--workers", 1)
    page.wait_for_selector("#activity progress[value]")
    page.click("#elo th:text('Name')")
    before = page.inner_text("#elo tbody")
    page.wait_for_function("before => document.querySelector('#elo tbody').innerText !== before", arg=before)
    names = page.locator("#elo td.name a").all_inner_texts()
    assert names == sorted(names) and page.locator("#latest tbody tr").count() == 8


def test_filtering_and_comparing(arena, url, open_page):
    import_league(arena, [HOSTILE, "gen1", "gen2", "random"])
    page = open_page(url)
    page.fill("#filter", "GEN")
    assert page.locator("#elo tbody tr:visible").count() == 2
    page.select_option("[name=first]", HOSTILE)
    page.wait_for_url("**first=*")
    page.select_option("[name=second]", "random")
    page.wait_for_selector("#comparison :text('better than random')")
    row = next(row for row in Arena().elo(anchor="random").players if row.name == HOSTILE)
    page.reload()
    assert f"{row.elo:+.0f} Elo (95%: {row.low:+.0f} to {row.high:+.0f})" in page.inner_text("#comparison")


def test_a_game_is_analysed_and_gone_on_with(arena, url, open_page):
    import_league(arena, ["gen1", "gen2"])
    page = open_page(f"{url}game/1")
    page.click("#analyse")
    page.locator("#turns button", has=page.locator(".mistake")).first.click()
    assert page.locator("#chances .mistake").count() == page.locator("#turns .mistake").count()
    assert "Better was" in page.inner_text("#comment") or "decided it" in page.inner_text("#comment")
    page.click("#better")
    assert page.locator("#board .route.better").count() == 1
    page.click("#turns li:nth-child(4) button")
    counts = page.locator("#board .count").all_text_contents()
    page.click("#go-on")
    page.click("text=Start the game")
    page.wait_for_selector("#state :text('turn 5')")
    assert page.locator("#board .count").all_text_contents() == counts


def test_a_puzzle_is_solved_by_touch_and_pages_fit_a_phone(arena, url, open_page):
    import_league(arena, [HOSTILE, "gen1", "random"])
    page, puzzle = open_page(f"{url}puzzle/1", 360, has_touch=True, color_scheme="dark"), shipped_suite()[0]
    editor = MoveEditor(puzzle.game(), autoplay=True)
    while not editor.is_complete:
        choose(page, action := puzzle.solution[len(editor.actions)], "tap")
        editor.play(action)
    assert "Solved" in page.inner_text("#state")
    for path in ("", "games", "game/1", "tournaments", "tournament?name=imported", "entrant?name=gen1", "runs", "play"):
        page.goto(url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_networks_thoughts_lie_over_the_board_and_equal_inspects(url, open_page):
    library = Arena()
    library.match("starter", "mcts-10", pairs=1, seed=1)
    ply = library.show(1).opening
    expected = library.inspect("starter", 1, ply=ply)
    page = open_page(f"{url}game/1#ply={ply}")
    page.select_option("#network", "starter")
    page.wait_for_selector("#thoughts table")
    shown = page.locator(".priors text").all_text_contents()
    assert sorted(shown) == sorted(f"{each.prior:.0%}" for each in expected.actions)
    assert expected.line_in_words in page.inner_text("#thoughts")
    page.select_option("#beside", "starter")
    page.wait_for_selector(".priors.network-1 text")
    page.click("#analyse")
    page.wait_for_selector("#chances .own", state="attached")
    assert "starter's own value" in page.inner_text("#own") and "opening" in page.inner_text("#turns")
