"""Browser tests of the ratings and game pages: each shows current data, or says that its data is stale."""

import signal
from itertools import pairwise

import pytest

from arena import Arena
from arena.ratings.tables.standings import Scope, rate
from records.db.database import open_store
from tests.support import HOSTILE, finished_game, import_league, wait_for

pytestmark = pytest.mark.slow

LONG = [f"resnet-20x256-selfplay-lr0.002-batch1024-run7-generation-{number:03}" for number in (1, 2, 3)]


def test_the_table_follows_a_real_tournament(url, open_page, spawn):
    page = open_page(url)
    assert "No games to rate yet" in page.inner_text("main")
    spawn("tournament", "random", "mcts-10", "mcts-20", "--pairs", 10**6, "--workers", 1)
    page.wait_for_selector("#activity progress[value]")
    page.wait_for_selector("#latest tbody tr:nth-child(8)")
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
    page.select_option("[name=first]", page.get_attribute("[name=first] [title*=script]", "value"))
    page.wait_for_url("**first=*")
    page.select_option("[name=second]", "random")
    page.wait_for_selector("#comparison :text('better than random')")
    row = next(row for row in Arena().elo(anchor="random").players if row.name == HOSTILE)
    page.reload()
    assert f"{row.elo:+.0f} Elo (95%: {row.low:+.0f} to {row.high:+.0f})" in page.inner_text("#comparison")


def test_better_than_next_is_of_the_row_below(arena, url, open_page):
    arena("tournament", "random", "mcts-3", "mcts-10", "query", "--pairs", 4, "--seed", 1, "--workers", 1)
    page = open_page(url)
    with open_store(Arena().path) as store:
        table = rate(store, Scope()).table
    for change in (
        lambda: page.fill("#filter", "r"),
        lambda: page.fill("#filter", ""),
        page.locator("#elo th:text('Name')").click,
    ):
        change()
        names = page.locator("#elo tr:visible td.name a").all_inner_texts()
        wanted = []
        for name, below in pairwise(names):
            wanted.append(f"{table.difference(name, below).chance_positive[0]:.0%}")
        shown = page.locator("#elo tr:visible [data-chance]").all_inner_texts
        wait_for(lambda shown=shown, wanted=wanted: shown() == [*wanted, ""])


def test_a_comparison_names_who_is_chosen_and_opens_the_games_that_it_counts(arena, url, open_page):
    arena("match", "mcts-10", "random", "--pairs", 2, "--workers", 1)
    arena("match", "mcts-10", "random", "--pairs", 3, "--play-setup", "--name", "test", "--workers", 1)
    page = open_page(f"{url}?first=gone&second=random")
    assert "is named 'gone'" in page.inner_text("#comparison") and page.input_value("[name=first]") == "gone"
    page.goto(url)
    page.focus("[name=first]")
    leader = page.input_value("[name=first]")
    arena("match", "alphabeta-1", "mcts-10", "--pairs", 4, "--name", "new", "--workers", 1)
    page.wait_for_selector("#elo :text('alphabeta-1')")
    assert page.input_value("[name=first]") == leader and f"{leader} is" in page.inner_text("#comparison")
    assert page.locator("[name=tournament] option[value=new]").count() == 1
    page.click("text=their 4 rated games")
    page.wait_for_selector("#list :text('4 games')")
    page.uncheck("[name=rated]")
    page.wait_for_selector("#list :text('10 games')")
    page.go_back()
    page.wait_for_selector("#list :text('4 games')")
    assert page.is_checked("[name=rated]")


def test_a_page_says_when_it_cannot_follow(arena, spawn, open_page):
    import_league(arena, ["gen1", "gen2"])
    server = spawn("serve", "--port", 0)
    page = open_page(wait_for(lambda: server.out).strip().replace("/?", "/entrant?name=gen1&"))
    server.process.send_signal(signal.SIGSTOP)
    page.wait_for_selector("#warning:has-text('does not answer')")
    server.process.send_signal(signal.SIGCONT)
    page.wait_for_selector("#warning", state="hidden")


def test_the_analysis_and_the_better_turn_outlast_a_reload(arena, url, open_page):
    import_league(arena, ["gen1", "gen2"])
    page = open_page(f"{url}game/1")
    page.click("#analyse")
    page.locator("#turns button", has=page.locator(".mistake")).first.click()
    assert page.locator("#chances .mistake").count() == page.locator("#turns .mistake").count()
    comment = page.inner_text("#comment")
    assert "Better was" in comment or "decided it" in comment
    page.click("#better")
    board = page.inner_html("#board")
    page.reload()
    page.wait_for_selector("#board .route.better", state="attached")
    assert (page.inner_html("#board"), page.inner_text("#comment")) == (board, comment)


def test_long_names_show_what_differs_and_pages_fit(arena, url, open_page):
    import_league(arena, [*LONG, "random"], lambda number: finished_game(number % 4))
    for width in (1200, 360):
        page = open_page(f"{url}games", width)
        assert page.locator("table.games").evaluate("table => table.offsetWidth <= table.parentNode.clientWidth")
        assert "…generation-002" in page.inner_text("table.games") and page.locator(f"a[title='{LONG[1]}']").count()
        page.goto(f"{url}game/1")
        assert page.locator("#state").evaluate("state => state.scrollHeight <= state.clientHeight")
    pages = (
        "",
        "games",
        "game/1",
        "tournaments",
        "tournament?name=imported",
        f"entrant?name={LONG[0]}",
        "runs",
        "play",
    )
    for path in pages:
        page.goto(url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert (LONG[0] in page.inner_text("main")) == path.startswith("entrant"), path


def test_a_networks_thoughts_lie_over_the_board_and_equal_inspects(url, open_page):
    library = Arena()
    library.match("starter", "mcts-10", pairs=1, seed=1)
    ply = library.show(1).opening
    expected = library.inspect("starter", 1, ply=ply)
    page = open_page(f"{url}game/1#ply={ply}&network=starter")
    page.wait_for_selector("#thoughts table")
    shown = page.locator(".priors text").all_text_contents()
    assert sorted(shown) == sorted(f"{100 * each.prior:.0f}" for each in expected.actions)
    assert expected.line_in_words in page.inner_text("#thoughts")
    page.select_option("#beside", "starter")
    page.wait_for_selector(".priors.network-1 text")
    page.click("#analyse")
    page.wait_for_selector("#chances .own", state="attached")
    assert "starter's own value" in page.inner_text("#own") and "opening" in page.inner_text("#turns")
