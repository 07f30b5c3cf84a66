"""Paths that are not UTF-8, and networks too large to be read back."""

from pathlib import Path

import pytest

from tests.support import ODD_FOLDER, query, register_bot, save_checkpoint, stored_games


@pytest.fixture
def in_odd_folder(monkeypatch):
    Path(ODD_FOLDER).mkdir()
    monkeypatch.chdir(ODD_FOLDER)


def test_a_network_plays_from_a_folder_whose_name_is_not_utf8(arena, in_odd_folder):
    arena("register", save_checkpoint("net.pt"), "--sims", 1)
    arena("match", "net", "random", "--pairs", 1)
    arena("selfplay", "net", "--games", 1, "--sims", 2, "--out", "rows.npz")
    assert stored_games() == 2


def test_a_command_is_registered_plays_and_is_merged_there(arena, in_odd_folder):
    register_bot(arena)
    arena("backup", "copy.db")
    arena("merge", "copy.db", "--db", "new.db", "--trust")
    arena("match", "bot", "random", "--pairs", 1, "--db", "new.db")
    assert "bot" in arena("players", "--db", "new.db").out
    assert stored_games("new.db") == 2


def test_a_failure_that_names_such_a_folder_is_stored(arena, in_odd_folder, monkeypatch):
    monkeypatch.setenv("ARENA_DB", str(Path.cwd().parent / "arena.db"))
    register_bot(arena)
    monkeypatch.chdir("..")
    Path(ODD_FOLDER).rename("moved")
    assert "cannot be started" in arena("match", "bot", "random", "--pairs", 1, status=1).err
    assert "caf" in query("SELECT cause FROM faults")[0][0]


@pytest.mark.parametrize("command", ["train", "setups train"])
def test_a_network_over_the_limit_for_checkpoints_is_not_trained(arena, monkeypatch, command):
    for module in ("players.learning.trainer", "arena.setups.predictor_training"):
        monkeypatch.setattr(f"{module}.new_tower", lambda *_: pytest.fail("the network was built"))
    error = arena(*command.split(), "--blocks", 64, "--channels", 512, "--minutes", 0.01, status=2).error
    assert "over the limit of 200,000,000" in error and "--blocks" in error
