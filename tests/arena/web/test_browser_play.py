"""Browser tests of games and puzzles: a game is stored once, and no unintended action is played."""

import os
import random
import signal
from pathlib import Path

import pytest

from arena import Arena
from arena.human.controls import MoveEditor
from arena.human.puzzle_play import PuzzlePlay
from players.tactics.puzzles.puzzle import PuzzleKind
from players.tactics.puzzles.suite import shipped_suite
from players.tactics.solver import find_win
from records.record import GameFlags
from tests.arena.web.clicks import choose, finish_turn, new_game, resign
from tests.support import free_ports, wait_for

pytestmark = pytest.mark.slow


def double_click(page, selector):
    """Double-click at human speed, so that the page has handled the first click before the second arrives."""
    page.locator(selector).first.scroll_into_view_if_needed()
    box = page.locator(selector).first.bounding_box()
    point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    if page.context.browser.browser_type.name == "chromium":
        page.mouse.click(*point, click_count=2, delay=60)
    else:  # Firefox sets the click count for real clicks, but not for those from its driver.
        page.mouse.click(*point)
        page.wait_for_timeout(60)
        second = "new MouseEvent('click', {detail: 2, bubbles: true, cancelable: true})"
        page.evaluate(f"point => document.elementFromPoint(...point).dispatchEvent({second})", list(point))


def click_twice_before_leaving(page, selector):
    page.eval_on_selector(selector, "button => { button.click(); button.click(); }")


def ply_of(page):
    return page.evaluate("shown.ply")


def test_a_whole_game_by_clicks_with_a_preview_a_hint_a_take_back_and_a_reload(url, open_page):
    page = new_game(open_page, url)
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


def test_a_game_outlasts_a_kill_and_a_stop_as_one_record(spawn, open_page, printed):
    (port,) = free_ports(1)
    # As in this process, the server's seeds are fixed. From one set-up in 400, the first choices would win in turn 3.
    Path("sitecustomize.py").write_text("import random, secrets\nsecrets.randbelow = random.Random(0).randrange\n")

    def serve():
        server = spawn("serve", "--port", port, env=os.environ | {"PYTHONPATH": str(Path.cwd())})
        printed.append(wait_for(lambda: server.out).strip())
        return server, printed[-1].partition("?")[0]

    server, url = serve()
    page = new_game(open_page, url)
    finish_turn(page, 1)
    server.process.kill()
    page.wait_for_selector("#warning:visible")
    server, _ = serve()
    page.wait_for_selector("#warning:has-text('new token')")
    page.evaluate("address => fetch(address)", printed[-1])  # As when the new address is opened in another tab.
    page.click("#resume")
    finish_turn(page, 3)
    server.process.send_signal(signal.SIGTERM)
    server.finish(143)
    serve()
    page.goto(printed[-1])
    page.goto(f"{url}play")
    page.click("[data-resume]")
    page.wait_for_selector("#state :text('turn 5')")
    resign(page)
    (game,) = Arena().games()
    assert (game.id, game.plague, game.winner, game.reason, game.turns) == (1, "Mei", "doctor", "resignation", 5)


def test_a_double_click_counts_once(url, open_page):
    page = open_page(f"{url}play")
    click_twice_before_leaving(page, "#new-game button")
    page.wait_for_selector(".legal")
    assert open_page(f"{url}play").locator("#unfinished a").count() == 1
    page.bring_to_front()
    while "turn 5" not in page.inner_text("#state"):
        version = page.evaluate("shown.version")
        ends_turn = page.evaluate("shown.prompt").endswith("place: 1.")
        double_click(page, ".legal")
        page.wait_for_function("before => shown.version > before && shown.legal.length", arg=version)
        assert page.evaluate("shown.version") == version + 1 or ends_turn or not page.evaluate("shown.canUndo")
    double_click(page, "#take-back")
    page.wait_for_selector("#state :text('turn 3')")
    resign(page)
    assert Arena().games()[0].turns == 3
    click_twice_before_leaving(page, "#rematch")
    page.wait_for_selector("h1 :text('Doctor')")
    assert open_page(f"{url}play").locator("#unfinished a").count() == 1


