"""`Arena` as a Python program uses it."""

import asyncio
import dataclasses
import inspect
import logging
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import ANY

import click
import numpy as np
import pytest
import torch

from arena import Arena, ArenaError, GameFinished, GenerationFinished, Notice, Progress, TournamentStarted
from arena.entrants.roster import resolve
from players.inference.service import CPU_SERVICE
from players.search import settings
from records.db.database import open_store
from referee import Game, IllegalAction
from tests.support import PATIENCE, every_command, finished_game, save_checkpoint, sgf_of

pytestmark = pytest.mark.slow

TINY = {"blocks": 1, "channels": 8, "games": 4, "sims": 2, "batch_size": 16}
ONLY_FOR_PRINTING = {"db", "debug", "json", "format", "gate", "mode", "final", "sgf", "list", "failed", "details"}


@pytest.mark.parametrize(
    "words", [words for words, command in every_command() if not isinstance(command, click.Group)], ids=" ".join
)
def test_every_command_has_a_method_whose_keywords_are_its_flags(words):
    method = Arena()
    for word in words:
        method = getattr(method, {"import": "import_games"}.get(word, word))
    options = [option for option in dict(every_command())[words].params if isinstance(option, click.Option)]
    flags = {flag[2:].replace("-", "_") for option in options for flag in option.opts}
    flags = {f"{flag}_" if flag in ("with", "class") else flag for flag in flags} - ONLY_FOR_PRINTING
    assert (
        flags - ({"analyse", "analyze", "with_", "trust"} if words == ("show",) else set())
        <= inspect.signature(method).parameters.keys()
    )


def test_the_main_job_prints_nothing_and_gives_the_commands_json(arena, capsys):
    events = []
    with Arena("arena.db", on_event=events.append) as library:
        new = library.register(save_checkpoint("a.pt"), name="gen2", generation=2, sims=2)
        played = library.tournament("gen2", "random", pairs=2, seed=1)
        match = library.match("gen2", "random", pairs=2, seed=1)
        results = {"players": library.players(), "games": library.games(), "runs": library.runs()}
        table, verified = library.elo(by_side=True, cross_table=True), library.verify()
    assert capsys.readouterr() == ("", "")
    assert (new.name, new.generation, new.sims, new.added, played.played, played.withdrawn) == (
        "gen2",
        2,
        2,
        True,
        4,
        [],
    )
    assert arena("register", "a.pt", "--sims", 2, "--json").json == [new.to_dict() | {"added": False}]
    assert arena("elo", "--by-side", "--cross-table", "--json").json == table.to_dict()
    assert arena("verify", "--json").json == verified.to_dict()
    again = arena("match", "gen2", "random", "--pairs", 2, "--seed", 1, "--json").json
    assert again == match.to_dict() | {"played": 0, "seconds": again["seconds"]}
    for command, listing in results.items():
        assert arena(command, "--json").json == [item.to_dict() for item in listing]
    assert all(
        hasattr(result, key) for result in (new, played, match, table, *table.players) for key in result.to_dict()
    )
    with pytest.raises(dataclasses.FrozenInstanceError):
        match.score = 1
    started = [event for event in events if isinstance(event, TournamentStarted)]
    assert TournamentStarted("league", ["gen2", "random"], 4, False, seconds=ANY) in started
    assert [event.id for event in events if isinstance(event, GameFinished)] == [game.id for game in results["games"]]
    assert Progress("league", 4, 4, "games") in events


def test_games_give_their_records_and_positions():
    Path("a.sgf").write_text(sgf_of(whole := finished_game(0), "d", "p"))
    library = Arena()
    assert library.import_games("a.sgf").added == 1
    (game,) = library.games(player="d", tournament=["imported"])
    positions = list(game.positions())
    assert [position.ply for position in positions] == list(range(whole.ply + 1))
    assert game.record.history == positions[-1].history == game.position().history == whole.history
    assert library.show(game.id) == game.record and library.export("out").games == 1


def test_it_works_from_a_script_with_no_guard():
    Path("script.py").write_text(
        "from arena import Arena\nprint('top')\n"
        "print(Arena().tournament('random', 'query', pairs=1, progress=True).played)"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=PATIENCE)
    assert (done.stdout, done.stderr) == ("top\n2\n", "league: 2/2 games\n")


