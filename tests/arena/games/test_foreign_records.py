"""Importing outside records: a name alone does not identify an entrant, and edited SGF keeps its identity."""

import getpass
import shlex
import sys
from pathlib import Path

import pytest
from sgfmill import sgf_grammar

from arena import Arena
from records import Record, read_sgf, write_sgf
from records.db.entrants import Entrant, EntrantKind
from records.record import GameFlags, Seat
from tests.instant_games import instant_games
from tests.support import finished_game, query, save_checkpoint, sgf_of

OURS = {
    "network": lambda: {"model": save_checkpoint("iter_2.pt")},
    "command": lambda: {"command": [sys.executable]},
    "remote": lambda: {"remote": True},
    "tcp": lambda: {"tcp": True},
    "sides": lambda: {"doctor": "random", "plague": "query"},
}


def colleagues_games(name="iter_2", first=0):
    Path("theirs.sgf").write_text("".join(sgf_of(finished_game(first + n), name, "random") for n in range(3)))
    return "theirs.sgf"


def doctors():
    return dict(query("SELECT doctor, count(*) FROM results GROUP BY 1"))


@pytest.mark.parametrize("kind", OURS)
def test_a_registered_name_in_a_record_is_a_clash(arena, kind):
    Arena().register(name="iter_2", **OURS[kind]())
    error = arena("import", colleagues_games(), status=1).error
    assert "--map iter_2=NEW" in error and "--prefix" in error and "--map iter_2=iter_2" in error
    assert doctors() == {}


@pytest.mark.parametrize(
    ("name", "flags", "credited"),
    [
        ("iter_2", "--map iter_2=iter_2", "iter_2"),
        ("iter_2", "--map iter_2=theirs", "theirs"),
        ("iter_2", "--prefix their-", "their-iter_2"),
        ("iter_2", "--prefix it", "ititer_2"),
        ("iter_2~2", "--prefix their-", "their-iter_2~2"),
        ("iter_2~2", "--map iter_2=iter_2", "iter_2~2"),
        ("old name", "--map 'old name=iter_2'", "iter_2"),
        (None, "--doctor iter_2", "iter_2"),
    ],
)
def test_the_user_settles_it_and_need_not_say_so_again_for_the_same_games(arena, name, flags, credited):
    arena("register", save_checkpoint("iter_2.pt"))
    arena("import", colleagues_games(name), *shlex.split(flags))
    assert arena("import", "theirs.sgf", "--json").json["known"] == 3
    assert doctors() == {credited: 3}


def test_a_copys_name_clashes_too_and_so_does_a_prefixed_name(arena):
    arena("register", save_checkpoint("iter_2.pt"))
    arena("register", save_checkpoint("b-iter_2.pt", 1))
    arena("import", colleagues_games("iter_2~2"), status=1)
    arena("import", colleagues_games(), "--prefix", "b-", status=1)
    arena("import", colleagues_games(), "--doctor", "iter_2", status=1)  # That is for records with no name.
    assert doctors() == {}


def test_a_record_with_weights_is_not_a_programs(arena):
    Arena().register(name="iter_2", command=[sys.executable])
    seat = Seat("iter_2", model="ab" * 32, sims=20, precision="fp32", search=1)
    Path("theirs.sgf").write_text(write_sgf(Record.of(finished_game(0), doctor=seat, plague=Seat("random"))))
    assert "--map" in arena("import", "theirs.sgf", status=1).error


@pytest.mark.parametrize("name", ["only imported", "mcts-100", "starter"])
def test_built_ins_and_imported_names_still_match(arena, name):
    arena("import", colleagues_games(name))
    arena("import", colleagues_games(name, first=3), "--prefix", "their-")
    assert doctors() == {name: 6}


@pytest.mark.parametrize("imported", ["iter_2", "iter_2~2", "iter_2@100"])
def test_a_name_from_a_path_takes_no_imported_games(arena, imported):
    arena("import", colleagues_games(imported))
    assert Arena().register(save_checkpoint("iter_2.pt")).name != "iter_2"


def test_the_usual_name_of_two_sides_takes_no_imported_games(arena):
    arena("import", colleagues_games("random+query"))
    assert Arena().register(doctor="random", plague="query").name == "random+query (2)"


def test_a_login_takes_no_imported_games(arena, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "mei")
    arena("import", colleagues_games("mei"))
    with Arena().play("random") as game:
        assert game.names[game.side] == "mei (2)"