def test_a_stale_tab_catches_up_and_acts_on_nothing_that_it_has_not_shown(url, open_page):
    page = new_game(open_page, url)
    finish_turn(page, 1)
    stale = open_page(page.url)
    stale.wait_for_selector("#take-back:enabled")
    stale.evaluate("clearTimeout(timer); newestRequest++")  # As a browser puts a tab in the background to sleep.
    page.bring_to_front()
    finish_turn(page, 3)
    stale.bring_to_front()
    stale.click("#take-back")
    stale.wait_for_selector("#remark:has-text('was ignored')")
    assert "turn 5" in stale.inner_text("#state") and Arena().games()[0].turns == 4
    choose(stale)
    page.bring_to_front()
    page.wait_for_selector("#remark:has-text('caught up')")
    assert ply_of(page) == ply_of(stale)


def test_the_form_keeps_its_opponent_under_tab_and_refuses_bad_names(url, open_page):
    page = open_page(f"{url}play")
    page.focus("[name=opponent]:checked")
    for _ in range(4):
        page.keyboard.press("Tab")
    assert page.get_attribute("[name=opponent]:checked", "value") == "random"
    for name, words in (("alphabeta-10", "reserved"), ("n" * 201, "200 characters, not 201")):
        page.focus("[name=name]")
        page.fill("[name=name]", "")
        page.keyboard.insert_text(name)
        page.click("text=Start the game")
        page.wait_for_selector(f"#problem:has-text('{words}')")


def test_playing_from_a_position_offers_its_opponent_and_is_stored_only_once_the_person_moves(url, open_page):
    library = Arena()
    library.match("mcts-10", "random", pairs=1, seed=1, openings="dealt")
    source = library.show(1)
    page = open_page(f"{url}game/1")
    page.click("#turns li:nth-child(2) button")
    counts = page.locator("#board .count").all_text_contents()
    page.click("#go-on")
    page.click("text=Start the game")
    page.wait_for_selector("#state :text('turn 3')")
    assert page.locator("#board .count").all_text_contents() == counts and library.count_games() == 2
    finish_turn(page, 3)
    record = library.show(3)
    assert (record.doctor.name, record.opening) == (source.doctor.name, 9 + sum(source.turn_lengths[:2]))
    assert record.kind == GameFlags.PERSON | GameFlags.UNRATED
    page.goto(f"{url}game/3")
    assert page.locator("#turns .tag").count() == 2 and "not rated" in page.inner_text(".heading")


def open_puzzle(open_page, url, kind, turns):
    number, puzzle = next((n, p) for n, p in enumerate(shipped_suite(), 1) if (p.kind, p.turns) == (kind, turns))
    return open_page(f"{url}puzzle/{number}", 360), puzzle


def test_a_win_is_played_to_its_end_with_the_task_in_view(url, open_page):
    page, puzzle = open_puzzle(open_page, url, PuzzleKind.WIN, 2)
    choices = []
    while (play := PuzzlePlay(puzzle, choices)).editor:
        turn = find_win(play.game, play.rest.turns).actions
        choices.append(turn[len(play.editor.actions)])
        choose(page, choices[-1])
        assert 0 <= page.locator("#goal").bounding_box()["y"] < page.locator("#compass").bounding_box()["y"] < 700
    assert "Solved" in page.inner_text("#state") and page.locator(".winning").count()
    page.click("#solution")
    for step in (1, 2, 3):
        page.wait_for_selector(f"#state :text('Solution, {step} of 3')")
        assert bool(page.locator(".winning").count()) == (step == 3)
        page.click("#solution")


def test_a_wrong_try_is_refuted_on_the_board(url, open_page):
    page, puzzle = open_puzzle(open_page, url, PuzzleKind.DEFENCE, 1)
    for place in puzzle.game().legal_actions():
        editor, choices = MoveEditor(puzzle.game(), autoplay=True), []
        while not editor.is_complete:
            legal = editor.game.legal_actions()
            choices.append(place if place in legal and not choices else legal[0])
            editor.play(choices[-1])
        if not puzzle.is_solved_by(editor.actions):
            break
    for action in choices:
        choose(page, action)
    assert "wins at once" in page.inner_text("#state") and page.locator(".winning").count()
    page.click("#undo")
    page.wait_for_selector(".legal")