def test_it_works_from_other_threads_and_under_an_event_loop():
    library = Arena()

    def play(name):
        return library.tournament("random", "query", pairs=1, name=name, workers=1).played

    async def as_in_a_notebook():
        return play("loop")

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(play, ["one", "two"])) == [2, 2]
    assert asyncio.run(as_in_a_notebook()) == 2 and len(library.games()) == 6


def test_it_leaves_the_callers_process_as_it_was():
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
        seeds = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()
        with ThreadPoolExecutor(1) as pool:
            return handlers, seeds, torch.get_num_threads(), pool.submit(torch.get_num_threads).result()

    library, events = Arena(), []
    torch.set_num_threads(3)
    before = state()
    library.register(save_checkpoint("a.pt"), sims=0)
    run = library.train(generations=2, pairs=0, workers=2, on_event=events.append, **TINY)
    library.match("a", "random", pairs=1, workers=1)
    library.verify(replay=1, workers=1)
    library.setups.train(minutes=0.01, blocks=1, channels=8, workers=2)
    assert state() == before
    assert [event.name for event in events if isinstance(event, GenerationFinished)] == ["net-0", "net-1"]
    assert library.register(run.generations[-1].weights, sims=32).name == "net-1"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda a: a.elo(), "`Arena.register()`"),
        (lambda a: a.tournament("random", "query", pairs=0), "pairs must be a whole number from 1"),
        (lambda a: a.tournament("random", "query", seed=1.5), "seed must be a whole number"),
        (lambda a: a.tournament(["random", "query"]), "must be a name"),
        (lambda a: a.tournament("random", "nobody"), "`Arena.players()` lists them"),
        (lambda a: a.match("random", "query", sprt=35), "two Elo differences"),
        (lambda a: a.match("random", "query", sprt=(0, 5), target_error=9), "sprt= and target_error="),
        (lambda a: a.register(), "give a checkpoint"),
        (lambda a: a.register("absent.pt"), "No such file"),
        (lambda a: a.register("."), "`Arena.register_all()`"),
        (lambda a: a.register(save_checkpoint("a.pt"), precision="fp8"), "one of fp32, bf16"),
        (lambda a: a.games(winner="me"), "one of doctor, plague, draw"),
        (lambda a: a.setups.predict("."), "No such file"),
        (lambda a: a.train(init="random"), "cannot be trained"),
    ],
)
def test_errors_make_sense_from_python(call, words):
    with pytest.raises(ArenaError) as error:
        call(Arena())
    assert words in str(error.value) and "--" not in str(error.value) and "`arena " not in str(error.value)


def test_a_refused_file_is_an_event_and_a_log_record(caplog):
    Path("empty.pt").touch()
    events = []
    assert [
        each.name for each in Arena().register_all("empty.pt", save_checkpoint("a.pt"), on_event=events.append)
    ] == ["a"]
    assert events[0] == Notice("empty.pt: the file is empty", logging.ERROR)
    assert caplog.record_tuples == [("arena", logging.ERROR, "empty.pt: the file is empty")]


def test_a_new_search_version_changes_no_entrant(monkeypatch):
    library = Arena()
    library.register(save_checkpoint("old.pt"))
    first = settings.SEARCH_VERSIONS[1]
    second = settings.SearchVersion(*(dataclasses.replace(each, c_puct=9) for each in (first.network, first.playouts)))
    monkeypatch.setitem(settings.SEARCH_VERSIONS, 2, second)
    assert not library.register("old.pt").added and library.register(save_checkpoint("new.pt", 1)).added
    with open_store(library.path) as store:
        constants = [
            resolve(store, name).agent.load(CPU_SERVICE)[0].c_puct for name in ("old", "starter", "mcts-5", "new")
        ]
    assert constants == [0.8, 0.8, 2.5, 9]


def test_a_persons_game_needs_no_user_interface():
    library = Arena()
    with library.play("random", side="plague", name="me", seed=1) as game:
        while game.outcome is None:
            if isinstance(position := game.next_update(PATIENCE), Game):
                with pytest.raises(IllegalAction):
                    game.submit([36])
                game.submit(position.legal_actions()[:1])
    assert library.show(game.id).outcome == game.outcome == game.position.outcome
