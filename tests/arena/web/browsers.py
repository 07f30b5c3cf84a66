"""Finding the installed browsers."""

import shutil

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


def program_of(browser):
    """Return the path of a browser's executable, or skip the test."""
    path = next(filter(None, map(shutil.which, PROGRAMS[browser])), None)
    return path or pytest.skip(f"{browser} is not installed")
