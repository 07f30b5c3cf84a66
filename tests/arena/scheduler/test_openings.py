"""The book of balanced openings, families of starting positions, and other budgets for one network."""

import hashlib
import lzma
from pathlib import Path

import pytest

from arena import Arena
from arena.scheduler import equal_time
from records import Record, read_sgf, write_sgf
from records.openings import books
from records.openings.starts import FromBook
from records.record import Seat
from referee import Game, Reason, Side
from referee.types import Outcome
from tests.support import import_rows, plays, query, register_bot, save_checkpoint, sgf_of, start_of

pytestmark = pytest.mark.slow

BOOK = "balanced-1"


def test_the_book_is_frozen_legal_and_on_distinct_setups():
    assert hashlib.sha256(books.path_of(BOOK).read_bytes()).hexdigest()[:16] == "d6caf36e6e5d1799"
    openings = books.read_book(BOOK)
    assert len({opening.tiles + opening.history[:9] for opening in openings}) == len(openings) >= 5000
    assert books.path_of(BOOK).stat().st_size < 500_000
    assert lzma.decompress(books.pack_book(openings)) == lzma.decompress(books.path_of(BOOK).read_bytes())
    for opening in openings[::25]:
        game = Game(opening.tiles)
        for action in opening.history:
            game.play(action)
        assert game.turn > 0 and not game.is_mid_turn and not game.is_over


def test_each_seed_goes_through_the_whole_book_in_its_own_order():
    size = len(books.read_book(BOOK))
    first, second = ([FromBook(BOOK).position(seed, number, None) for number in range(size)] for seed in (1, 2))
    assert len(set(first)) == len(set(second)) == size and len(set(first[:50]) & set(second[:50])) < 10
    assert [books.read_book(BOOK).index(opening) for opening in first[:3]] == [413, 1247, 2081]


def test_any_entrant_plays_from_the_book_and_records_mark_its_end(arena):
    register_bot(arena)
    league = ("tournament", "bot", "random", "query", "--pairs", 2, "--seed", 1)
    arena(*league, "--same-openings")
    for (sgf,) in query("SELECT sgf FROM results"):
        (record,) = read_sgf(sgf)
        opening = FromBook(BOOK).position(1, record.number, None)
        assert (record.family, record.history[: record.opening]) == (BOOK, opening.history)
        assert (
            read_sgf(sgf.partition("N[End of the opening]")[0].replace("RE[", "C[") + ")")[0].history == opening.history
        )
    assert arena("verify", "--replay", 2, "--json").json["problems"] == []
    assert "started with --openings balanced" in arena(*league, "--openings", "dealt", status=1).error
    assert "give one" in arena(*league, "--openings", "balanced", "--play-setup", status=2).error
    arena("tournament", "random", "query", "--pairs", 3)
    assert query("SELECT count(*) FROM results WHERE sgf LIKE '%XF[balanced-1]%'") == [(14,)], "a later run inherits it"


def test_each_family_has_its_own_side_term_and_keeps_it_through_export(arena):
    """a is 100 Elo above b everywhere. Doctor is 300 behind on dealt set-ups, where a mostly has that side."""
    rows = [(None, "a", "b", 48, 152), (None, "b", "a", 2, 20), (BOOK, "a", "b", 16, 9), (BOOK, "b", "a", 72, 128)]
    games = [
        (family, Seat(doctor), Seat(plague), Outcome(Reason.RESIGNATION, side))
        for family, doctor, plague, *wins in rows
        for side, count in zip(Side, wins, strict=True)
        for _ in range(count)
    ]
    records = (Record.of(start_of(n), family=f, doctor=d, plague=p, outcome=o) for n, (f, d, p, o) in enumerate(games))
    Path("a.sgf").write_text("".join(map(write_sgf, records)))
    arena("import", "a.sgf")
    table = arena("elo", "--anchor", "b", "--prior", 0, "--json").json
    assert table["players"][0]["elo"] == pytest.approx(100, abs=1)
    assert {row["name"]: row["doctor_advantage"] for row in table["families"]} == pytest.approx(
        {"dealt": -300, BOOK: 0}, abs=1
    )
    arena("export", "out")
    arena("import", "out", "--db", "b.db")
    assert (
        arena("elo", "--db", "b.db").out == arena("elo").out and "Elo from dealt set-ups; playing" in arena("elo").out
    )


def test_each_list_of_given_setups_is_a_family(arena):
    for number, name in enumerate("ab"):
        Path(f"{name}.sgf").write_text(sgf_of(start_of(number)))
    for tournament, file in (("one", "a.sgf"), ("two", "a.sgf"), ("three", "b.sgf")):
        arena("tournament", "random", "query", "--pairs", 1, "--setups", file, "--name", tournament, "--workers", 1)
    assert [row["name"][:7] for row in arena("elo", "--json").json["families"]] == ["setups-"] * 2


