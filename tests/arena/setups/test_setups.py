import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from arena.setups.dataset import Label, read_labels, write_labels
from arena.setups.evaluating import by_playouts
from records import read_sgf
from referee import ArenaError, random_setup


def contents(folder):
    return {path.name: path.read_text() for path in sorted(Path(folder).iterdir())}


def test_generate_and_evaluate_do_not_depend_on_the_workers(arena):
    for workers in (1, 3):
        arena("setups", "generate", "--count", 5, "--seed", 2, "--out", workers, "--workers", workers)
    assert contents("1") == contents("3")
    assert [read_sgf(text)[0].history for text in contents("1").values()] == [
        random_setup(2, n).history for n in range(5)
    ]
    one, three = (arena("setups", "evaluate", "1", "--playouts", 3000, "--workers", n, "--json").json for n in (1, 3))
    assert one == three
    for row in one:
        assert 0.35 < row["low"] < row["doctor_win_rate"] < row["high"] < 0.7 and 20 < row["mean_turns"] < 40
        assert (row["player"], row["high"] - row["low"]) == ("random", pytest.approx(0.0357, abs=0.001))


def test_an_entrant_can_be_the_judge(arena):
    arena("setups", "generate", "--count", 2, "--seed", 2, "--out", "s")
    said = arena("setups", "evaluate", "s", "--player", "mcts-20", "--games", 10, "--out", "a.csv", "--json")
    assert [(row["player"], row["games"]) for row in said.json] == [("mcts-20", 10)] * 2
    assert [label.win_rate for label in read_labels(Path("a.csv"))] == [row["doctor_win_rate"] for row in said.json]


def test_a_file_is_not_replaced(arena):
    arena("setups", "generate", "--count", 1, "--out", "s")
    Path("notes").write_text("mine")
    assert "exists already" in arena("setups", "evaluate", "s", "--out", "notes", status=1).error
    assert Path("notes").read_text() == "mine"


def test_balanced_setups_stay_balanced_when_measured_again(arena):
    arena(
        "setups",
        "generate",
        "--count",
        6,
        "--seed",
        1,
        "--out",
        "s",
        "--balanced",
        "--tolerance",
        1,
        "--playouts",
        5000,
    )
    rates = [row["doctor_win_rate"] for row in arena("setups", "evaluate", "s", "--seed", 9, "--json").json]
    assert rates == pytest.approx([0.5] * 6, abs=0.03)


def test_the_predictor_learns_and_is_no_player(arena):
    def rate(setup):
        return 30 + 10 * sum(setup.tiles[cell] for cell in setup.history[:4])

    setups = [random_setup(1, number) for number in range(3000)]
    write_labels(Path("a.csv"), [Label(setup, "oracle", 100, rate(setup), 100 - rate(setup), 3000) for setup in setups])
    quality = arena("setups", "train", "a.csv", "--blocks", 1, "--channels", 8, "--workers", 1, "--json").json
    assert quality["explained"] > 0.8 and quality["error"] < quality["mean_error"] and quality["held_out"] == 300
    arena(
        "setups",
        "generate",
        "--count",
        8,
        "--seed",
        5,
        "--out",
        "s",
        "--balanced",
        "--model",
        "setups.safetensors",
        "--tolerance",
        2,
    )
    assert [rate(read_sgf(text)[0]) for text in contents("s").values()] == [50] * 8
    predicted = arena("setups", "predict", "s", "--json").json
    assert (
        np.allclose([row["doctor_win_rate"] for row in predicted], 0.5, atol=0.05)
        and predicted[0]["player"] == "oracle"
    )
    assert "set-up predictor" in arena("register", "setups.safetensors", status=1).error


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("My labels\n\n" + text.replace(",", "\t") + "\n\t\n").encode("utf-16"),
    ],
)
def test_a_dataset_survives_a_spreadsheet(resave):
    labels, path = [Label(random_setup(1), "=疫", 10, 6, 4, 300)], Path("a.csv")
    write_labels(path, labels)
    path.write_bytes(resave(path.read_text()))
    assert read_labels(path) == labels


def test_a_damaged_dataset_is_named_by_line():
    setup = random_setup(1)
    write_labels(Path("a.csv"), [Label(setup, "random", 10, 6, 4, 300), Label(setup, "random", 10, 9, 4, 300)])
    with pytest.raises(ArenaError, match=r"a\.csv:3: the wins"):
        read_labels(Path("a.csv"))


def test_a_billion_playouts_begin_at_once_and_in_little_memory():
    class Enough(Exception):
        pass

    def stop(_event):
        raise Enough

    tracemalloc.start()
    with pytest.raises(Enough):
        by_playouts([random_setup(1)] * 100, 10**9, 0, 1, stop)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
