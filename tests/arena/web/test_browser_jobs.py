"""A real `rate` and `best`, followed in a browser while they run and after they are killed."""

import re
import signal

import pytest

from arena import Arena

pytestmark = pytest.mark.slow

JOBS = {
    "ratings": (["rate", "--error", 2], signal.SIGTERM, r"widest .*aiming at ±2"),
    "best": (["best", "--tolerance", 0.001], signal.SIGKILL, r"expected loss \d+ Elo, aiming at 0.001"),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_shows_its_progress_and_then_how_to_resume_it(name, url, open_page, spawn):
    command, stop, status = JOBS[name]
    page = open_page(url + "tournaments")
    job = spawn(*command, "mcts-10", "mcts-11", "mcts-12", "--workers", 1, "--seed", 1)
    wanted = rf"{name} is being played:\s+[\d,]+ of about [\d,]+ games, {status}, .+ left"
    page.locator("#activity p", has_text=re.compile(wanted)).wait_for()
    job.process.send_signal(stop)
    job.process.wait()
    assert page.inner_text("#activity .stopped code") == f"arena tournament --resume --name {name}"
    assert f"{Arena().tournaments()[0].played:,} of about" in page.inner_text("#activity")
    if stop is signal.SIGTERM:  # After a kill, the last second's games may be missing from the call's count.
        assert Arena().tournaments()[0].played == Arena().tournaments()[0].games
    for address in (url, f"{url}tournament?name={name}"):
        page.goto(address)
        assert "left" not in page.inner_text(".stopped")
        assert "--resume" in page.inner_text(".stopped code")
