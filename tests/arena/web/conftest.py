import functools

import pytest
from playwright.sync_api import sync_playwright

from arena import Arena
from tests.arena.web.browsers import PROGRAMS, TabPool, launch


@pytest.fixture(scope="package")
def _tab_pools():
    """Yield a function from a browser's name to its `TabPool`. Each browser starts when it is first needed."""
    with sync_playwright() as playwright:
        yield functools.cache(lambda name: TabPool(launch(playwright, name)))


@pytest.fixture(params=PROGRAMS)
def tabs(request, _tab_pools):
    pool = _tab_pools(request.param)
    yield pool
    pool.reset()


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
def open_page(tabs, printed):
    """Yield a function that opens a URL in a tab. At teardown, check that no page had an error or opened a dialog."""

    def open_(address, width=1200, height=None):
        page = tabs.take(width, height or (800 if width > 500 else 700))
        for with_token in printed[-1:]:
            page.goto(with_token.replace("/?", "/static/plot.css?"))  # This gives the browser its cookie.
        page.goto(address)
        return page

    yield open_
    assert tabs.trouble == []
