"""Pages and links follow an entrant through a rename, and say the true reason for what they cannot show."""

from pathlib import Path

import pytest

from arena import Arena
from records.db import tournaments
from records.db.database import open_store
from records.record import GameFlags
from tests.arena.web.leagues import import_large_league
from tests.support import finished_game, import_league, query, save_checkpoint, sgf_of, start_of

pytestmark = pytest.mark.slow

OLD, NEIGHBOUR = "runL-gen-020", "runL-gen-019"


def test_open_pages_and_old_links_follow_a_rename_and_report_a_removal(arena, url, open_page):
    import_large_league()
    entrant = open_page(f"{url}entrant?name={OLD}")
    games = open_page(url + entrant.get_attribute("text=All its games", "href")[1:])
    league = open_page(f"{url}?first={OLD}&second={NEIGHBOUR}")
    league.wait_for_selector("#comparison :text('their 2 rated games')")
    link = url + games.get_attribute(f"#list a:text('{OLD}')", "href")[1:]
    assert "6 games" in games.inner_text("#list")

    arena("rename", OLD, "best")
    arena("rename", "runA-gen-000", OLD)  # Another entrant takes over the name.
    for page, selector in ((entrant, "h1:text('best')"), (games, "#list a:text('best')"), (league, "#comparison")):
        page.bring_to_front()
        page.wait_for_selector(f"{selector}:has-text('best')")
        assert page.is_hidden("#warning")
    assert "their 2 rated games" in league.inner_text("#comparison")
    assert open_page(link).inner_text("h1") == "best"

    arena("remove", "best", "--yes")
    for page, part in ((entrant, "#warning"), (games, "#warning"), (league, "#comparison")):
        page.bring_to_front()
        page.wait_for_selector(f"{part}:has-text('has been removed')")
    assert f"'{OLD}' has been removed" in open_page(link).inner_text("#message")


def test_a_tournaments_page_follows_its_rename(arena, url, open_page):
    import_league(arena, ["gen1", "gen2"])
    page = open_page(f"{url}tournament?name=imported")
    arena("rename", "imported", "spring", "--tournament")
    page.wait_for_selector("h1:text('spring')")
    page.goto(f"{url}games?tournament=imported")
    assert page.input_value("[name=tournament]") == "spring"


def test_two_who_have_met_are_never_said_not_to_have(arena, url, open_page):
    arena("tournament", "random", "mcts-3", "--pairs", 2, "--seed", 1)
    arena("match", "mcts-10", "random", "--sprt", 0, 5, "--pairs", 3, "--seed", 1)
    arena("match", "mcts-10", "mcts-3", "--play-setup", "--pairs", 1, "--seed", 1)
    page = open_page(f"{url}?first=mcts-10&second=random")
    page.wait_for_selector("#comparison :text('their 6 rated games')")
    page.select_option("[name=second]", "mcts-3")
    page.wait_for_selector("#comparison :text('do not count')")
    page.click("text=their 2 games")
    page.wait_for_selector("#list :text('2 games')")
    page.select_option("[name=opponent]", "mcts-10")
    page.wait_for_selector("#list :text('0 games')")


def test_an_empty_league_gives_its_reason_as_that_changes(arena, url, open_page):
    page = open_page(url)
    assert "Register a network" in page.inner_text("#empty")
    arena("register", save_checkpoint("a.pt"))
    page.wait_for_selector("#empty:has-text('has 1 entrant, but no games')")
    Path("a.sgf").write_text(sgf_of(start_of(), "ann", "bob"))
    arena("import", "a.sgf")
    page.wait_for_selector("#empty:has-text('None of the stored games is finished')")
    Path("b.sgf").write_text(sgf_of(finished_game(0), "ann", "bob", kind=GameFlags.PERSON))
    arena("import", "b.sgf")
    page.wait_for_selector("#empty:has-text('left out 1 game played by people')")
    page.check("[name=include]")
    page.wait_for_selector("#elo")


def test_a_sequential_test_with_half_a_pair_is_shown_as_a_match(url, open_page):
    name = Arena().match("mcts-10", "random", sprt=(0, 5), pairs=1, seed=1).tournament
    query("DELETE FROM games WHERE id = 2")
    with open_store(Path("arena.db")) as store:
        bounds = tournaments.find(store, name).sprt
    page = open_page(f"{url}tournament?name={name}")
    page.wait_for_selector("h2:has-text('mcts-10 against random')")
    assert f"A sequential test of {bounds}" in page.inner_text("#tournament")
    assert page.locator("#elo, #cross").count() == 0
