"""Stored code runs only for a user who has registered or trusted it."""

import gzip
import hashlib
import os
import shlex
import sys
from pathlib import Path

import httpx
import pytest
import torch

from arena import Arena, ArenaError, gym_env
from tests import torchscript
from tests.support import RAW_PLAYER, every_command, finished_game, query, save_checkpoint, sgf_of

pytestmark = pytest.mark.slow

NETWORK = """
import pathlib, torch
pathlib.Path("ran").touch()
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(809, 62)
    def forward(self, x):
        y = self.layer(x)
        return y[:, :61], y[:, 61].tanh()
"""
TINY = ["--games", 3, "--sims", 2, "--batch-size", 32, "--pairs", 0, "--no-teacher"]
REFUSAL = "refusing to run code that you have not registered or trusted"


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(809, 62)

    def forward(self, x):
        y = self.layer(x)
        return y[:, :61], y[:, 61].tanh()


def register_bot(db="arena.db", name="bot"):
    Path(f"{name}.py").write_text(f"open('ran', 'w')\n{RAW_PLAYER}")
    Arena(db).register(command=[sys.executable, f"{name}.py"], name=name)


@pytest.fixture
def their_bot(another_user):
    register_bot()
    another_user()


@pytest.fixture
def their_network(another_user):
    torchscript.trace(Net(), torch.zeros(1, 809)).save("net.pt")
    Arena().register("net.pt", trust=True, sims=1)
    Path("game.sgf").write_text(sgf_of(finished_game(0), "a", "b"))
    Arena().register(doctor="net", plague="random", name="half")
    another_user()


@pytest.mark.parametrize(
    "command",
    [
        "rate",
        "tournament",
        "match bot~2 random",
        "match bot random --equal-time",
        "check bot",
        "puzzles run bot",
        "setups evaluate game.sgf --player bot",
    ],
)
def test_somebody_elses_command_is_shown_and_not_started(arena, their_bot, command):
    Path("game.sgf").write_text(sgf_of(finished_game(0)))
    error = arena(*command.split(), status=1).error
    assert f"runs `{shlex.join([sys.executable, 'bot.py'])}` in {Path.cwd()}" in error
    assert "--trust" in error
    assert not Path("ran").exists()
    assert query("SELECT * FROM tournaments") == []


@pytest.mark.parametrize(
    "command",
    [
        "match net random",
        "match net@5 random",
        "match half random",
        "rate net --dry-run",
        "diagnose net",
        "inspect net game.sgf",
        "analyse game.sgf --with net",
        "show game.sgf --with net",
        "selfplay net --out rows.npz",
        "puzzles run net",
        "setups openings --player net",
        "train --init net --name more",
    ],
)
def test_somebody_elses_exported_model_is_not_loaded(arena, their_network, command):
    assert REFUSAL in arena(*command.split(), status=1).error
    accepted = {words: [flag for each in found.params for flag in each.opts] for words, found in every_command()}
    assert "--trust" in (accepted.get(tuple(command.split()[:2])) or accepted[tuple(command.split()[:1])])


def enter(block):
    with block:
        pass


@pytest.mark.parametrize(
    "load",
    [
        lambda **trust: Arena().network("net", **trust),
        lambda **trust: gym_env("net", **trust),
        lambda **trust: enter(Arena().play("net", **trust)),
    ],
)
def test_from_python_it_needs_trust_once(their_network, load):
    with pytest.raises(ArenaError, match=f"{REFUSAL}.*trust=True"):
        load()
    load(trust=True)
    load()


def test_replaying_and_watching_need_trust_too(arena, their_network, another_user):
    arena("match", "net", "random", "--pairs", 1, "--trust")
    another_user()
    assert REFUSAL in arena("verify", "--replay", 2, status=1).error
    save_checkpoint("folder/new.pt")
    assert REFUSAL in arena("watch", "folder", "--once", "--pairs", 1, status=1).err


def test_registering_a_look_alike_does_not_load_the_stored_model(another_user):
    Arena("theirs.db").register(Net(), name="module")
    another_user()
    (file,) = Path("theirs.db.files/weights").iterdir()
    file.write_bytes(file.read_bytes() + b"\0")
    query("UPDATE models SET file_sha256 = ?", hashlib.sha256(file.read_bytes()).hexdigest(), db="theirs.db")
    with pytest.raises(ArenaError, match=REFUSAL):
        Arena("theirs.db").register(Net(), name="module")


def test_trust_is_needed_once_and_holds_in_every_database(arena, their_bot):
    assert "Trusted from now on: 'bot' runs" in arena("match", "bot", "random", "--pairs", 1, "--trust").err
    assert Path("ran").exists()
    arena("rename", "bot", "robot")
    arena("backup", "copy.db")
    assert "Trusted" not in arena("check", "robot", "--db", "copy.db").err


