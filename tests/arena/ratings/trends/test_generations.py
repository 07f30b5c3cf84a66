"""Gains, regressions and surprises; the conclusions; and where they are shown."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from arena import Arena
from tests.arena.ratings.runs import has_flag, share, simulated, summary
from tests.instant_games import by_strength, instant_games
from tests.support import HOSTILE, import_rows, save_checkpoint


def test_a_long_run_of_equals_is_rarely_flagged():
    assert share(has_flag(), {"a": np.zeros(30)}, 60) <= 0.1


def test_real_gains_and_regressions_are_flagged():
    _, rows = simulated({"a": [0, 150, 150, 0, 150]}, 0)
    assert [row.flag for row in rows] == [None, "gain", None, "regression", "gain"]
    assert [row.previous for row in rows] == [None, "a0", "a1", "a2", "a3"]
    assert rows[3].gain_low < -150 < rows[3].gain_high and rows[3].chance_better < 0.001


@pytest.mark.parametrize(
    ("elos", "words"),
    [
        ([0, 100, 200, 300, 300, 300, 300, 300, 300], "It stopped improving at generation 3."),
        ([0, 100, 200, 300], "It was still improving near its end"),
        ([0, 100, 200, 150, 100, 50], "It peaked at generation 2, and ends"),
        ([0, 10, 20, 20], "no significant gain from its first checkpoint to its last"),
        ([0] * 20, "Any change from its first checkpoint to its last is too small to matter"),
    ],
)
def test_the_course_of_a_run(elos, words):
    assert words in summary({"a": elos})


@pytest.mark.parametrize("fork", [[0, 200], [0, 200, 200]])
def test_a_fork_that_begins_below_its_parent_is_judged_from_its_own_first_checkpoint(fork):
    said = summary({"a": [0, 300], "b": fork}, parents={"b0": "a1"})
    assert re.search(r"It went wrong at b0 \(-\d+ Elo\). It (was still improving|improved up to generation 1)", said)


def test_a_clear_lead_is_not_listed_among_those_that_are_not_significant():
    said = summary({"a": [0, 300], "b": [0, 300], "c": [0, 0]}, seed=3, pairs_each=80)
    assert re.search(r"not significantly: by \d+ ± \d+ Elo over [ab]\. It is clearly ahead by [^,]+ over c\.", said)


def test_runs_are_compared_at_equal_generation_and_only_as_firmly_as_the_games_allow():
    said = summary({"long": [0, 50, 100, 200, 400], "short": [0, 120, 240]})
    assert "At generation 2, short is ahead" in said and "long is the best run" in said
    said = summary({"a": [0, 200], "b": [0, 200]}, seed=3, pairs_each=80)
    assert "leads, but not significantly" in said and "cannot tell it from the best of" in said
    assert re.search(r"Arena.rate\('[ab]1', '[ab]1', error=[12]\d\)", said)


def test_a_cycle_is_a_surprise_and_an_order_is_not(arena):
    import_rows(arena, [row for a, b in ("ab", "bc", "ca") for row in ((a, b, 40, 10), (b, a, 10, 40))])
    table = arena("elo", "--json").json
    assert {each["name"] + each["opponent"] for each in table["surprises"]} == {"ab", "bc", "ca"}
    assert table["surprises"][0] | {"name": "", "opponent": ""} == pytest.approx(
        {"name": "", "opponent": "", "games": 100, "score": 0.8, "expected": 0.5}
    )
    assert "Surprise: a scored 80% in 100 games against b, where the ratings expect 50%." in table["notes"]
    assert share(lambda table, _: bool(table.surprises), {"a": 50.0 * np.arange(8)}, 40) <= 0.05


def strength(name):
    if not (found := re.fullmatch(r"gen(\d)-game-trial(\d)\.\d+(@\d+)?", name)):
        return {"random": 0, "mcts-10": 450, "mcts-100": 900}.get(name, 1300)
    generation, trial = int(found[1]), int(found[2])
    return 300 if (generation, trial) == (2, 2) else 500 + generation * {1: 10, 2: 50, 3: 120}[trial]


@pytest.fixture
def three_trials(arena):
    for generation in range(4):
        for trial in (1, 2, 3):
            save_checkpoint(f"t/2024_gen{generation}/train/game-trial{trial}.pth.9", 10 * trial + generation)
    arena("register", "t")
    assert "12 checkpoints cannot be compared yet; `arena rate` rates them." in arena("generations").out
    with instant_games(by_strength(strength)):
        arena("rate", "--error", 50, "--seed", 1, "--tensorboard", "board")
        arena("match", "gen3-game-trial3.9@400", "gen3-game-trial3.9", "--pairs", 5)
        arena("rate", "--error", 50, "--tensorboard", "board")


def test_three_commands_find_the_damaged_generation_and_the_best_run(arena, three_trials):
    rows, said = arena("generations", "--json").json, arena("generations").out
    assert [(row["run"], row["generation"]) for row in rows] == [(f"trial{t}", g) for t in (1, 2, 3) for g in range(4)]
    assert [row["name"] for row in rows if row["flag"] == "regression"] == ["gen2-game-trial2.9"]
    assert "It went wrong at gen2-game-trial2.9" in said and "trial3 is the best run" in said
    assert arena("generations", "*2", "--json").json == rows[4:8]
    table = {row["name"]: row for row in arena("elo", "--json").json["players"]}
    assert all(table[row["name"]]["elo"] == row["elo"] for row in rows)
    assert [table["gen3-game-trial3.9@400"][key] for key in ("run", "generation")] == [None, None]

    assert len(list(Path("board/trial2/elo").iterdir())) == 1
    curve = EventAccumulator("board/trial2/elo").Reload().Scalars("elo")
    assert [(point.step, round(point.value)) for point in curve] == [
        (r["generation"], round(r["elo"])) for r in rows[4:8]
    ]

    arena("edit", "--in-run", "trial1", "--run", HOSTILE)
    for _ in range(2):
        arena("elo", "--plot", "runs.png")
        arena("elo", "--plot", "runs.svg")
    texts = [element.text or "" for element in ElementTree.parse("runs.svg").iter() if element.tag.endswith("text")]
    assert {"trial2", "trial3", "▼ regression", "best", "mcts-10"} <= set(texts) and "@400" not in "".join(texts)
    assert Path("runs.png").read_bytes().startswith(b"\x89PNG")
    assert "trial3 is the best run" in arena("elo", "--plot", "runs.svg").err

    library = Arena()
    for results in (library.generations(), library.elo().players, library.players(), library.games(limit=3)):
        frame = pd.DataFrame(results)
        assert set(results[0].to_dict()) <= set(frame) and not {"rating", "_database"} & set(frame)
        assert results._repr_html_().count("<tr>") == len(results) + 1 and "<img" not in results._repr_html_()
    assert "<th>doctor_advantage</th>" in library.elo()._repr_html_()