def test_a_lopsided_run_is_told_of_the_book(arena):
    match = ("match", "alphabeta-3", "alphabeta-3~2", "--pairs", 40, "--seed", 1, "--workers", 1)
    dealt = ("--openings", "dealt", "--name", "dealt")
    assert "of these games; --openings balanced would need fewer games" in arena(*match, *dealt).err
    said = arena(*match, "--turn-time", 5)
    assert "would need fewer" not in said.err and "--turn-time has no effect" in said.err


def test_a_match_gives_normalized_elo_and_can_test_in_it(arena):
    said = arena("match", "mcts-2", "random", "--pairs", 12, "--seed", 2, "--json").json
    scores = [points / 4 for points, count in enumerate(said["pentanomial"]) for _ in range(count)]
    mean = sum(scores) / 12
    sd = (sum((score - mean) ** 2 for score in scores) / 12) ** 0.5
    assert said["normalized_elo"] == pytest.approx((mean - 0.5) / (sd * 2**0.5) * 800 / 2.302585)
    assert (said["pairs_needed"] == 0) == (said["verdict"] != "undecided")
    test = arena("match", "mcts-10", "random", "--sprt", 0, 100, "--normalized", "--seed", 1, "--json").json
    assert test["verdict"] == "better" and test["sprt"]["normalized"]


def test_a_network_plays_at_other_simulations_with_no_file(arena):
    arena("register", save_checkpoint("net.pt"), "--generation", 3)
    arena("register", save_checkpoint("other.pt", 1), "--name", "net@7", "--sims", 0)
    arena("tournament", "net@2", "net@7", "starter@0", "--pairs", 1, "--workers", 1)
    seats = {
        record.doctor.name: record.doctor for (sgf,) in query("SELECT sgf FROM results") for record in read_sgf(sgf)
    }
    assert {name: seat.sims for name, seat in seats.items()} == {"net@2": 2, "net@7": 0, "starter@0": 0}
    listed = arena("players", "--json").json
    assert [row["name"] for row in listed] == ["net", "net@7"] and seats["net@2"].model == listed[0]["sha256"]
    assert arena("verify", "--replay", 6, "--workers", 1, "--json").json["problems"] == []
    for name, cause in {
        "mcts-5@3": "is not a network",
        "net@999999": "from 0 to 100000",
        "nobody@3": "no entrant",
    }.items():
        assert cause in arena("match", name, "random", status=2).error


def test_equal_time_is_measured_once_and_then_plays_the_same(arena, monkeypatch):
    measure, rounds = equal_time._measure, []

    def scripted(store, names, *rest):
        """The real measurement runs once, and then the clock says 1 ms for each simulation and 3 for alpha-beta."""
        assert rounds or min(measure(store, names, *rest)) > 0
        rounds.append(list(names))
        return [3.0, int(names[1].removeprefix("mcts-"))]

    monkeypatch.setattr(equal_time, "_measure", scripted)
    match = ("match", "alphabeta-1", "mcts-12", "--equal-time", "--pairs", 2, "--seed", 1, "--workers", 1)
    assert "At equal time, alphabeta-1 plays mcts-3." in arena(*match).err
    first = plays()
    assert list(arena(*match, "--pairs", 3, "--json").json["sides"]) == ["alphabeta-1", "mcts-3"]
    assert rounds == [["alphabeta-1", "mcts-12"], ["alphabeta-1", "mcts-3"]] and set(first) < set(plays())
    assert "has a search budget" in arena("match", "random", "query", "--equal-time", status=2).error


def test_anchors_pin_entrants_and_exclude_leaves_games_out(arena):
    import_rows(arena, [(d, p, 5, 5) for d, p in ("ab", "ba", "bc", "cb")] + [("a=1", "a", 3, 1)])
    arena("tournament", "random", "query", "--pairs", 1)

    def ratings(*options):
        return {row["name"]: round(row["elo"]) for row in arena("elo", "--json", *options).json["players"]}

    pinned = ratings("--anchor", "a=1000", "--anchor", "c=1200", "--exclude", "a=1", "--exclude", "league")
    assert pinned == {"c": 1200, "b": 1100, "a": 1000}
    assert ratings("--anchor", "a=1")["a=1"] == 0, "a name wins over the syntax"
    assert {
        row.name: round(row.elo)
        for row in Arena().elo(anchor={"a": 1000, "c": 1200}, exclude=["a=1", "league"]).players
    } == pinned
    assert "neither an entrant nor a tournament" in arena("elo", "--exclude", "nobody", status=2).error
    assert "NAME=ELO" in arena("elo", "--anchor", "a=high", status=2).error
    assert "several anchors" in arena("elo", "--anchor", "a", "--anchor", "c", status=2).error


def test_a_book_can_be_made_for_any_entrant(arena):
    made = arena(
        "setups", "openings", "--player", "alphabeta-1", "--count", 40, "--games", 240, "--seed", 1, "--json"
    ).json
    records = read_sgf(Path("openings.sgf").read_bytes())
    assert len({record.tiles + record.history[:9] for record in records}) == made["openings"] == 40
    rates = arena("setups", "evaluate", "openings.sgf", "--player", "alphabeta-1", "--games", 8, "--json").json
    assert 0.38 < sum(row["doctor_win_rate"] for row in rates) / 40 < 0.62
