import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support import PATIENCE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_page(browser):
    """Opens an address, and at the end checks that no page had an error or opened a dialog."""
    trouble = []

    def open_(address, width=1200, **options):
        page = browser.new_page(viewport={"width": width, "height": 800 if width > 500 else 700}, **options)
        page.set_default_timeout(1000 * PATIENCE)
        for event in ("pageerror", "dialog"):
            page.on(event, lambda happening: trouble.append(happening))
        page.on("console", lambda message: "Content Security" in message.text and trouble.append(message.text))
        page.goto(address)
        return page

    yield open_
    assert trouble == []
