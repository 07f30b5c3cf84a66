"""The page of runs in a real browser, on the large league, against what `generations` and `compare` say."""

import shutil
from contextlib import chdir

import pytest

from arena import Arena
from referee.support.suggestions import for_command_line
from tests.arena.web.leagues import GENERATIONS, RUNS, import_large_league
from tests.support import HOSTILE, import_rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def large_database(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("runs")):
        import_large_league()
        for number, run in enumerate(RUNS):
            Arena().edit(f"{run}-gen-*", set={"lr": (0.1, 0.01, 0.001)[number // 4]})
        for generation in range(GENERATIONS):
            Arena().edit(f"run?-gen-{generation:03}", generation=generation, set={"hours": generation / 2})
    return folder / "arena.db"


@pytest.fixture
def large(large_database):
    shutil.copy(large_database, "arena.db")


def said_by(method, *runs, **options):
    with for_command_line():
        return [sentence.replace("`", "") for sentence in method(*runs, **options).summary]


def wait_for_summary(page, selector, sentences):
    script = "([css, text]) => [...document.querySelectorAll(css)].map(p => p.textContent).join('|') === text"
    page.wait_for_function(script, arg=[f"{selector} p", "|".join(sentences)])


def test_registered_runs_have_the_conclusions_of_generations(large, url, open_page):
    page = open_page(url + "runs")
    wait_for_summary(page, "#conclusions", said_by(Arena().generations))
    assert page.locator("#runs td:first-child a").all_inner_texts() == RUNS
    assert page.locator("#elo-chart .band").count() > 1
    page.check("#runs [value=runA]")
    wait_for_summary(page, "#conclusions", said_by(Arena().generations, "runA"))
    assert page.locator("#checkpoints tbody tr").count() == len(Arena().generations("runA"))
    page.click("#checkpoints a:text('runA-gen-010')")
    assert page.inner_text("#attributes dl").split() == ["hours", "5.0", "lr", "0.1"]
    page.click("dd a:text-is('runA')")
    page.wait_for_selector("#runs [value=runA]:checked")


def test_grouping_axis_and_point_give_the_answer_of_compare(large, url, open_page):
    page = open_page(url + "runs", width=390)
    page.select_option("[name=by]", "lr")
    wait_for_summary(page, "#compared", said_by(Arena().compare, by="lr"))
    assert page.locator("#elo-chart .legend span").all_inner_texts() == ["lr=0.001", "lr=0.01", "lr=0.1"]
    page.select_option("[name=x]", "hours")
    wait_for_summary(page, "#compared", said_by(Arena().compare, by="lr", x="hours"))
    page.fill("[name=at]", "2.5")
    page.press("[name=at]", "Enter")
    wait_for_summary(page, "#compared", said_by(Arena().compare, by="lr", x="hours", at=2.5))
    elos = [str(round(group.elo)) for group in Arena().compare(by="lr", x="hours", at=2.5).groups]
    assert page.locator("#groups b").all_inner_texts() == elos
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.click("#groups a:text-is('0.1')")
    page.wait_for_selector("#runs [value=runD]:checked")
    assert page.locator("#runs :checked").count() == 4


def test_what_cannot_be_compared_says_why_and_names_stay_text(arena, url, open_page):
    import_rows(arena, [("a-gen-1", "a-gen-2", 2, 3), ("b-gen-1", "a-gen-1", 2, 3)])
    Arena().edit("a-gen-*", run="a", set={"note": HOSTILE})
    Arena().edit("b-gen-*", run="<b>")
    for generation in (1, 2):
        Arena().edit(f"?-gen-{generation}", generation=generation)
    page = open_page(url + "runs")
    assert page.locator("#runs td:first-child a").all_inner_texts() == ["<b>", "a"]
    wrong = {"by=lr": "attribute 'lr'", "x=hours": "'hours'", "x=sims": "simulations", "at=99": "Nothing is rated at"}
    for query, why in wrong.items():
        page.goto(f"{url}runs?{query}")
        assert why in page.inner_text("#problem")
        assert page.locator("#runs tbody tr").count() == 2
    page.goto(url + "runs?at=nan")
    assert "must be a number" in page.inner_text("main")
    page.goto(url + "entrant?name=a-gen-1")
    assert page.text_content("#attributes dd") == HOSTILE
    assert not page.is_visible("#diagnosis")  # It has no weights.
