"""The two promises: a release's interface keeps working, and its data opens whole.

`python -m tests.test_frozen` adds whatever is new to interface.txt. No line may ever leave it.
"""

import dataclasses
import inspect
import json
import shutil
import unittest.mock
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import get_args, get_origin

import click
import msgspec
import pytest

from arena.api.puzzles import PuzzleTools
from arena.api.setups import SetupTools
from arena.results import NOT_IN_JSON
from referee import Reason, Side, protocol
from tests.support import DATA, every_command, obey_permissions, plays, query

INTERFACE, RELEASE = DATA / "interface.txt", DATA / "release-1"
GAME = (
    "copy",
    "history",
    "is_over",
    "legal_actions",
    "observation",
    "play",
    "tiles",
    "to_move",
    "turn",
    "winner",
    "ply",
)
MEMBERS = {
    "Game": GAME,
    "Record": ("game", "tiles", "history", "turns", "outcome", "doctor", "plague", "event", "date", "warnings"),
    "Network": ("evaluate",),
    "Player": ("choose",),
    "HumanGame": ("hint", "next_update", "position", "submit"),
    "GameInfo": ("position", "positions", "record", "sgf"),
    "Result": ("to_dict",),
}


def signature(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(parameters):
        where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
        yield f"{name}({parameter.name} at {where}{'' if parameter.default is parameter.empty else ', optional'})"


def members(name, thing):
    if name == "Arena":
        return [member for member in dir(thing) if not member.startswith("_")]
    return thing.__members__ if isinstance(thing, type) and issubclass(thing, Enum) else MEMBERS.get(name, ())


def interface():
    for words, command in every_command():
        yield (name := " ".join(["arena", *words]))
        for parameter in command.params:
            for option in parameter.opts if isinstance(parameter, click.Option) else ():
                yield f"{name} {option}"
                listed = parameter.metavar.split("|") if option == "--device" else ()
                yield from (f"{name} {option} {choice}" for choice in getattr(parameter.type, "choices", listed))
    for direction, messages in (("request", protocol.Request), ("reply", protocol.Reply)):
        for message in get_args(messages):
            for field in msgspec.structs.fields(message):
                yield (
                    name := f"{direction} {message.__struct_config__.tag}.{field.name}{'' if field.required else '?'}"
                )
                if get_origin(field.type) is list and isinstance(entry := get_args(field.type)[0], type):
                    yield from (f"{name}.{inner}" for inner in entry.__struct_fields__)
    yield from (f"{type(word).__name__} {word}" for word in (*protocol.Code, *protocol.MoveState, *Reason, *Side))
    for package in map(import_module, ("arena", "players", "records", "referee")):
        for name in package.__all__:
            thing, path = getattr(package, name), f"{package.__name__}.{name}"
            yield path
            if inspect.isfunction(thing) or name == "Game":
                yield from signature(path, thing)
            if package.__name__ == "arena" and dataclasses.is_dataclass(thing):
                yield from (f"{path}.{f.name}" for f in dataclasses.fields(thing) if f.metadata != NOT_IN_JSON)
            for member in members(name, thing):
                yield f"{path}.{member}"
                if inspect.isfunction(method := getattr(thing, member)):
                    yield from signature(f"{path}.{member}", method)
    for group, tools in (("setups", SetupTools), ("puzzles", PuzzleTools)):
        for member in members("Arena", tools):
            yield from signature(f"arena.Arena.{group}.{member}", getattr(tools, member))


def test_the_interface_is_the_pinned_one():
    pinned, present = set(INTERFACE.read_text().splitlines()), set(interface())
    assert pinned - present == set(), "a release had these"
    assert present - pinned == set(), "pin these with `python -m tests.test_frozen`"


@pytest.fixture
def release():
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)
    return json.loads(Path("expected.json").read_text())


