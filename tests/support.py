"""Helpers for the tests of every package."""

import contextlib
import ctypes
import functools
import os
import random
import re
import shlex
import socket
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from arena.cli.entry import arena as root_command
from records import Record, write_sgf
from records.record import Seat
from referee import Game, Reason, Side, random_setup
from referee.types import Outcome

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
ARENA = str(Path(sys.executable).with_name("arena"))
ODD_FOLDER = "café" if sys.platform == "darwin" else os.fsdecode(b"caf\xe9")
"""A folder name that is not valid UTF-8, where the file system allows that."""
PATIENCE = 120
"""Seconds after which a wait counts as a hang."""
LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "processes": True, "dashboard_address": "127.0.0.1:0"}
HOSTILE = "</script><img src=x onerror=alert(1)>$\\frac$ 疫"
PYTHON_PLAYER, RAW_PLAYER = re.findall(r"```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)


def start_of(number=0):
    setup = random_setup(7, number)
    return Game(setup.tiles, setup.history)


def positions_of(seed, number=None):
    """Every position of a random game, as one `Game` that changes."""
    chance, game = random.Random(seed), start_of(seed if number is None else number)
    while not game.is_over:
        yield game
        game.play(chance.choice(game.legal_actions()))
    yield game


def turn_endings(game):
    """Every way to finish this turn."""
    for action in game.legal_actions():
        after = game.copy()
        after.play(action)
        yield from [after] if after.move_ends_since(game.turn) else turn_endings(after)


@functools.cache
def finished_game(seed, number=None):
    *_, game = positions_of(seed, number)
    return game


def sgf_of(game, doctor=None, plague=None, **details):
    return write_sgf(Record.of(game, doctor=Seat(doctor), plague=Seat(plague), **details))


def reference_module(seed=0, blocks=1, channels=8):
    from players.networks.layout import Layout
    from players.networks.model import new_tower

    return new_tower(Layout("reference", blocks, channels, {"policy": 1, "value": 1, "valid": 1}), seed)


def save_checkpoint(path, seed=0, **size):
    import torch

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    torch.save(reference_module(seed, **size).state_dict(), path)
    return Path(path)


def query(sql, *parameters, db="arena.db"):
    with contextlib.closing(sqlite3.connect(db, timeout=30)) as connection, connection:
        return connection.execute(sql, parameters).fetchall()


def stored_games(db="arena.db"):
    """How many, or 0 while the database is still being made."""
    try:
        return query("SELECT count(*) FROM games", db=db)[0][0] if Path(db).exists() else 0
    except sqlite3.OperationalError:
        return 0


def plays(db="arena.db"):
    """Every game's players, set-up number and actions, in an order that no run changes."""
    rows = query(
        "SELECT doctor, plague, number, sgf FROM results JOIN (SELECT id, number FROM games) USING (id)", db=db
    )
    return sorted((doctor, plague, number, sgf.split("\n", 1)[1]) for doctor, plague, number, sgf in rows)


def wait_for(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the wait ran out"
        time.sleep(0.02)
    return result


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def freeze(process):
    """Suspend a process, and wait until it has stopped. On a busy machine that is well after the signal is sent."""
    process.suspend()
    threads = [psutil.Process(thread.id) for thread in process.threads()] if psutil.LINUX else [process]
    wait_for(lambda: all(thread.status() == psutil.STATUS_STOPPED for thread in threads))


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Running:
    """The installed `arena` command, in the background."""

    def __init__(self, *arguments, **options):
        stem = f"run-{time.monotonic_ns()}"
        self._out, self._err = Path(f"{stem}.out"), Path(f"{stem}.err")
        with self._out.open("w") as out, self._err.open("w") as err:
            words = [ARENA, *map(str, arguments)]
            self.process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=out, stderr=err, **options)

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()

    def children(self, module=""):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if is_alive(child) and module in " ".join(child.cmdline()):
                    found.append(child)
        return found

    def finish(self, status=0):
        assert self.process.wait(PATIENCE) == status, self.err
        assert "Traceback" not in self.err
        return self


def every_command(command=root_command, words=()):
    yield words, command
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from every_command(child, (*words, name))


def import_rows(arena, rows):
    outcomes = [Outcome(Reason.RESIGNATION, side) for side in Side]
    games = [
        (d, p, outcome) for d, p, *counts in rows for outcome, n in zip(outcomes, counts, strict=True) for _ in range(n)
    ]
    Path("a.sgf").write_text(
        "".join(sgf_of(start_of(n), d, p, outcome=outcome) for n, (d, p, outcome) in enumerate(games))
    )
    arena("import", "a.sgf")


def dataset_rows():
    games = [game.copy() for game in positions_of(5)][:-1]
    rows = np.zeros((len(games), 1024), "<f4")
    for row, game in zip(rows, games, strict=True):
        row[:809], row[931] = game.observation(), -1
        row[809 + game.legal_actions()[0]] = 7
        row[[870 + action for action in game.legal_actions()]] = 1
    return games, rows


def register_bot(arena, source=RAW_PLAYER):
    Path("my bot.py").write_text(source)
    arena("register", "--command", shlex.join([sys.executable, "my bot.py"]), "--name", "bot")


def altered_player(old, new):
    assert old in RAW_PLAYER
    return RAW_PLAYER.replace(old, new)


def obey_permissions():
    """Root writes anywhere unless it gives up CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        drop_capability, dac_override = 24, 1
        assert ctypes.CDLL(None).prctl(drop_capability, dac_override, 0, 0, 0) == 0


def import_league(arena, names, game_of=finished_game):
    seats = [Seat(name, generation=number if name != "random" else None) for number, name in enumerate(names)]
    pairs = [(doctor, plague) for doctor in seats for plague in seats if doctor != plague]
    Path("a.sgf").write_text(
        "".join(write_sgf(Record.of(game_of(n), doctor=d, plague=p)) for n, (d, p) in enumerate(pairs))
    )
    arena("import", "a.sgf")


def read_dataset(path):
    """The samples of one file, which must be whole."""
    from players.learning.data.dataset import read_datasets

    datasets = read_datasets([path])
    assert not datasets.notes
    return datasets.parts[0]
