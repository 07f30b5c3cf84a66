"""Helpers that play moves by clicking on a page's board."""


def choose(page, action=None, how="click"):
    """Make one choice, by default the first, and wait until the page shows what follows."""
    target = page.wait_for_selector(".legal" if action is None else f".legal[data-action='{action}']")
    getattr(target, how)()
    page.wait_for_function("target => !target.isConnected", arg=target)


def finish_turn(page, turn):
    page.wait_for_selector(f"#state :text('turn {turn}')")
    while f"turn {turn}" in page.inner_text("#state"):
        choose(page)
    page.wait_for_selector(".legal, #after:visible")
    assert page.locator(".legal").count(), (page.inner_text("#state"), page.inner_text("#remark"))


def new_game(open_page, url, name="Mei", options=(), size=()):
    """Start a game from the form, after clicking the `options` with these labels."""
    page = open_page(f"{url}play", *size)
    for label in options:
        page.click(f".option b:text-is('{label}')")
    page.fill("[name=name]", name)
    page.click("text=Start the game")
    page.wait_for_selector(".legal")
    return page


def resign(page):
    page.click("#resign")
    page.click("text=Yes, resign")
    page.wait_for_selector("#state :text('by resignation')")
