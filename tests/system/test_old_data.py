"""The second promise: the data that a release stored opens whole in every later one."""

import json
import shutil
from pathlib import Path

import pytest

from arena import Arena
from tests.support import DATA, obey_permissions, plays, query, start_of

pytestmark = pytest.mark.slow


def copy_release(number):
    """Copy a release's stored data into the current folder, and return the results that the release gave for it."""
    shutil.copytree(DATA / f"release-{number}", ".", dirs_exist_ok=True)
    return json.loads(Path("expected.json").read_text())


@pytest.fixture
def release():
    return copy_release(1)


def holds(old, new):
    """Whether `new` has every key of `old` with the same value, and each list whole."""
    if isinstance(old, dict):
        return all(key in new and holds(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(holds, old, new))
    return new == (pytest.approx(old, abs=1e-3) if isinstance(old, float) else old)


def without_intervals(table):
    """The ratings come from the stored games. How sure they are is the method's to say, and that may improve."""
    rows = [
        {key: value for key, value in row.items() if not key.endswith(("low", "high", "better_than_next"))}
        for row in table["players"]
    ]
    return {key: value for key, value in table.items() if key != "notes"} | {"players": rows}


def as_it_was_rated(arena, command):
    """The JSON of a command. Earlier releases left sequential tests out of the ratings, so that is asked for here."""
    words = command.split()
    if words[0] in ("elo", "generations"):
        tests = query("SELECT name FROM tournaments WHERE sprt IS NOT NULL")
        words += [word for (name,) in tests for word in ("--exclude", name)]
    return arena(*words, "--json").json


def without_modelled_times(players):
    """An entrant's time is now the cost model's. The same entrants must have one."""
    return [row | {"cpu_ms_per_turn": row["cpu_ms_per_turn"] is not None} for row in players]


def test_the_first_releases_games_and_entrants_are_all_there(arena, release):
    for command in ("players", "games", "verify"):
        assert holds(release["json"][command], arena(command, "--json").json), command
    rows = query("SELECT id, tournament, doctor, plague, winner, reason, turns, sgf FROM results")
    assert holds(release["results"], [list(row) for row in rows])


def test_the_first_releases_entrants_keep_their_ratings(arena, release):
    command = "elo --by-side --cross-table"
    expected = without_intervals(release["json"][command])
    assert holds(expected, as_it_was_rated(arena, command))


def test_the_first_releases_training_run_is_all_there(arena, release):
    (run,) = release["json"]["runs"]
    stored = {key: value for key, value in run.items() if value is not None}  # It showed no Elo for an unrated run.
    assert holds([stored], [run for run in arena("runs", "--json").json if run["is_trained"]])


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
    league = ("tournament", "random", "query", "trial", "mcts-30", "--pairs", 2, "--seed", 1)
    arena(*league, "--openings", "dealt", "--same-openings", "--db", "new.db")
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
    return copy_release(2)


def test_the_second_releases_data_gives_the_same_json(arena, second_release):
    for command, expected in second_release["json"].items():
        expected = without_intervals(expected) if command.startswith("elo") else expected
        said = as_it_was_rated(arena, command)
        if command.startswith("players"):  # Lineage that it did not know may have been found since.
            expected, said = without_modelled_times(expected), without_modelled_times(said)
            expected = [{k: v for k, v in row.items() if v or k not in ("run", "parent")} for row in expected]
        if command == "runs":
            said = [run for run in said if run["is_trained"]]
            expected = [{key: value for key, value in run.items() if key not in ("low", "high")} for run in expected]
        assert holds(expected, said), command
    for command, keys in second_release["keys"].items():
        said = arena(*command.split(), "--json").json
        assert set(keys) <= (said[0] if isinstance(said, list) else said).keys(), command


def test_the_second_releases_builtins_play_as_they_did(arena, second_release):
    for command in second_release["builtins"]:
        arena(*command.split(), "--same-openings", "--db", "new.db")
    assert len(plays("new.db")) == 8 and set(plays("new.db")) <= set(plays())


def test_the_second_releases_entrants_play_on_and_its_training_resumes(arena, second_release):
    assert arena("tournament", "--resume", "--name", "networks", "--trust", "--json").json["played"] == 0
    assert (
        arena("tournament", "own", "small", "net-0", "--name", "networks", "--pairs", 2, "--json").json["played"] == 6
    )
    arena("train", "--generations", 2, "--games", 4, "--pairs", 0)
    assert "net-1" in arena("players").out


@pytest.fixture
def third_release():
    return copy_release(3)


def test_the_third_releases_data_gives_the_same_json(arena, third_release):
    for command, expected in third_release["json"].items():
        expected = without_intervals(expected) if command.startswith("elo") else expected
        if command in ("runs", "generations"):
            by_method = ("low", "high", "bound", "chance_better", "flag")
            expected = [{key: value for key, value in row.items() if not key.endswith(by_method)} for row in expected]
        said = as_it_was_rated(arena, command)
        if command.startswith("players"):
            expected, said = without_modelled_times(expected), without_modelled_times(said)
        if command == "runs":  # It shows the ratings of `elo`, and cannot leave out a test.
            said = [run for run in said if run["is_trained"]]
            elos = {row["name"]: row["elo"] for row in arena("elo", "--json").json["players"]}
            expected = [run | {"elo": elos[run["newest"]]} for run in expected]
        assert holds(expected, said), command


def test_the_third_releases_networks_give_the_same_outputs(third_release):
    for name, (logits, values) in third_release["outputs"].items():
        found = Arena().network(name, trust=True).evaluate([start_of(number) for number in range(len(values))])
        assert holds([logits, values], [part.tolist() for part in found]), name


def test_the_third_releases_entrants_play_on_and_its_training_resumes(arena, third_release):
    assert arena("tournament", "--resume", "--trust", "--json").json["played"] == 0
    assert arena("tournament", "own", "mixed", "net-0", "--pairs", 2, "--json").json["played"] == 6
    arena("train", "--generations", 2, "--games", 4, "--pairs", 0)
    assert "net-1" in arena("players").out


@pytest.fixture
def fourth_release():
    return copy_release(4)


def test_the_fourth_releases_data_gives_the_same_json(arena, fourth_release):
    for command, expected in fourth_release["json"].items():
        said = arena(*command.split(), "--json").json
        if command.startswith("players"):
            expected, said = without_modelled_times(expected), without_modelled_times(said)
        assert holds(expected, said), command


def test_the_fourth_releases_networks_give_the_same_outputs(fourth_release):
    for name, expected in fourth_release["outputs"].items():
        found = Arena().network(name, trust=True).evaluate([start_of()])
        assert holds(expected, [part.tolist() for part in found]), name


def test_the_fourth_releases_entrants_play_on_and_its_training_resumes(arena, fourth_release):
    assert arena("rate", "--error", 250, "--trust", "--json").json["played"] == 0
    assert arena("tournament", "own", "net-0", "--pairs", 2, "--json").json["played"] == 4
    arena("train", "--generations", 2, "--games", 4, "--pairs", 0)
    assert "net-1" in arena("players").out