def holds(old, new):
    """Whether `new` has every key of `old` with the same value, and each list whole."""
    if isinstance(old, dict):
        return all(key in new and holds(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(holds, old, new))
    return new == (pytest.approx(old, abs=1e-3) if isinstance(old, float) else old)


CORRECTED = {
    "mcts-30": {"low": -77, "doctor_low": -91, "plague_low": -234, "better_than_next": 0.873},
    "starter": {"low": -106, "doctor_low": -1345, "plague_low": -1347, "better_than_next": 0.755},
    "net-0": {"doctor_high": 2734, "plague_low": -2734, "better_than_next": 0.755},
    "old": {"high": 106, "doctor_high": 1347, "plague_high": 1345},
    "醫生": {"low": -353, "better_than_next": 0.5},
    "gen (old)": {"high": 353},
}
"""Release 1 let the prior into the bounds and chances that follow a sweep. These are the games' own."""


def correct_ratings(table):
    for row in table["players"]:
        for key, value in CORRECTED.get(row["name"], {}).items():
            row[key] = pytest.approx(value, abs=0.001 if isinstance(value, float) else 0.5)
    table["notes"] = unittest.mock.ANY  # They are sentences for people, and have been reworded.


def test_the_first_releases_data_gives_the_same_json(arena, release):
    assert holds(
        release["results"],
        [list(row) for row in query("SELECT id, tournament, doctor, plague, winner, reason, turns, sgf FROM results")],
    )
    correct_ratings(release["json"]["elo --by-side --cross-table"])
    # Release 1 left a run's Elo blank unless the run had rated it. Now any games give it.
    release["json"]["runs"][0] |= {"newest": "net-0", "elo": 0.0, "low": -950.564, "high": 950.564}
    for command, expected in release["json"].items():
        assert holds(expected, arena(*command.split(), "--json").json), command


def test_the_other_json_keys_stay(arena, release):
    for command, keys in release["keys"].items():
        said = arena(*command.split(), "--json").json
        assert set(keys) <= (said[0] if isinstance(said, list) else said).keys(), command


def test_its_entrants_play_on_and_its_training_resumes(arena, release):
    assert (
        arena("tournament", "old", "net-0", "starter", "--name", "networks", "--pairs", 2, "--json").json["played"] == 6
    )
    arena("train", "--generations", 2, "--games", 4, "--pairs", 0)
    assert "net-1" in arena("players").out


def test_the_builtins_play_as_they_did(arena, release):
    before = set(plays())
    arena("tournament", "random", "query", "trial", "mcts-30", "--pairs", 2, "--seed", 1, "--db", "new.db")
    assert len(plays("new.db")) == 24 and set(plays("new.db")) <= before


def test_it_can_be_read_where_it_cannot_be_migrated(spawn, release):
    Path("shelf").mkdir()
    shelved = Path("arena.db").rename("shelf/arena.db")
    before = shelved.read_bytes()
    Path("shelf").chmod(0o555)
    listed = spawn("games", "--json", "--db", shelved, preexec_fn=obey_permissions).finish().out
    assert holds(release["json"]["games"], json.loads(listed)) and shelved.read_bytes() == before


@pytest.fixture
def second_release():
    shutil.copytree(DATA / "release-2", ".", dirs_exist_ok=True)
    return json.loads(Path("expected.json").read_text())


def test_the_second_releases_data_gives_the_same_json(arena, second_release):
    for command, expected in second_release["json"].items():
        assert holds(expected, arena(*command.split(), "--json").json), command
    for command, keys in second_release["keys"].items():
        said = arena(*command.split(), "--json").json
        assert set(keys) <= (said[0] if isinstance(said, list) else said).keys(), command


def test_the_second_releases_builtins_play_as_they_did(arena, second_release):
    for command in second_release["builtins"]:
        arena(*command.split(), "--db", "new.db")
    assert len(plays("new.db")) == 8 and set(plays("new.db")) <= set(plays())


def test_the_second_releases_entrants_play_on_and_its_training_resumes(arena, second_release):
    assert arena("tournament", "--resume", "--name", "networks", "--json").json["played"] == 0
    assert (
        arena("tournament", "own", "small", "net-0", "--name", "networks", "--pairs", 2, "--json").json["played"] == 6
    )
    arena("train", "--generations", 2, "--games", 4, "--pairs", 0)
    assert "net-1" in arena("players").out


if __name__ == "__main__":
    known = INTERFACE.read_text().splitlines() if INTERFACE.exists() else []
    INTERFACE.write_text("\n".join(sorted({*known, *interface()})) + "\n")
