"""Finding and starting the installed browsers, and sharing their tabs between tests."""

import shutil

import pytest

from tests.support import PATIENCE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FIREFOX_PREFS = {
    # Playwright never hears that a page was restored from the back-forward cache, so it is off, as in Chromium.
    "browser.sessionhistory.max_total_viewers": 0,
    # These keep a tab in one process, instead of starting one for each site that it visits.
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "ui.prefersReducedMotion": 1,  # Without a GPU, an endless animation keeps a core busy.
}
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


def program_of(browser):
    """Return the path of a browser's executable, or skip the test."""
    path = next(filter(None, map(shutil.which, PROGRAMS[browser])), None)
    return path or pytest.skip(f"{browser} is not installed")


def launch(playwright, browser):
    path = program_of(browser)
    if browser == "chromium":
        return playwright.chromium.launch(executable_path=path, args=[*QUIET, "--force-prefers-reduced-motion"])
    # This channel drives an ordinary Firefox, by WebDriver BiDi.
    return playwright.firefox.launch(executable_path=path, channel="moz-firefox", firefox_user_prefs=FIREFOX_PREFS)


class TabPool:
    """One browser's tabs. Tests reuse them, since a new tab starts processes that cost more than most tests.

    Each tab has its own cookies and storage, like a separate visitor.

    Attributes:
        trouble: The script errors, dialogs and Content Security Policy violations since the last `reset`.
    """

    def __init__(self, browser):
        self._browser, self._idle, self._taken, self.trouble = browser, [], [], []

    def take(self, width, height):
        """Return a blank tab with a viewport of this size."""
        self._taken.append(page := self._idle.pop() if self._idle else self._new_tab())
        page.set_viewport_size({"width": width, "height": height})
        page.bring_to_front()
        return page

    def reset(self):
        """Blank the tabs that were taken, and make them available again."""
        while self._taken:
            page = self._taken.pop()
            page.goto("about:blank")
            page.context.clear_cookies()
            self._idle.append(page)
        self.trouble.clear()

    def _new_tab(self):
        page = self._browser.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        for event in ("pageerror", "dialog"):
            page.on(event, lambda happening: self.trouble.append(happening))
        page.on("console", lambda message: "Content Security" in message.text and self.trouble.append(message.text))
        return page
