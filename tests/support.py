"""Helpers for the tests of every package."""

import contextlib
import functools
import random
import socket
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil

from arena.cli import arena as root_command
from records import Record, write_sgf
from records.record import Seat
from referee import Game, random_setup

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
ARENA = str(Path(sys.executable).with_name("arena"))
PATIENCE = 120
"""Seconds after which a wait counts as a hang."""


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
