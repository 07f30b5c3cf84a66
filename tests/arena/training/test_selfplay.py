"""Training data: `selfplay`, `export` in the same form, the symmetries, and the manual's own loop."""

import runpy
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from distributed import LocalCluster

from arena import Arena, ArenaError, Progress
from players import apply_symmetries
from players.learning.data.rows import writing_rows
from players.learning.data.samples import batch_of
from players.learning.selfplay.unfinished import is_partly_written, open_unfinished
from players.networks.encoding.reference import observations
from tests.support import LOOPBACK, ROOT, read_dataset, save_checkpoint, wait_for

pytestmark = pytest.mark.slow

FORM = {
    "observations": ("uint8", (809,)),
    "policy": ("float32", (61,)),
    "legal": ("bool", (61,)),
    "outcome": ("float32", ()),
    "value": ("float32", ()),
    "game": ("int64", ()),
}


def check_rows(path):
    """The file has the documented form, and each row is a real position with its own legal actions."""
    data = dict(np.load(path))
    assert {name: (str(array.dtype), array.shape[1:]) for name, array in data.items()} == FORM
    samples = read_dataset(Path(path))
    assert (batch_of(samples, np.zeros(len(samples), int)).legal == data["legal"]).all()
    assert np.allclose((data["policy"] * data["legal"]).sum(1), 1, atol=1e-5) and data["legal"].sum(1).min() > 1
    for_doctor = data["outcome"] * (1 - 2 * samples["state"]["mover"])
    assert all(len(set(for_doctor[data["game"] == game])) == 1 for game in set(data["game"]))
    assert np.abs(data["value"]).max() <= 1
    return data


@pytest.mark.parametrize("player", ["starter --sims 4", "mcts-30", "alphabeta-2 --openings balanced"])
def test_any_searching_player_gives_rows_that_depend_only_on_the_seed(arena, player):
    for workers in (1, 2):
        said = arena(
            "selfplay",
            *player.split(),
            "--games",
            6,
            "--seed",
            1,
            "--workers",
            workers,
            "--out",
            f"{workers}.npz",
            "--json",
        )
    one, two = check_rows("1.npz"), check_rows("2.npz")
    assert all((one[name] == two[name]).all() for name in FORM)
    assert (said.json["games"], said.json["positions"], set(one["game"])) == (6, len(one["game"]), set(range(6)))
    last_rows = np.flatnonzero(np.diff(one["game"], append=-1))
    assert (one["value"] * one["outcome"])[last_rows].mean() > 0.3, "at the end, the search knows who wins"


def test_python_gets_the_arrays_and_bin_gets_the_references_rows():
    data = Arena().selfplay("mcts-10", games=3, seed=2)
    Arena().selfplay("mcts-10", games=3, seed=2, out="rows.bin")
    rows = np.fromfile("rows.bin", "<f4").reshape(-1, 1024)
    assert (rows[:, :932] == np.column_stack([data.observations, data.policy, data.legal, data.outcome])).all()
    assert (Arena().selfplay("mcts-10", games=3, seed=2, out="rows.npz").value == data.value).all()
    assert not Path("arena.db").exists()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("random --out a.npz", "no search"),
        ("starter --out a.txt", ".npz or .bin"),
        ("expert --sims 3 --out a.npz", "--sims"),
    ],
)
def test_a_wrong_call_is_refused(arena, call, words):
    assert words in arena("selfplay", *call.split(), status=2).error


def test_another_file_is_not_replaced(arena):
    np.savez("mine.npz", precious=np.ones(3))
    assert "exists already" in arena("selfplay", "mcts-10", "--out", "mine.npz", status=1).error
    assert "no array `observations`" in arena("train", "--data", "mine.npz", status=1).error