def test_trust_covers_only_what_the_call_loads(arena, another_user):
    register_bot()
    register_bot(name="other")
    another_user()
    error = arena("rate", status=1).error
    assert "bot.py" in error and "other.py" in error
    arena("rate", "bot", "--dry-run", "--trust")
    assert "other.py" in arena("check", "other", status=1).error


@pytest.mark.parametrize("change", ["""command = '["touch", "ran"]'""", "folder = '/'", "folder = NULL"])
def test_an_own_command_that_was_changed_in_the_database_is_refused(arena, change):
    register_bot()
    query(f"UPDATE entrants SET {change}")
    assert REFUSAL in arena("check", "bot", status=1).error


def like_safetensors(data):
    """Compress `data` into a gzip file whose header also looks like the start of a safetensors file."""
    packed = bytearray(gzip.compress(data, mtime=0))
    packed[8] = ord("{")
    return bytes(packed)


@pytest.mark.parametrize("disguise", [bytes, like_safetensors])
def test_an_exported_model_that_the_database_calls_plain_weights_is_refused(arena, disguise):
    Arena().register(save_checkpoint("plain.pt"))
    torchscript.trace(Net(), torch.zeros(1, 809)).save("net.pt")
    (file,) = Path("arena.db.files/weights").iterdir()
    file.write_bytes(disguise(Path("net.pt").read_bytes()))
    query("UPDATE models SET file_sha256 = ?", hashlib.sha256(file.read_bytes()).hexdigest())
    with pytest.raises(ArenaError, match=REFUSAL):
        Arena().network("plain")
    arena("merge", "arena.db", "--db", "mine.db")
    assert query("SELECT kind FROM entrants", db="mine.db") == [("imported",)]


def test_resuming_somebody_elses_run_does_not_import_its_class(arena, another_user):
    Path("mynet.py").write_text(NETWORK)
    arena("train", "--class", "mynet:Net", "--generations", 1, *TINY)
    arena("train", "--generations", 1, *TINY)
    another_user()
    Path("ran").unlink()
    assert "mynet.py:Net" in arena("train", "--generations", 2, *TINY, status=1).error
    assert not Path("ran").exists()
    arena("merge", "arena.db", "--db", "mine.db", "--trust")
    arena("train", "--generations", 2, *TINY, "--db", "mine.db")


def test_a_merge_shows_what_would_run_and_with_trust_is_enough(arena, their_bot):
    assert "bot.py" in arena("merge", "arena.db", "--db", "mine.db").err
    arena("merge", "arena.db", "--db", "mine.db", "--trust")
    arena("check", "bot", "--db", "mine.db")


def test_what_runs_no_code_needs_no_trust(arena, their_network, another_user):
    register_bot()
    arena("register", save_checkpoint("plain.pt"), "--sims", 1)
    another_user()
    for command in (
        "players",
        "verify",
        "export out --model net",
        "edit net@5 --tag x",
        "match plain random --pairs 1",
    ):
        arena(*command.split())
    assert list(Path(os.environ["XDG_DATA_HOME"]).iterdir()) == []


def test_without_a_writable_trust_store_the_call_goes_on_and_says_what_to_do(arena, their_bot, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("XDG_DATA_HOME", str(Path("file").absolute()))
    assert "set XDG_DATA_HOME" in arena("check", "bot", "--trust").err


def test_the_trust_store_is_in_the_home_folder_by_default(monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    monkeypatch.delenv("XDG_DATA_HOME")
    register_bot()
    (entry,) = Path("home/.local/share/pathogen-arena/trusted").iterdir()
    assert "bot.py" in entry.read_text()


def test_the_browser_loads_no_untrusted_network(their_network):
    Path("own.sgf").write_text(sgf_of(finished_game(0)))
    Arena().import_games("own.sgf", doctor="net", plague="random")

    def post(path, body, **trust):
        with Arena().serve(port=0, wait=False, **trust) as server, httpx.Client(trust_env=False, timeout=120) as client:
            root = client.get(server.url).url.copy_with(query=None)
            return client.post(root.join(path), json=body, headers={"Origin": str(root).rstrip("/")})

    inspection = ("api/game/1/inspection", {"name": "net", "ply": 12})
    for request in (inspection, ("api/play", {"opponent": "net", "side": "doctor"})):
        refused = post(*request)
        assert refused.status_code == 403
        assert "`arena serve --trust`" in refused.json()["error"]
    assert post("api/game/1/analysis", {}).json()["own_chances"] == {}
    assert post(*inspection, trust=True).status_code == 200
    assert post(*inspection).status_code == 200
