"""Random housekeeping on three databases, held to a plain model: no game is lost, doubled or given to another player.

The tests run a short form. `python -m tests.housekeeping_model [SEQUENCES] [SEED]` runs the long one, in which calls
are killed at random moments, and prints the figures of docs/failures.md.
"""

import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from arena import Arena
from records import read_sgf
from records.db.database import open_store
from tests.crashes import ending_in_a_crash, locked_files, restore
from tests.instant_games import instant_games, resigned_game
from tests.support import finished_game, query, save_checkpoint, sgf_of

NAMES = ("ann", "bob", "cat", "dan")
"""Few, so that every database has namesakes of the others' entrants."""
STEPS = {
    "register": 4,
    "play": 6,
    "rename": 3,
    "remove": 1,
    "backup": 2,
    "export": 2,
    "import_": 3,
    "merge": 4,
    "clean": 1,
    "crash": 1,
    "restore": 2,
    "import_namesake": 1,
}
BUILTINS = {"random": "random"}


def key_of(sgf):
    """A game's actions, which are drawn afresh, and its seats' seeds, since two short games can be alike by chance."""
    root, actions = sgf.split("\n", 1)
    return actions, *re.findall(r"seed=([0-9]+)", root)


@dataclass
class Holdings:
    """What a database, a backup or a folder of SGFs should hold.

    A player is a label that only the model knows, and a game is known by `key_of`.
    """

    path: str
    players: dict = field(default_factory=lambda: dict(BUILTINS))
    """By name, as far as the model knows the names."""
    games: dict = field(default_factory=dict)
    """Each one's Doctor and Plague."""

    def player(self, name):
        original, mark, number = name.partition("~")
        return self.players[original] + mark + number

    def stored(self):
        """What the database really holds: each game, with its players' names and its tournament."""
        rows = query("SELECT sgf, doctor, plague, tournament FROM results", db=self.path)
        games = {key_of(sgf): (doctor, plague, tournament) for sgf, doctor, plague, tournament in rows}
        assert len(games) == len(rows), "a game is stored twice"
        for sgf, *names in rows[-3:]:
            (record,) = read_sgf(sgf)
            assert [record.doctor.name, record.plague.name] == names[:2]
        return games

    def check(self):
        stored = self.stored()
        assert stored.keys() == self.games.keys(), "a game was lost, or has come from nowhere"
        for game, (*names, _) in stored.items():
            for name, player in zip(names, self.games[game], strict=True):
                self.players.setdefault(name.partition("~")[0], player.partition("~")[0])
                assert self.player(name) == player, f"{name} has a game of another player's"
        assert len(set(self.players.values())) == len(self.players), "a player has two names"