def test_a_typed_name_takes_them(arena):
    arena("import", colleagues_games())
    assert "now count as this entrant's" in arena("register", save_checkpoint("a.pt"), "--name", "iter_2").err


def edited(data, application=b"Sabaki:0.52.2"):
    """The game as another program saves it: under its own `AP`, or none, and in its own order and layout."""
    tree = sgf_grammar.parse_sgf_game(data)
    del tree.sequence[0]["AP"]
    if application:
        tree.sequence[0]["AP"] = [application]
    return sgf_grammar.serialise_game_tree(tree)


@pytest.mark.parametrize("application", [b"Sabaki:0.52.2", None])
def test_edited_games_are_the_games_that_they_were(arena, application):
    Arena().register(save_checkpoint("a.pt"), name="net (wide); [1]")
    with instant_games():
        Arena().tournament("net (wide); [1]", "random", pairs=4, name="cup (2)")
    arena("export", "sgf")
    for file in list(Path("sgf").iterdir()):
        Path("sgf", f"edited-{file.name}").write_bytes(data := edited(file.read_bytes(), application))
        assert read_sgf(data) == read_sgf(file.read_bytes())
    assert arena("import", "sgf", "--json").json["known"] == 16
    assert arena("import", "sgf", "--json", "--db", "new.db").json["added"] == 8
    assert query("SELECT DISTINCT tournament FROM results", db="new.db") == [("cup (2)",)]


def test_an_edited_unrated_game_stays_unrated():
    (record,) = read_sgf(edited(sgf_of(finished_game(0), "a (1)", "b", kind=GameFlags.UNRATED).encode()))
    assert record.kind is GameFlags.UNRATED
    assert record.doctor.name == "a (1)"


def test_another_programs_properties_of_the_same_names_are_not_ours():
    text = sgf_of(finished_game(0), "a", "b").replace("PW[a]", "PW[5%28]XK[blitz]XS[7]XW[3d]XID[17]XF[game-1]")
    (record,) = read_sgf(edited(text.encode()))
    assert (record.doctor, record.kind, record.seed, record.family) == (Seat("5%28"), GameFlags.ORDINARY, None, None)


def test_an_analysis_reads_properly_in_an_editor_and_back(arena):
    name = r"net (wide) [a\b]; 5%41"
    Path("game.sgf").write_text(sgf_of(finished_game(1), name, "cup (2)"))
    analysis = Arena().analyse("game.sgf", with_="alphabeta-1", out="out.sgf")
    tree, shown = sgf_grammar.parse_sgf_game(Path("out.sgf").read_bytes()), []
    for node in sgf_grammar.main_sequence_iter(tree):
        shown += [sgf_grammar.text_value(node[key][0]).decode() for key in ("C", "GC", "PB") if key in node]
    comments = [turn.comment for turn in analysis.turns if turn.comment]
    assert any("(" in comment for comment in comments)
    assert all(text in "\n".join(shown) for text in (*comments, analysis.summary, "cup (2)"))
    assert read_sgf(Path("out.sgf").read_bytes())[0].doctor.name == name


@pytest.mark.parametrize(
    ("opponent", "people"), [(Seat("bot"), []), (Seat("random"), ["ann"]), (Seat("net", sims=20), ["ann"])]
)
def test_a_persons_opponent_is_not_made_a_person(arena, opponent, people):
    record = Record.of(finished_game(1), doctor=Seat("ann"), plague=opponent, kind=GameFlags.PERSON)
    Path("a.sgf").write_text(write_sgf(record))
    arena("import", "a.sgf")
    assert [name for (name,) in query("SELECT name FROM entrants WHERE kind = 'person'")] == people


@pytest.mark.parametrize(("kind", "people"), [(EntrantKind.COMMAND, ["ann"]), (EntrantKind.PERSON, ["ann", "bob"])])
def test_a_record_says_which_seats_were_peoples(arena, kind, people):
    doctor, plague = Entrant("ann", EntrantKind.PERSON).seat(1), Entrant("bob", kind).seat(2)
    Path("a.sgf").write_text(
        write_sgf(Record.of(finished_game(1), doctor=doctor, plague=plague, kind=GameFlags.PERSON))
    )
    arena("import", "a.sgf")
    assert [name for (name,) in query("SELECT name FROM entrants WHERE kind = 'person' ORDER BY name")] == people