def test_ctrl_c_leaves_a_file_of_the_finished_games(spawn):
    run = spawn(
        *("selfplay", "mcts-10", "--games", 10**6, "--out", "a.bin"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until_games_are_kept("a.bin")
    run.process.send_signal(signal.SIGINT)
    assert "games that were finished" in run.finish(130).err
    assert len(read_dataset(Path("a.bin"))) > 200


def wait_until_games_are_kept(out):
    log = Path(f"{out}.unfinished/games.msgpack")
    wait_for(lambda: log.exists() and log.stat().st_size > 50_000)


def interrupt(name="mcts-10", **settings):
    """Start far too many games, and stop as Ctrl-C would once a few have ended."""

    def stop(event):
        if isinstance(event, Progress) and event.done > 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Arena().selfplay(name, **{"games": 10**6, "out": "a.npz", "on_event": stop} | settings)


def kept_games(out="a.npz"):
    with open_unfinished(Path(out)) as unfinished:
        return unfinished.numbers


@pytest.mark.parametrize("suffix", [".npz", ".bin"])
def test_a_killed_run_goes_on_to_the_same_file_with_no_seed_given(arena, spawn, suffix):
    out, whole = Path(f"a{suffix}"), Path(f"whole{suffix}")
    run = spawn("selfplay", "mcts-10", "--games", 10**6, "--out", out, "--workers", 2)
    wait_until_games_are_kept(out)
    run.process.kill()
    run.process.wait()
    with Path(f"{out}.unfinished/games.msgpack").open("ab") as log:
        log.write(b"\x92\x01\xc5\x10\x00 the start of a game")
    kept = kept_games(out)
    said = arena("selfplay", "mcts-10", "--games", max(kept) + 5, "--out", out, "--json")
    assert f"Resuming from the {len(kept)} games" in said.err
    arena("selfplay", "mcts-10", "--games", max(kept) + 5, "--out", whole, "--seed", said.json["seed"])
    assert out.read_bytes() == whole.read_bytes()
    assert set(Path().iterdir()) - set(Path().glob("run-*")) == {out, whole}, "beside the killed run's output"


def test_an_interrupted_run_plays_only_the_games_that_it_lacks():
    interrupt("starter", sims=2, seed=1)
    interrupt("starter", sims=2, seed=1)
    kept, events = kept_games(), []
    assert set(check_rows("a.npz")["game"]) == kept
    assert is_partly_written(Path("a.npz"))
    count = max(kept) + 2
    data = Arena().selfplay("starter", sims=2, seed=1, games=count, out="a.npz", on_event=events.append)
    assert {event.total for event in events if isinstance(event, Progress)} == {count - len(kept)}
    whole = Arena().selfplay("starter", sims=2, seed=1, games=count)
    assert all(np.array_equal(data[column], whole[column]) for column in FORM)
    assert list(Path().iterdir()) == [Path("a.npz")]
    assert not is_partly_written(Path("a.npz"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "mcts-11"}, "by 'mcts-10';"),
        ({"sims": 3}, "by 'mcts-10' with other weights or settings"),
        ({"seed": 2}, "with seed=1"),
        ({"seed": None}, "with seed=1"),
        ({"openings": "balanced"}, "with openings='dealt'"),
        ({"games": 1}, "or more"),
    ],
)
def test_another_request_is_not_mixed_into_an_interrupted_calls_games(change, words):
    interrupt(seed=1)
    kept = kept_games()
    with pytest.raises(ArenaError, match=words):
        Arena().selfplay(**{"name": "mcts-10", "games": 10**6, "seed": 1, "out": "a.npz"} | change)
    assert kept_games() == kept


def test_force_drops_the_games_of_another_request():
    interrupt(seed=1)
    data = Arena().selfplay("mcts-10", games=2, out="a.npz", seed=2, force=True)
    assert np.array_equal(data.observations, Arena().selfplay("mcts-10", games=2, seed=2).observations)


def test_an_interrupted_call_keeps_the_file_that_it_would_have_replaced():
    Arena().selfplay("mcts-2", games=2, out="a.npz")
    before = Path("a.npz").read_bytes()
    interrupt(force=True)
    assert Path("a-earlier-1.npz").read_bytes() == before


def test_two_calls_cannot_write_one_file():
    with open_unfinished(Path("a.npz")), pytest.raises(ArenaError, match=r"another selfplay call is writing a\.npz"):
        Arena().selfplay("mcts-2", games=1, out="a.npz")
    assert not list(Path().iterdir())


