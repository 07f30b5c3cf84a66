"""The main pages in WebKit, the engine of Safari.

Playwright drives only its own build of WebKit, so this test speaks WebDriver to the system's WebKitGTK.
"""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support import PATIENCE, free_ports, import_league, wait_for

pytestmark = pytest.mark.slow


class WebDriverPage:
    """The few WebDriver commands that the test needs."""

    def __init__(self, client):
        self.client = client
        self.session = client.post("/session", json={"capabilities": {}}).json()["value"]["sessionId"]

    def send(self, command, **body):
        answer = self.client.post(f"/session/{self.session}/{command}", json=body)
        assert answer.is_success, answer.text
        return answer.json()["value"]

    def wait_for(self, selector, text=""):
        script = "return [...document.querySelectorAll(arguments[0])].find(e => e.textContent.includes(arguments[1]))"
        return wait_for(lambda: self.send("execute/sync", script=script, args=[selector, text]))

    def click(self, selector, text=""):
        (element,) = self.wait_for(selector, text).values()
        self.send(f"element/{element}/click")


@pytest.fixture
def page():
    if not (shutil.which("WebKitWebDriver") and shutil.which("xvfb-run")):
        pytest.skip("WebKitWebDriver or xvfb-run is not installed")
    (port,) = free_ports(1)
    command = [
        "xvfb-run",
        "-a",
        "-s",
        "-screen 0 1280x1024x24",
        "WebKitWebDriver",
        "--host=127.0.0.1",
        f"--port={port}",
    ]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=PATIENCE)

    def is_ready():
        with suppress(httpx.TransportError):
            return client.get("/status").is_success

    with subprocess.Popen(command, start_new_session=True) as driver, client:
        try:
            wait_for(is_ready)
            yield WebDriverPage(client)
        finally:
            os.killpg(driver.pid, signal.SIGTERM)


def test_the_league_the_viewer_a_game_a_puzzle_and_the_report_work(arena, url, printed, page):
    import_league(arena, ["gen1", "gen2"])
    page.send("url", url=printed[-1])
    page.click("#elo a", "gen1")
    page.wait_for("h1", "gen1")
    arena("rename", "gen1", "first")
    page.wait_for("h1", "first")

    page.send("url", url=f"{url}game/1#ply=9&analysis=1&network=starter")
    page.wait_for("#compass .priors text")
    page.click("#turns .mistake")
    page.click("#better")
    page.wait_for("#board .route.better")
    page.click("#go-on")
    page.click("button", "Start the game")
    page.wait_for("#state", "Your move")
    page.click("#resign")
    page.click("#confirm")
    page.wait_for("#state", "by resignation")

    page.send("url", url=f"{url}puzzle/1")
    page.wait_for(".legal")
    page.click("#hint")
    page.click(".hinted")
    page.wait_for("#undo:enabled")

    arena("report", "report.html")
    page.send("url", url=Path("report.html").resolve().as_uri())
    page.click("#list li:last-child a")
    page.wait_for("#list li:last-child.current")
    page.wait_for("#board .winning")
