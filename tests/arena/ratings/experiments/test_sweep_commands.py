"""`compare`, `--x`, figures and tables, on a database with a registered hyperparameter sweep."""

import csv
import pickle
import shutil
from math import log2
from pathlib import Path
from xml.etree import ElementTree

import pytest

from arena import Arena, UsageError
from records.db import cpu_times
from records.db.database import open_store
from tests.instant_games import by_strength, instant_games
from tests.support import HOSTILE, save_checkpoint

pytestmark = pytest.mark.slow

GOOD, BAD = (f"lr{lr}-seed0-step_2000000" for lr in (0.01, 0.1))


def strength(name):
    network, _, sims = name.partition("@")
    if not network.startswith("lr"):
        return {"random": 0, "mcts-10": 280, "mcts-100": 610}.get(name, 900)
    progress = int(network.split("_")[-1]) / 2e6
    return 100 + progress * (600 if network.startswith("lr0.01") else 150) + 60 * log2(int(sims or 20) / 20)


@pytest.fixture(scope="module")
def rated_sweep(tmp_path_factory):
    """Two learning rates with three seeds each. The two runs of one seed start from the same weights."""
    folder = tmp_path_factory.mktemp("sweep")
    for number, (lr, seed, step) in enumerate((lr, s, n) for lr in (0.01, 0.1) for s in range(3) for n in range(3)):
        save_checkpoint(folder / f"runs/lr{lr}/seed{seed}/step_{step * 10**6}.pt", 10 + number if step else seed)
    library = Arena(folder / "sweep.db")
    library.register_all(folder / "runs")
    for player in library.players():
        if player.run:
            library.edit(player.name, set={"hours": player.step / 4e6, "elo": "=high"})
    with instant_games(by_strength(strength)):
        library.rate(error=90, seed=1)
        result = library.rate(f"{GOOD}@5", f"{BAD}@5", f"{BAD}@80", error=90, seed=1)
    with open_store(library.path, "write", print, print) as store:
        for name, sims in ((f"{GOOD}@5", 5), (f"{BAD}@5", 5), (f"{BAD}@80", 80), (GOOD, 20), (BAD, 20)):
            cpu_times.add(store, result.tournament, name, sims + 1, 1000)
    return library.path


@pytest.fixture(autouse=True)
def database(arena, rated_sweep):
    shutil.copy(rated_sweep, "arena.db")


def texts_in(file):
    return [element.text for element in ElementTree.parse(file).iter() if element.tag.endswith("text")]


def colours_in(file):
    return {element.get("class") for element in ElementTree.parse(file).iter() if element.tag.endswith("}g")}


def test_compare_names_the_better_setting(arena):
    found = arena("compare", "--by", "lr", "--json").json
    assert [found[key] for key in ("by", "x", "at", "leader")] == ["lr", "step", 2_000_000, 0.01]
    assert [(group["name"], len(group["runs"])) for group in found["groups"]] == [(0.01, 3), (0.1, 3)]
    assert found["groups"] == Arena().compare(by="lr").to_dict()["groups"]
    assert "At step 2000000, lr=0.01 is ahead" in arena("compare", "--by", "lr").out


def test_runs_are_chosen_by_pattern_and_retired_ones_by_name_only(arena):
    assert len(Arena().compare("*seed0").groups) == 2
    arena("retire", "--run", "lr0.01-seed0")
    assert len(Arena().compare().groups) == 5
    assert len(Arena().compare("*").groups) == 6


def test_generations_on_an_attribute(arena):
    rows = Arena().generations("*seed0", x="hours")
    assert [row.x for row in rows] == [row.step / 4e6 for row in rows]
    assert [row.trend for row in rows] == [row.trend for row in Arena().generations("*seed0")]
    assert "At hours 0.5, lr0.01-seed0 is ahead" in arena("generations", "*seed0", "--x", "hours").out


def test_search_budgets_as_the_axis(arena):
    found = Arena().compare(x="ms_per_turn", plot="time.svg")
    assert (found.leader, found.groups[0].per_doubling is None) == (GOOD, False)
    assert "CPU time per turn (ms)" in texts_in("time.svg")
    rows = arena("generations", BAD, "--x", "sims", "--json").json
    assert [(row["name"], row["x"]) for row in rows] == [(f"{BAD}@5", 5), (BAD, 20), (f"{BAD}@80", 80)]
    arena("elo", "--plot", "sims.svg", "--x", "sims")
    assert "Simulations per move" in texts_in("sims.svg")


@pytest.mark.parametrize("command", ["elo", "compare"])
def test_a_figure_has_a_title_labelled_axes_a_colour_for_each_group_and_no_caption(arena, command):
    said = arena(command, "--by", "lr", "--plot", "a.svg", "--title", HOSTILE)
    texts = texts_in("a.svg")
    assert {HOSTILE, "Step", "Elo (random = 0)", "lr=0.01", "lr=0.1", "1M"} <= set(texts)
    assert colours_in("a.svg") == {"c0", "c1"}
    assert "Dots are ratings" in said.err and "Dots" not in Path("a.svg").read_text()


def test_a_pdf_replaces_only_an_earlier_plot(arena):
    for _ in range(2):
        arena("elo", "--plot", "a.pdf", "--x", "hours")
    pdf = Path("a.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and pdf[int(pdf.split()[-2]) :].startswith(b"xref")
    Path("paper.pdf").write_bytes(b"%PDF-1.7 mine")
    assert "exists already" in arena("compare", "--plot", "paper.pdf", status=1).error


def test_an_option_of_the_chart_needs_a_chart(arena):
    assert "add --plot" in arena("elo", "--x", "step", status=2).error


@pytest.mark.parametrize("command", ["elo", "generations --x sims"])
def test_csv_has_the_simulations_the_time_and_the_attributes(arena, command):
    rows = {row["name"]: row for row in csv.DictReader(arena(*command.split(), "--format", "csv").out.splitlines())}
    row = rows[f"{BAD}@80"]
    assert [row[key] for key in ("sims", "lr", "hours", "attributes.elo")] == ["80", "0.1", "0.5", "'=high"]
    assert float(row["cpu_ms_per_turn"]) == pytest.approx(81)


@pytest.mark.parametrize("command", ["elo", "generations", "compare", "players"])
def test_latex_output_is_one_table_and_comments(arena, command):
    lines = [line for line in arena(command, "--format", "latex").out.splitlines() if line and line[0] != "%"]
    assert lines[0].startswith(r"\begin{tabular}") and lines[-1] == r"\end{tabular}"


def test_the_difference_between_any_two_entrants(arena):
    table = pickle.loads(pickle.dumps(Arena().elo(run="lr0.1-seed1")))
    lead, anchored = table.difference(GOOD, BAD), {row.name: row for row in Arena().elo(anchor=BAD).players}[GOOD]
    assert (lead.elo, lead.low, lead.high) == pytest.approx((anchored.elo, anchored.low, anchored.high), abs=0.01)
    assert table.difference(BAD, GOOD).chance_better == pytest.approx(1 - lead.chance_better, abs=1e-9)
    with pytest.raises(UsageError, match="did you mean 'random'"):
        table.difference(GOOD, "randon")
