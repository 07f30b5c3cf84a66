import pytest
from playwright.sync_api import sync_playwright

from arena import Arena
from tests.arena.web.browsers import PROGRAMS, QUIET, program_of
from tests.support import PATIENCE


@pytest.fixture(params=PROGRAMS, scope="module")
def browser(request):
    path = program_of(request.param)
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=path, args=QUIET)
        else:  # This channel drives an ordinary Firefox, by WebDriver BiDi.
            # Playwright never hears that a page was restored from the back-forward cache, so it is off, as in Chromium.
            no_cache = {"browser.sessionhistory.max_total_viewers": 0}
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox", firefox_user_prefs=no_cache)


@pytest.fixture
def printed():
    """The addresses that the test's servers have printed, each with its token."""
    return []


@pytest.fixture
def url(printed):
    """Start a server, and yield its root URL without the token."""
    with Arena().serve(port=0, wait=False) as server:
        printed.append(server.url)
        yield server.url.partition("?")[0]


@pytest.fixture
def open_page(browser, printed):
    """Yield a function that opens a URL. At teardown, check that no page had an error or opened a dialog."""
    trouble, pages = [], []

    def open_(address, width=1200, height=None):
        page = browser.new_page(viewport={"width": width, "height": height or (800 if width > 500 else 700)})
        pages.append(page)
        page.set_default_timeout(1000 * PATIENCE)
        for event in ("pageerror", "dialog"):
            page.on(event, lambda happening: trouble.append(happening))
        page.on("console", lambda message: "Content Security" in message.text and trouble.append(message.text))
        for with_token in printed[-1:]:
            page.goto(with_token.replace("/?", "/static/plot.css?"))  # This gives the browser its cookie.
        page.goto(address)
        return page

    yield open_
    for page in pages:
        page.context.close()
    assert trouble == []