def test_overlapping_calls_leave_the_callers_threads_as_they_were():
    """The second call begins on a new thread while the first is playing, and ends after it."""
    first_plays, second_plays = threading.Event(), threading.Event()

    def call(playing, wait):
        def on_event(event):
            if isinstance(event, Progress):
                playing.set()
                assert wait(60)

        Arena().selfplay("starter", games=1, sims=2, on_event=on_event)
        return torch.get_num_threads()

    torch.set_num_threads(3)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(call, first_plays, second_plays.wait)
        assert first_plays.wait(60)
        second = pool.submit(call, second_plays, first.result)
    with ThreadPoolExecutor(1) as pool:
        assert [first.result(), second.result(), pool.submit(torch.get_num_threads).result()] == [3, 3, 3]


def test_a_cluster_gives_the_same_rows():
    library = Arena()
    name = library.register(save_checkpoint("net.pt"), sims=2).name
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        there = library.selfplay(name, games=5, seed=1, cluster=cluster.scheduler_address)
    here = library.selfplay(name, games=5, seed=1)
    assert all((here[column] == there[column]).all() for column in FORM)


def test_stored_games_are_exported_in_the_same_form(arena):
    arena("tournament", "random", "mcts-10", "--pairs", 2, "--openings", "balanced", "--workers", 1)
    assert arena("export", "games.npz", "--json").json["games"] == 4
    data, game = check_rows("games.npz"), Arena().games()[0]
    choices = [p for p in game.positions() if p.ply >= game.record.opening and len(p.legal_actions()) > 1]
    assert data["policy"][data["game"] == game.id].argmax(1).tolist() == [game.record.history[p.ply] for p in choices]
    assert data["outcome"][0] == (1 if choices[0].to_move == game.winner else -1)


def test_the_symmetries_are_those_of_the_rules():
    data = Arena().selfplay("mcts-10", games=2, seed=1, out="a.npz")
    samples, count = read_dataset(Path("a.npz")), data.positions
    images = apply_symmetries(data.observations, data.legal, data.outcome)
    for k in range(8):
        wanted, rows = batch_of(samples, np.full(count, k)), slice(k * count, (k + 1) * count)
        assert (images[0][rows] == observations(wanted.states)).all() and (images[1][rows] == wanted.legal).all()
        assert (images[2][rows] == data.outcome).all()
    chosen = torch.arange(count) % 8
    (each,) = apply_symmetries(torch.from_numpy(data.observations), symmetry=chosen)
    assert (each.numpy() == images[0][chosen.numpy() * count + np.arange(count)]).all()
    with pytest.raises(ArenaError, match="from 0 to 7"):
        apply_symmetries(data.policy, symmetry=8)


def test_the_manuals_own_loop_runs(monkeypatch, capsys):
    script = ROOT / "docs/own_network.py"
    assert len(script.read_text().splitlines()) < 70
    monkeypatch.setattr(sys, "argv", [str(script), "0", "2", "400"])
    with torch.random.fork_rng([]):
        runpy.run_path(str(script))
    generations = Arena("own.db").generations()
    assert [(row.run, row.name) for row in generations] == [("own", "own-0"), ("own", "own-1")]
    assert capsys.readouterr().out.splitlines() == generations.summary


def test_a_failed_export_keeps_the_file_that_it_would_have_replaced():
    whole = Arena().selfplay("mcts-2", games=2, out="a.npz").arrays
    before = Path("a.npz").read_bytes()
    with pytest.raises(KeyboardInterrupt), writing_rows(Path("a.npz")) as writer:
        writer.add({name: column[:3] for name, column in whole.items()})
        raise KeyboardInterrupt
    assert Path("a-earlier-1.npz").read_bytes() == before and len(np.load("a.npz")["game"]) == 3


def test_a_datasets_turns_are_guessed_well_enough_for_planes_2():
    Arena().selfplay("alphabeta-1", games=10, seed=1, out="a.npz")
    states, games = read_dataset(Path("a.npz"))["state"], np.load("a.npz")["game"]
    assert (states["turn"] % 2 == states["mover"]).all() and states["turn"][0] == 1
    assert np.mean([states["turn"][games == game].max() for game in range(10)]) > 8
