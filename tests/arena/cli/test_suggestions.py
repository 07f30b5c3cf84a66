"""A command that the arena suggests can be run as it stands, and is about the same database."""

import html
import os
import re
import subprocess
from pathlib import Path

import httpx
import pytest

from arena import Arena
from tests.instant_games import by_strength, instant_games
from tests.support import ODD_FOLDER, query, save_checkpoint, stored_games

DATABASES = ["sweep.db", "my runs/it's.db", "-sweep.db", f"{ODD_FOLDER}/sweep.db"]


def words_of(suggestion):
    """The arguments that a shell would give to `arena`."""
    script = f"""arena() {{ printf '%s\\0' "$@"; }}; {suggestion}"""
    return list(map(os.fsdecode, subprocess.run(["bash", "-c", script], capture_output=True).stdout.split(b"\0")[:-1]))


def suggested(text, command):
    return words_of(re.findall(rf"arena {command}\b[^`<\n]*", text)[-1])


@pytest.fixture(autouse=True)
def even_games():
    with instant_games(by_strength(lambda _name: 0)):
        yield


def sweep(db, names=("-lr", "iter 5")):
    Path(db).parent.mkdir(exist_ok=True)
    for generation, name in enumerate(names):
        Arena(db).register(save_checkpoint("net.pt", generation), name=name, generation=generation, run="sweep")
    Arena(db).tournament(*names, pairs=10, seed=2)


@pytest.mark.parametrize("db", DATABASES)
def test_the_advice_of_generations_rates_the_same_entrants_in_the_same_database(arena, db):
    sweep(db)
    advice = suggested(arena("generations", "--db", db).out, "rate")
    assert "-lr" in advice
    arena(*advice)
    assert stored_games(db) > 20
    assert not Path("arena.db").exists()


def test_a_name_that_looks_like_a_flag_works_with_the_usual_database(arena):
    sweep("arena.db")
    arena("retire", "--", "-lr")
    advice = suggested(arena("register", save_checkpoint("net.pt")).err, "retire")
    assert "--db" not in advice
    arena(*advice)
    assert query("SELECT DISTINCT retired FROM entrants") == [(0,)]


@pytest.mark.parametrize(("variable", "flags"), [("sweep.db", []), ("other.db", ["--db", "arena.db"])])
def test_advice_does_not_depend_on_the_environment(arena, monkeypatch, variable, flags):
    sweep(db := flags[-1] if flags else variable)
    monkeypatch.setenv("ARENA_DB", variable)
    assert suggested(arena("generations", *flags).out, "rate")[:5].count(db) == 1


@pytest.mark.parametrize(
    ("command", "status", "advised"),
    [
        ("tournament random query --pairs 1 --name cup", 0, "elo"),
        ("remove --tournament league --yes", 0, "clean"),
        ("show 999", 1, "games"),
        ("retire nobody", 2, "players"),
        ("keys guest", 2, "register"),
        ("diagnose -- -lr", 0, "inspect"),
    ],
)
def test_other_advice_runs_on_the_same_database(arena, command, status, advised):
    sweep("sweep.db")
    name, *rest = command.split()
    said = arena(name, "--db", "sweep.db", *rest, status=status)
    advice = suggested(said.out + said.err, advised)
    assert "sweep.db" in advice
    arena(*advice)
    assert not Path("arena.db").exists()


def test_an_interrupted_tournament_resumes_by_its_advice(arena, monkeypatch):
    def interrupt(_fixture):
        raise KeyboardInterrupt

    monkeypatch.setenv("ARENA_DB", "sweep.db")
    with instant_games(interrupt):
        said = arena("tournament", "random", "query", "--pairs", 2, "--name", "-my cup", status=130)
    monkeypatch.delenv("ARENA_DB")
    arena(*suggested(said.err, "tournament"))
    assert stored_games("sweep.db") == 4


def pages(db, *paths):
    with Arena(db).serve(port=0, wait=False) as server, httpx.Client(trust_env=False, timeout=120) as client:
        first = client.get(server.url).url
        client.get(first.join("/api/elo"))  # This waits for the ratings.
        return [client.get(first.join(path)).text for path in paths]


def test_the_browsers_advice_rates_the_same_database(arena, tmp_path_factory):
    sweep(db := str(tmp_path_factory.mktemp("elsewhere") / "sweep.db"))
    Arena(db).remove(tournament="league", yes=True)
    table, entrant = pages(db, "/api/elo", "/entrant?name=-lr")
    arena(*suggested(table, "rate"), "--error", 200)
    assert stored_games(db) > 0
    assert suggested(html.unescape(re.sub("<", "\n<", entrant)), "puzzles") == [
        "puzzles",
        "run",
        "--db",
        db,
        "--",
        "-lr",
    ]
    assert not Path("arena.db").exists()


def test_every_command_on_an_empty_sites_pages_names_its_database():
    texts = pages("sweep.db", "/", "/tournaments", "/games", "/runs", "/puzzles", "/game/1")
    for text in texts:
        found = re.findall(r"arena (?:register|tournament|match|import|train|puzzles)\b[^`<\n]*", text, re.IGNORECASE)
        assert found and all(each.endswith("--db sweep.db") for each in found), found