class Sequence:
    """One seeded sequence of calls, in the current folder. With `kills`, about half of the calls are killed."""

    def __init__(self, seed, kills=False):
        self.chance, self.kills, self.counts = random.Random(seed), kills, Counter()
        self.databases = [Holdings(f"{number}.db") for number in range(3)]
        self.backups, self.exports, self.seconds = [], [], {}
        for database in self.databases:
            with instant_games(self.fresh_game):
                Arena(database.path).tournament("random", "random~2", pairs=1, seed=1, name="first")
            self.learn_new_games(database)

    def run(self, steps):
        for number in range(steps):
            self.number, (self.step,) = number, self.chance.choices(list(STEPS), STEPS.values())
            database = self.chance.choice(self.databases)
            getattr(self, self.step)(database, Arena(database.path))
            database.check()
        for database in self.databases:
            assert Arena(database.path).verify().problems == []
            self.counts["games"] += len(database.games)
        return self.counts

    def fresh_game(self, fixture):
        return resigned_game(fixture, self.chance)

    def call(self, job):
        """Returns whether the job ran to its end."""
        self.counts["calls"] += 1
        if not self.kills or self.step not in self.seconds or self.chance.random() < 0.3:
            began = time.monotonic()
            job()
            self.seconds[self.step] = time.monotonic() - began
            return True
        if (child := os.fork()) == 0:
            try:
                job()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        time.sleep(self.chance.uniform(0, 1.5 * self.seconds[self.step]))
        os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        self.counts["kills"] += status != 0
        return status == 0

    @staticmethod
    def names_in(arena):
        return [player.name for player in arena.players()]

    def free_name(self, arena):
        return self.chance.choice([name for name in NAMES if name not in self.names_in(arena)] or [f"n{self.number}"])

    def learn_new_games(self, database):
        for game, (doctor, plague, _) in database.stored().items():
            database.games.setdefault(game, (database.player(doctor), database.player(plague)))

    def register(self, database, arena):
        name, kind = self.free_name(arena), self.chance.choice(["network", "network", "command", "remote", "tcp"])
        if kind == "network":
            player = f"network {self.chance.randrange(4)}"
            options = {"model": save_checkpoint(f"{player}.pt", int(player[-1])), "sims": 1}
        else:
            player, options = f"program {self.number}", {kind: [sys.executable] if kind == "command" else True}
        is_done = self.call(lambda: arena.register(name=name, **options))
        if name in self.names_in(arena):
            database.players = {old: each for old, each in database.players.items() if each != player} | {name: player}
        else:
            assert kind == "network" or not is_done

    def play(self, database, arena):
        players = [each for each in arena.players() if each.kind != "imported" and each.name in database.players]
        copies = [f"{each.name}~2" for each in players if each.kind in ("network", "command")]
        names = self.chance.sample([*(each.name for each in players), *copies, "random", "random~2"], 2)
        name, pairs, seed = self.chance.choice(["league", "cup"]), self.chance.randint(1, 3), self.chance.random()
        with instant_games(lambda fixture: resigned_game(fixture, random.Random(f"{seed} {fixture}"))):
            self.call(lambda: arena.tournament(*names, name=name, pairs=pairs, seed=1))
        before = len(database.games)
        self.learn_new_games(database)
        assert len(database.games) - before <= 2 * pairs

    def rename(self, database, arena):
        if self.chance.random() < 0.3 and (tournaments := arena.tournaments()):
            old = self.chance.choice(tournaments).name
            self.call(lambda: arena.rename(old, f"t{self.number}", tournament=True))
        elif names := self.names_in(arena):
            old, new = self.chance.choice(names), self.free_name(arena)
            is_done = self.call(lambda: arena.rename(old, new))
            assert new in self.names_in(arena) or not is_done
            if new in self.names_in(arena) and old in database.players:
                database.players[new] = database.players.pop(old)

    def remove(self, database, arena):
        stored = database.stored()
        if self.chance.random() < 0.5 and (tournaments := arena.tournaments()):
            name = self.chance.choice(tournaments).name
            self.call(lambda: arena.remove(tournament=name, yes=True))
            if name not in [each.name for each in arena.tournaments()]:
                database.games = {game: seats for game, seats in database.games.items() if stored[game][2] != name}
        elif names := self.names_in(arena):
            name = self.chance.choice(names)
            self.call(lambda: arena.remove(name, yes=True))
            if name not in self.names_in(arena):
                player = database.players.pop(name, None)
                own = {player, f"{player}~2"}
                database.games = {game: seats for game, seats in database.games.items() if own.isdisjoint(seats)}

    def backup(self, database, arena):
        copy = deepcopy(database)
        copy.path = f"backup-{self.number}.db"
        if self.call(lambda: arena.backup(copy.path)) or Path(copy.path).exists():
            copy.check()
            assert not Path(f"{copy.path}.files/secrets").exists(), "a backup holds secrets"
            self.backups.append(copy)

    def export(self, database, arena):
        copy = deepcopy(database)
        copy.path = f"sgf-{self.number}"
        if self.call(lambda: arena.export(copy.path)) and copy.games:
            self.exports.append(copy)

    def import_(self, database, arena):
        if self.exports:
            source = self.chance.choice(self.exports)
            self.take_in(database, source, lambda: arena.import_games(source.path, prefix=f"i{self.number}-"))

    def merge(self, database, arena):
        source = self.chance.choice([each for each in self.databases + self.backups if each is not database])
        trust = self.chance.random() < 0.7
        self.take_in(database, source, lambda: arena.merge(source.path, prefix=f"m{self.number}-", trust=trust))

    def take_in(self, database, source, job):
        """All of the source's games arrive, or after a kill perhaps none."""
        if self.call(job) or database.stored().keys() != database.games.keys():
            database.games |= source.games

    def clean(self, _database, arena):
        if self.call(arena.clean):
            assert not list(Path().glob(".*.partial")), "a killed backup has left its folder"

    def crash(self, database, arena):
        """Games are played, and stay in the log. The next call must find them there."""
        with ending_in_a_crash(database.path), self.no_kills():
            self.play(database, arena)
        assert arena.count_games() == len(database.games)

    def restore(self, database, arena):
        """After a crash, a backup of any of the databases takes this one's place."""
        if self.backups:
            with ending_in_a_crash(database.path), self.no_kills():
                self.play(database, arena)
            backup = self.chance.choice(self.backups)
            restore(backup.path, database.path, put=shutil.copyfile)
            database.players, database.games = dict(backup.players), dict(backup.games)
            assert arena.count_games() == len(database.games)

    def import_namesake(self, database, arena):
        """A colleague's record, with no identities, names one of ours. It lies in a folder with the open database."""
        if names := [each.name for each in arena.players() if each.kind != "imported"]:
            (folder := Path(f"colleague-{self.number}")).mkdir()
            (folder / "link").symlink_to(Path(database.path).absolute())
            (folder / "game.sgf").write_text(sgf_of(finished_game(0), self.chance.choice(names), "random"))
            with open_store(Path(database.path), "write") as store:
                store.value("SELECT 1 FROM entrants")  # SQLite takes its locks at the first read.
                assert arena.import_games(folder).refused == 1
                assert database.path in locked_files(database.path), "the import has cancelled SQLite's locks"

    @contextmanager
    def no_kills(self):
        """For a block in which the database is open, as a connection must not be carried across a fork."""
        kills, self.kills = self.kills, False
        yield
        self.kills = kills


if __name__ == "__main__":
    sequences, first_seed = [*map(int, sys.argv[1:]), *(100, 0)[len(sys.argv) - 1 :]]
    totals = Counter()
    for seed in range(first_seed, first_seed + sequences):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["XDG_DATA_HOME"] = str(Path(folder, ".user"))
            totals += Sequence(seed, kills=True).run(100)
            print(f"after seed {seed}: {dict(totals)}", flush=True)
