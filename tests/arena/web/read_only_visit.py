"""Serve `arena.db` on a non-loopback address, visit it in Chromium, and print what was seen as JSON.

`test_read_only.py` runs this inside a network namespace of its own, where that address reaches nothing else.
"""

import json
import sys

from playwright.sync_api import sync_playwright

from arena import Arena

POST = """path => fetch(path, {method: "POST", headers: {"Content-Type": "application/json"}, body: "{}"})
    .then(response => response.status)"""


def visit(page, url):
    root, seen = url.partition("?")[0], {"errors": []}
    page.on("pageerror", lambda error: seen["errors"].append(str(error)))
    seen["without_token"] = page.goto(root).status
    page.goto(url)
    seen["tabs"] = page.locator("nav a").all_inner_texts()
    page.click("#elo a:text('gen1')")
    page.goto(root + "entrant?name=net")
    seen["diagnosis"] = [page.inner_text("#diagnosis"), page.locator("#diagnose").count()]
    page.goto(root + "entrant?name=gen1")
    page.click("text=All its games")
    page.click("#list td a")
    page.wait_for_url("**/game/*")
    page.goto(f"{page.url.partition('#')[0]}#ply=9&analysis=1&network=starter")
    page.wait_for_selector("#state :text('Action 9 of')")
    page.keyboard.press("ArrowRight")
    seen["state"] = page.inner_text("#state b")
    seen["controls"] = page.locator("#analyse, #network, #go-on").count()
    posts = ("play", "play/x/state", "game/1/analysis", "game/1/inspection", "game/1/resume", "puzzle/1/hint")
    posts += ("diagnosis", "game/diagnostic:1/inspection")
    seen["posts"] = [page.evaluate(POST, f"/api/{path}") for path in posts]
    seen["pages"] = [page.goto(root + path).status for path in ("play", "puzzles", "puzzle/1")]
    return seen


if __name__ == "__main__":
    host, chromium, *flags = sys.argv[1:]
    with Arena().serve(host=host, port=0, wait=False) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*flags, "--no-proxy-server"])
        page = browser.new_page()
        page.set_default_timeout(120_000)
        print(json.dumps(visit(page, server.url)))
