"""The viewer's board, comment and priors describe one decision, and a forfeit is told as one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from arena import Arena
from referee import Game, Reason, Side
from referee.types import Outcome
from tests.support import altered_player, finished_game, free_ports, register_bot, save_checkpoint, sgf_of

pytestmark = pytest.mark.slow


@pytest.fixture
def mistake(arena):
    """Store a game (1), and copies that stop at its last mistake, unfinished (2) and resigned (3). Return that turn."""
    game = finished_game(0)
    Path("a.sgf").write_text(sgf_of(game, "ann", "bob"))
    arena("import", "a.sgf")
    turn = [turn for turn in Arena().analyse(1).turns if turn.mistake][-1]
    cut = Game(game.tiles, game.history[: start_of_turn(turn) + len(turn.actions)])
    resigned = Outcome(Reason.RESIGNATION, Side(turn.side).other)
    Path("b.sgf").write_text(sgf_of(cut, "ann", "bob") + sgf_of(cut, "ann", "cy", outcome=resigned))
    arena("import", "b.sgf")
    return turn


def start_of_turn(turn):
    return 9 + sum(finished_game(0).turn_lengths[: turn.turn - 1])


def markers_on(page):
    return page.locator("#board .count").all_text_contents()


def markers_at(ply):
    game = finished_game(0)
    return [str(abs(n)).replace("6", "★") for n in Game(game.tiles, game.history[:ply]).view().markers if n]


def test_the_board_the_comment_and_the_priors_are_of_one_decision(mistake, url, open_page):
    ply = start_of_turn(mistake)
    priors = sorted(f"{100 * each.prior:.0f}" for each in Arena().inspect("starter", 1, ply=ply).actions)
    page = open_page(f"{url}game/1")
    page.click("#analyse")
    page.wait_for_selector("#turns .mistake")

    def check(route):
        page.wait_for_selector("#compass .priors text")
        assert sorted(page.locator(".priors text").all_text_contents()) == priors
        assert markers_on(page) == markers_at(ply)
        assert mistake.comment in page.inner_text("#comment")
        assert page.locator(f"#board .route.{route}").count() == 1
        assert page.get_attribute("#go-on", "href").endswith(f"ply={ply}")

    page.click(f"#turns li:nth-child({mistake.turn}) button")
    page.click("#better")
    assert page.get_attribute("#go-on", "href").endswith(f"ply={ply}")
    page.select_option("#network", "starter")
    check("better")
    page.reload()
    page.wait_for_selector("#board .route.better", state="attached")
    check("better")
    page.click("#better")
    check("played")
    page.click("#turns li:first-child button")
    page.click(f"#turns li:nth-child({mistake.turn}) button")
    check("played")
    page.select_option("#network", "")
    assert markers_on(page) == markers_at(ply + len(mistake.actions))
    assert mistake.comment in page.inner_text("#comment")


def test_a_mistake_on_the_last_turn_is_explained(mistake, url, open_page):
    for game in (2, 3):
        page = open_page(f"{url}game/{game}#analysis=1")
        page.wait_for_selector("#turns li:last-child .mistake")
        assert page.inner_text("#comment").count("Better was") >= 1
        page.click("#turns li:last-child button")
        assert mistake.comment in page.inner_text("#comment")
        assert page.locator("#board .route.played").count() == 1


def test_networks_are_named_legible_kept_by_a_pasted_link_and_leave_the_arrows_alone(arena, url, open_page):
    Path("a.sgf").write_text(sgf_of(finished_game(0), "ann", "bob"))
    arena("import", "a.sgf")
    arena("register", save_checkpoint("a.pt"), "--name", "mine", "--sims", 2)
    page = open_page(f"{url}game/1", 360)
    page.evaluate("location.hash = '#ply=9&network=mine&beside=starter'")
    page.wait_for_selector(".priors.network-1 text")
    assert page.locator("#thoughts th[colspan='3']").all_inner_texts() == ["mine", "starter"]
    pixels = "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    assert page.locator("#compass .priors text").first.evaluate(pixels) >= 12

    link = page.url
    arena("rename", "mine", "ours")
    page = open_page(link)
    page.wait_for_selector("#thoughts th:text('ours')")
    page.focus("#go-on")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")  # A list that was reached by keyboard is chosen from by keyboard.
    page.keyboard.press("ArrowRight")
    assert (page.input_value("#network"), page.evaluate("document.activeElement.id")) == ("starter", "network")
    assert "Before turn 2" in page.inner_text("#state")
    page.dispatch_event("#network", "pointerdown")
    page.keyboard.press("ArrowUp")
    assert (page.input_value("#network"), page.evaluate("document.activeElement.id")) == ("starter", "network")
    assert page.inner_text("#turns .current").startswith("1.")


def test_a_remote_players_forfeits_say_who_when_and_why(arena, spawn, url, open_page):
    endpoint, secret = f"tcp://127.0.0.1:{free_ports(1)[0]}", Arena().register(remote=True, name="guest").secret
    environment = os.environ | {"ARENA_ENDPOINT": endpoint, "ARENA_NAME": "guest", "ARENA_SECRET": secret}
    for first_illegal_ply, options in ((20, ["--name", "late", "--openings", "dealt"]), (1, ["--play-setup"])):
        illegal = f"min(set(range(61)) - set(legal)) if ply >= {first_illegal_ply} else action"
        source = altered_player('"actions": [action]', f'"actions": [{illegal}]')
        run = spawn("tournament", "guest", "mcts-10", "--pairs", 1, "--seed", 1, "--listen", endpoint, *options)
        subprocess.run([sys.executable, "-c", source], env=environment, timeout=120, check=False)
        run.finish()
    arena("report", "report.html", "--include", "played-setup")
    for game in Arena().games():
        when = f"in turn {game.turns}" if game.tournament == "late" else "during the set-up"
        words = f"guest ({'Doctor' if game.doctor == 'guest' else 'Plague'}) forfeited by illegal moves {when}."
        for address in (f"{url}game/{game.id}", f"{Path('report.html').resolve().as_uri()}#game={game.id}"):
            page = open_page(address)
            assert words in page.inner_text("#state")
            assert page.locator("#viewer .played").count() == 0
        assert words in page.inner_text("#list .current")
        page.keyboard.press("ArrowLeft")
        assert "forfeit" not in page.inner_text("#state")
    assert Arena().count_games() == 4


def test_a_tournaments_page_says_who_was_withdrawn(arena, url, open_page):
    register_bot(arena, "raise SystemExit(3)")
    arena("tournament", "bot", "random", "query", "--pairs", 1, "--name", "cup", status=1)
    page = open_page(f"{url}tournament?name=cup")
    assert re.search("bot was withdrawn at .*: it crashed 3 times", page.inner_text("#withdrawn"))
    assert str(Path.cwd()) not in page.inner_text("#withdrawn")
