"""The play and puzzle pages do what their controls promise, once, and fit a phone either way up."""

import pytest

from arena import Arena
from players.tactics.puzzles.puzzle import PuzzleKind
from players.tactics.puzzles.suite import shipped_suite
from tests.arena.web.clicks import choose, finish_turn, new_game, resign
from tests.support import import_league, query

pytestmark = pytest.mark.slow


def puzzle_number(kind, turns):
    return next(n for n, puzzle in enumerate(shipped_suite(), 1) if (puzzle.kind, puzzle.turns) == (kind, turns))


def click_three_times(page, selector):
    """Click one spot three times, letting the page settle in between, so that each click counts as a first."""
    box = page.locator(selector).bounding_box()
    for _ in range(3):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_function("() => !isSending && (shown.legal.length || shown.result)")


def hold_enter(page, selector):
    page.focus(selector)
    for _ in range(4):
        page.keyboard.down("Enter")
        page.wait_for_function("() => !isSending && (shown.legal.length || shown.result)")
    page.keyboard.up("Enter")


def test_repeated_clicks_and_a_held_key_neither_resign_nor_take_back_twice(url, open_page):
    page = new_game(open_page, url)
    finish_turn(page, 1)
    for repeat in (click_three_times, hold_enter):
        finish_turn(page, 3)
        repeat(page, "#resign")
        page.click("text=Play on")
        repeat(page, "#take-back")
        assert "turn 3" in page.inner_text("#state")
    page.click("#take-back")
    click_three_times(page, "text=Take back another")
    assert "turn 1" in page.inner_text("#state")
    assert Arena().games()[0].reason is None


def test_the_opponent_follows_the_side_and_a_rematch_keeps_the_position(url, open_page):
    Arena().match("mcts-10", "random", pairs=1, seed=1, openings="dealt")
    source = Arena().games()[0]
    page = open_page(f"{url}game/1")
    page.click("#turns li:nth-child(2) button")
    board = page.locator("#board .count").all_text_contents()
    page.click("#go-on")
    for side, opponent in (("Doctor", source.plague), ("Plague", source.doctor)):
        page.click(f".option b:text-is('{side}')")
        assert (page.input_value("[name=opponent]:checked") or page.input_value("[name=other]")) == opponent
    page.fill("[name=name]", "Typo")
    page.click("text=Start the game")
    page.wait_for_selector(".legal")
    assert page.locator("#board .count").all_text_contents() == board
    resign(page)
    assert query("SELECT name FROM entrants WHERE kind = 'person'") == []
    assert "the same position" in page.inner_text("#rematch-start")
    page.click("#rematch")
    page.wait_for_selector("h1 :text('Doctor')")
    finish_turn(page, 4)
    rematch, opening = Arena().show(3), 9 + sum(source.record.turn_lengths[:2])
    assert (rematch.tiles, rematch.history[: rematch.opening]) == (source.record.tiles, source.record.history[:opening])


def test_open_games_can_be_told_apart_and_a_level_keeps_its_label(url, open_page):
    finish_turn(new_game(open_page, url, options=["Easy"]), 1)
    page = new_game(open_page, url, options=["Easy"])
    assert "against Easy (mcts-100)" in page.inner_text("h1")
    page.goto(f"{url}play")
    fresh, begun = page.locator("#unfinished p").all_inner_texts()
    assert "no move yet, at turn 1" in fresh
    assert "game 1, at turn 3" in begun


def test_a_puzzle_keeps_its_task_and_answers_h_and_backspace(url, open_page):
    page = open_page(f"{url}puzzle/{puzzle_number(PuzzleKind.WIN, 3)}")
    while "legal" in (page.wait_for_selector(".legal, #state .good").get_attribute("class")):
        page.keyboard.press("h")
        choose(page, page.get_attribute(".hinted", "data-action"))
    assert "Solved" in page.inner_text("#state")
    page.keyboard.press("Backspace")
    page.wait_for_selector(".legal")
    page.click("#solution")
    page.wait_for_selector("#state :text('Solution, 1 of 5')")
    assert "Win within 3 turns" in page.inner_text("#goal")


def test_the_warning_goes_when_the_server_answers_again(url, open_page):
    page = open_page(f"{url}puzzle/1")
    page.wait_for_selector(".legal")
    page.evaluate("() => { window.realFetch = fetch; window.fetch = () => Promise.reject(new TypeError()); }")
    page.click("#solution")
    page.wait_for_selector("#warning:has-text('does not answer')")
    page.evaluate("() => { window.fetch = realFetch; }")
    page.wait_for_selector("#warning", state="hidden")
    assert "does not answer" not in page.inner_text("body")


@pytest.mark.parametrize(("width", "height"), [(360, 640), (640, 330), (844, 340)])
def test_on_a_phone_the_board_is_large_and_the_messages_are_on_the_screen(arena, url, open_page, width, height):
    def press(button):
        page.wait_for_selector(".legal")
        page.dispatch_event(button, "click")  # Firefox's driver would scroll a button to the centre before a click.

    def check(*parts):
        assert page.locator("#board").bounding_box()["width"] >= 225
        assert page.evaluate("scrollY") == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        boxes = [page.locator(part).bounding_box() for part in ("#board", "#compass", "#state", *parts)]
        assert max(box["y"] + box["height"] for box in boxes) <= height + 1

    import_league(arena, ["gen1", "gen2"])
    page = open_page(f"{url}game/1", width, height)
    check("#steps")
    page = open_page(f"{url}puzzle/1", width, height)
    press("#hint")
    page.wait_for_selector(".hinted")
    check("#hint", "#remark")
    page = new_game(open_page, url, size=(width, height))
    press("#hint")
    page.wait_for_selector(".hinted")
    check("#hint", "#remark")
    press("#resign")
    check("#confirm")
    button, question = (page.locator(part).bounding_box() for part in ("#resign", "#question"))
    assert question["y"] >= button["y"] + button["height"]
