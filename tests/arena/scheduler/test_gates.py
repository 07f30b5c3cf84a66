"""Gating by `match`, and what the ratings make of it. The games are instant, between known strengths."""

import pytest

from arena import Arena
from referee import Game, Reason, Side
from referee.server.control import Ended
from tests.instant_games import by_strength, instant_games
from tests.support import plays, save_checkpoint

ELOS = {"gen0": 500, "gen1": 700, "gen2": 370, "gen3": 610, "gen4": 900}
HONEST = by_strength(lambda name: ELOS.get(name, 0))


@pytest.fixture(autouse=True)
def known_strengths():
    with instant_games(HONEST):
        yield


@pytest.fixture
def gated_run():
    library = Arena()
    champion = library.register(save_checkpoint("gen0.pt", 0), run="r").name
    for number in range(1, 5):
        candidate = library.register(save_checkpoint(f"gen{number}.pt", number), run="r", parent=champion).name
        if library.match(candidate, champion, sprt=(0, 60), seed=1).verdict == "better":
            champion = candidate
    return library


def test_generations_shows_each_gate_and_the_champion(arena, gated_run):
    rows = gated_run.generations()
    assert [row.gate for row in rows] == [None, "better", "not-better", "not-better", "better"]
    assert [row.previous for row in rows] == [None, "gen0", "gen1", "gen1", "gen1"]
    assert [row.name for row in rows if row.is_champion] == ["gen4"]
    assert [row.name for row in rows if row.trend is not None] == ["gen0", "gen1", "gen4"]
    assert "The champion is gen4; 2 of 4 candidates passed the gate." in arena("generations").out


def test_another_match_takes_no_rating_away(gated_run):
    before = gated_run.elo()
    gated_run.match("gen3", "gen2", pairs=1)
    rows = gated_run.generations()
    assert gated_run.elo().games == before.games + 2
    assert {row.name: row.elo for row in rows} == {row.name: row.elo for row in gated_run.elo().players}
    assert all(row.rests_on_gates for row in rows)
    assert "Early stopping biases" in rows.summary[-1]


def forfeiting(name, reason, every=1):
    """A `play` in which this entrant forfeits the games of every so many pairs, before it has moved."""

    def play(fixture):
        if fixture.number % every:
            return HONEST(fixture)
        game, winner = (
            Game(fixture.start.tiles, fixture.start.history),
            Side.PLAGUE if fixture.doctor == name else Side.DOCTOR,
        )
        return Ended(0, game.history, game.turn_lengths, len(game.turn_lengths), winner, reason)

    return play


@pytest.mark.parametrize("amount", [("--pairs", 20), ("--sprt", 0, 35)], ids=["fixed", "sprt"])
@pytest.mark.parametrize(
    ("reason", "words"),
    [(Reason.TIME, "on time"), (Reason.ILLEGAL, "by illegal moves"), (Reason.RESIGNATION, "by resigning at once")],
)
def test_a_champion_that_forfeits_is_not_beaten(arena, amount, reason, words):
    with instant_games(forfeiting("query", reason)):
        said = arena("match", "random", "query", *amount, "--gate", status=4).out
        result = arena("match", "random", "query", *amount, "--json").json
    assert f"query forfeited {2 * result['pairs']} games {words}." in said
    assert (result["verdict"], result["verdict_reason"], result["played"]) == ("undecided", "forfeits", 0)
    assert result["total"] <= 60


@pytest.mark.parametrize("amount", [{"pairs": 60}, {"sprt": (0, 100)}], ids=["fixed", "sprt"])
@pytest.mark.parametrize(("lead", "passes"), [(0, False), (300, True)])
def test_some_forfeits_neither_pass_an_equal_nor_stop_a_better_one(monkeypatch, amount, lead, passes):
    monkeypatch.setitem(ELOS, "random", lead)
    with instant_games(forfeiting("query", Reason.TIME, every=3)):
        result = Arena().match("random", "query", seed=1, **amount)
    assert (result.verdict == "better") == passes
    assert list(result.forfeited) == ["query"]


def test_a_candidates_own_forfeits_are_losses_and_are_named(arena):
    with instant_games(forfeiting("random", Reason.TIME)):
        assert (
            "random forfeited 40 games on time."
            in arena("match", "random", "query", "--pairs", 20, "--gate", status=3).out
        )


def test_a_candidate_with_the_champions_weights_is_not_better_at_once(arena):
    library = Arena()
    champion = library.register(save_checkpoint("gen1.pt", 1)).name
    candidate = library.register(save_checkpoint("gen2.pt", 1), generation=2, parent=champion).name
    assert library.players()[0].generation == 1
    result = library.match(candidate, champion, sprt=(0, 35))
    assert (result.verdict, result.verdict_reason, result.played) == ("not-better", "same-player", 0)
    assert "same weights and search" in arena("match", f"{champion}@20", champion, "--gate", status=3).out
    assert library.tournaments() == []
    assert library.match(f"{champion}@40", champion, pairs=1).played == 2
    assert library.match(f"{champion}~2", champion, pairs=1).played == 2


def test_the_printed_seed_reproduces_a_match():
    first = Arena().match("random", "query", pairs=3)
    Arena("again.db").match("random", "query", pairs=3, seed=first.seed)
    Arena("named.db").match("random", "query", pairs=3, seed=first.seed, name="other")
    assert plays("again.db") == plays("named.db") == plays()
    assert Arena().match("random", "query", pairs=3, seed=first.seed).played == 0


def test_an_undecided_match_suggests_a_sequential_test_and_not_more_pairs(arena):
    said = arena("match", "random", "query", "--pairs", 10, "--seed", 1, "--name", "m").out
    assert "`arena match random query --sprt 0 35 --name m`" in said
    assert "more pair" not in said
