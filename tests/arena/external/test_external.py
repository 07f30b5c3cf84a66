"""Outside programs, remote players and clusters."""

import json
from pathlib import Path

import pytest

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.execution_options import execution_settings
from arena.entrants.execution_settings import prepared_for
from arena.entrants.kinds import RemoteEntrant
from records.db.database import open_store
from records.db.entrants import Entrant, EntrantKind
from tests.support import (
    PYTHON_PLAYER,
    RAW_PLAYER,
    altered_player,
    free_ports,
    is_alive,
    query,
    register_bot,
    save_checkpoint,
    stored_games,
    wait_for,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", [RAW_PLAYER, PYTHON_PLAYER], ids=["raw", "subclass"])
def test_the_manuals_players_work_as_printed(arena, source):
    register_bot(arena, source)
    assert "bot passed" in arena("check", "bot").out
    assert arena("tournament", "bot", "bot~2", "random", "--pairs", 1, "--play-setup", "--json").json["played"] == 6
    assert {reason for (reason,) in query("SELECT reason FROM results")} <= {"connection", "colonies", "turn_limit"}


SLOW = altered_player("action = ", "time.sleep(30); action = ")
WRONG = {
    "malformed": altered_player("[action]", "[float(action)]"),
    "overran its clock": SLOW,
    "200 illegal moves": altered_player("[action]", "[36]"),
    "ZeroDivisionError": altered_player("[action]", "[1 // 0]"),
    "no valid `hello`": "import time; time.sleep(60)",
    "still running": RAW_PLAYER + "time.sleep(60)",
}


@pytest.mark.parametrize("finding", WRONG)
def test_check_says_what_is_wrong(arena, finding):
    register_bot(arena, WRONG[finding])
    said = arena("check", "bot", "--turn-time", 3, "--wait", 8, status=1)
    assert any(line.startswith("FAIL") and finding in line for line in said.out.splitlines()), said.out


def test_a_program_that_keeps_crashing_is_withdrawn_and_its_errors_are_kept(arena):
    register_bot(arena, WRONG["ZeroDivisionError"])
    said = arena("tournament", "bot", "random", "query", "--pairs", 1, "--json", status=1)
    assert (said.json["total"], said.json["withdrawn"]) == (2, ["bot"]) and "ZeroDivisionError" in said.err
    assert Path("arena.db.files/logs/bot.log").read_text().count("Traceback") == 3


def test_only_the_clock_forfeits_and_starting_is_not_on_it(arena):
    register_bot(arena, "import time; time.sleep(3)\n" + SLOW)
    arena("tournament", "bot", "random", "--pairs", 1, "--turn-time", 0.5, "--stall-timeout", 2)
    assert sorted(query("SELECT doctor, winner, reason FROM results")) == [
        ("bot", "plague", "time"),
        ("random", "doctor", "time"),
    ]


def test_a_program_that_cannot_play_the_setup_is_withdrawn_saying_so(arena):
    register_bot(arena, altered_player("setup=True", "setup=False"))
    said = arena("tournament", "bot", "random", "query", "--pairs", 1, "--play-setup", "--json", status=1)
    assert said.json["total"] == 2 and "can play the set-up" in said.err


def test_a_program_does_not_outlive_the_scheduler(arena, spawn):
    register_bot(arena, SLOW)
    run = spawn("tournament", "bot", "random")
    (bot,) = wait_for(lambda: run.children("my bot.py"))
    run.process.kill()
    assert wait_for(lambda: not is_alive(bot), seconds=5)


def test_a_remote_player_is_waited_for_and_may_drop_out(arena, spawn):
    endpoint = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    arena("register", "--remote", "--name", "guest")
    run = spawn("tournament", "guest", "random", "query", "--pairs", 30, "--listen", endpoint)
    wait_for(lambda: "Waiting for guest" in run.err and stored_games() == 60)
    assert (
        "not this entrant's secret"
        in arena("join", endpoint, "random", "--name", "guest", "--secret", "x", status=1).error
    )
    first = spawn("join", endpoint, "mcts-300", "--name", "guest", "--capacity", 2)
    wait_for(lambda: stored_games() > 60)
    first.process.kill()
    arena("join", endpoint, save_checkpoint("a.pt"), "--name", "guest", "--sims", 0)
    run.finish()
    assert stored_games() == 180 and query("SELECT count(*) FROM results WHERE reason = 'time'") == [(0,)]


def test_keys_admit_only_their_own_entrant(arena, spawn):
    endpoint, secrets = f"tcp://127.0.0.1:{free_ports(1)[0]}", {}
    for name in ("ann", "bob"):
        arena("register", "--remote", "--name", name)
        assert "arena keys" in arena("tournament", name, "random", "--listen", endpoint, "--curve", status=2).error
        arena("keys", name, "--out", f"{name}-old.key")
        arena("keys", name)
        secrets[name] = json.loads(Path(f"{name}.key").read_text())["secret"]
    assert Path("ann.key").stat().st_mode & 0o077 == 0
    run = spawn("tournament", "ann", "bob", "random", "--pairs", 1, "--listen", endpoint, "--curve")
    join = ("join", endpoint, "random")
    assert "allow-list" in arena(*join, "--key", "ann-old.key", status=1).error
    assert "needs a key file" in arena(*join, "--name", "ann", status=1).error
    assert (
        "another entrant"
        in arena(*join, "--key", "ann.key", "--name", "bob", "--secret", secrets["bob"], status=1).error
    )
    for guest in [spawn(*join, "--key", f"{name}.key") for name in secrets]:
        guest.finish()
    run.finish()
    assert stored_games() == 6


@pytest.mark.parametrize(
    ("endpoint", "local"),
    [
        ("tcp://[::1]:1", True),
        ("tcp://localhost:1", True),
        ("tcp://*:1", False),
        ("tcp://0.0.0.0:1", False),
        ("tcp://127.0.0.1.example:1", False),
    ],
)
def test_only_loopback_does_without_keys(endpoint, local):
    """No socket is opened here."""
    guest = {"guest": RemoteEntrant(Entrant("guest", EntrantKind.REMOTE))}
    with open_store(Path("arena.db"), "create") as store:
        context = Context(store, print, execution_settings(listen=endpoint))
        if local:
            assert prepared_for(guest, context).settings["secret_key"] is None
        else:
            with pytest.raises(UsageError, match="needs CURVE keys"):
                prepared_for(guest, context)
