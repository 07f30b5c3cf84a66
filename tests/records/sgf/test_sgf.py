import json
import pickle
import re
from dataclasses import replace

import pytest
from hypothesis import given, strategies as st
from sgfmill import sgf_grammar

from records import Record, SgfError, read_sgf, write_sgf
from records.record import GameFlags, Seat
from records.sgf.reader import read_each
from referee import Game, Reason, Side
from referee.types import Outcome
from tests.support import finished_game, sgf_of, start_of

GAME = finished_game(3)
PLAIN = re.sub(r"AP\[.*?\]", "", sgf_of(GAME, "José", "Zoë"))
LAST_NODE = PLAIN.rindex(";")

VARIANTS = {
    "BOM": PLAIN.encode("utf-8-sig"),
    "CRLF": PLAIN.replace("\n", "\r\n").encode(),
    "CR": PLAIN.replace("\n", "\r").encode(),
    "UTF-16": PLAIN.encode("utf-16"),
    "UTF-16 without a mark": PLAIN.encode("utf-16-be"),
    "undeclared Latin-1": PLAIN.replace("CA[UTF-8]", "").encode("latin-1"),
    "declared Latin-1": PLAIN.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "spaces and blank lines": PLAIN.replace("][", "] \n\n [").replace(";", " ;\t").replace("AW[", "AW ["),
    "text around": f"From: a friend (really)\n\n{PLAIN}\nRegards",
    "comments and escapes": PLAIN.replace("\n;W", "\n;C[a \\] (;B[aa\\]) \\\\]W").replace("José", "Jo\\\nsé"),
    "unknown properties": PLAIN.replace("]\n;B", "]ZZ[1][2]\n;B"),
    "an empty node": PLAIN.replace("\n;W", "\n;;W"),
    "variations": f"{PLAIN[:LAST_NODE]}({PLAIN[LAST_NODE:]}(;B[zz](;W[zz])(;W[yy])))",
    "no labels": re.sub(r"C\[Setup.\]", "", PLAIN),
    "a property for each action": re.sub(
        r"(?m)^;([BW])\[.*", lambda turn: turn[0].replace("][", f"]{turn[1]}["), PLAIN
    ),
    "a repeated name": PLAIN.replace("PW[José]", "PW[]PW[José]PW[José]"),
    "merged set-up nodes": PLAIN.replace("];C[Setup1]AB", "]").replace(";C[Setup0]AB", "AB"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_form_gives_the_same_game(variant):
    (record,) = read_sgf(VARIANTS[variant])
    assert (record.tiles, record.history, record.outcome) == (GAME.tiles, GAME.history, GAME.outcome)
    assert (record.doctor.name, record.plague.name) == ("José", "Zoë")


def test_a_declared_chinese_encoding():
    text = PLAIN.replace("UTF-8", "GB2312").replace("José", "医生").replace("Zoë", "瘟疫")
    assert read_sgf(text.encode("gb2312"))[0].doctor.name == "医生"


@given(st.text(min_size=1, max_size=20) | st.text("[]();\\%2 9\n疫", min_size=1))
def test_any_text_survives_and_keeps_out_of_the_references_way(text):
    doctor = Seat(text, 2**32 - 1, 3, "ab" * 32, 20, "fp32", 1)
    record = Record.of(GAME, doctor=doctor, event=text, date="2026-01-01", number=0, seed=5, kind=GameFlags.SEQUENTIAL)
    sgf = write_sgf(replace(record, notes={"GC": text}))
    assert read_sgf(sgf.encode()) == [replace(record, notes={"GC": text})]
    assert not any(set(value) & set("[();\\") for value in re.findall(r"\[(.*?)\]", sgf, re.DOTALL))
    assert len(sgf_grammar.parse_sgf_game(sgf.encode()).sequence) == 3 + 9 + GAME.turn


def test_root_properties_keep_all_their_values():
    (record,) = read_sgf(PLAIN.replace("PW[José]", "PW[José][Ana]US[a][][b;c]GC[x]ZZ[1]GC[y]"))
    assert record.notes == {"PW": "José", "US": "a", "GC": "x", "ZZ": "1"} and record.doctor.name == "José"
    assert record.warnings == ("the property PW has 2 different values; took the first",)
    written = write_sgf(pickle.loads(pickle.dumps(record)))
    assert all(text in written for text in ("PW[José][Ana]", "US[a][][b%3Bc]", "GC[x][y]", "ZZ[1]"))
    assert write_sgf(read_sgf(written)[0]) == written
    assert re.findall(r"PW(?:\[.*?\])+", write_sgf(replace(record, doctor=Seat("Eve")))) == ["PW[Eve]"]


def test_a_record_may_stop_anywhere():
    for ply in range(GAME.ply):
        (record,) = read_sgf(sgf_of(Game(GAME.tiles, GAME.history[:ply])))
        assert (record.history, record.outcome) == (GAME.history[:ply], None)


@pytest.mark.parametrize("reason", [Reason.RESIGNATION, Reason.TIME, Reason.ILLEGAL])
def test_forfeits(reason):
    outcome = Outcome(reason, Side.DOCTOR)
    assert read_sgf(sgf_of(start_of(), outcome=outcome))[0].outcome == outcome


def test_the_references_tag_at_the_turn_limit_is_a_draw():
    start = start_of()
    sgf = sgf_of(Game(start.tiles, start.history + start.history[-1:] * 99))
    assert "RE[0]" in sgf
    assert read_sgf(sgf.replace("RE[0]", "RE[B+99]"))[0].outcome == Outcome(Reason.TURN_LIMIT)


def with_line(number, change):
    lines = PLAIN.split("\n")
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


DAMAGED = {
    "the compass has no corners": (with_line(4, lambda line: ";B[gg]" + line[6:]), 4),
    "turn 1 is not complete": (with_line(4, lambda line: line[:-4]), 4),
    "turn 1 is complete after": (with_line(4, lambda line: line + "[aa]"), 4),
    "turn 2 is Doctor's": (with_line(5, lambda line: line.replace("W", "B")), 5),
    "is neither a cell": (with_line(5, lambda line: line + "[zz]"), 5),
    "only 35 of its 36 cells": (with_line(2, lambda line: line[:-4]), 3),
    "each cell once": (with_line(2, lambda line: line + "[aa]"), 2),
    "contradicts the replay": (re.sub(r"RE\[.*?\]", "RE[0]", PLAIN), 1),
    "game is not over": (PLAIN[:LAST_NODE] + ")", 1),
    "not a game of Pathogen": (PLAIN.replace("GM[41]", "GM[1]"), 1),
    "cut short": (PLAIN[:100], 2),
    "unexpected text": (with_line(6, lambda line: "!" + line), 6),
    "outside the game": (with_line(6, lambda line: ")" + line), 6),
    "empty": (" ", 1),
    "nested more than": ("(;" * 2000, 1),
    "may have at most 1048576 characters": ("(;C[" + "x" * 2**20 + "])", 1),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_named_with_its_line(cause):
    text, line = DAMAGED[cause]
    with pytest.raises(SgfError, match=cause) as error:
        read_sgf(text)
    assert error.value.line == line


@pytest.mark.parametrize("cut", [60, 300, 301, 302, 303, len(PLAIN) - 2])
def test_a_damaged_game_spoils_no_other_in_its_collection(cut):
    found = list(read_each(PLAIN + PLAIN[:cut] + "\n" + PLAIN + PLAIN))
    assert [type(item) for item in found] == [Record, SgfError, Record, Record]


@given(
    st.lists(
        st.tuples(st.integers(0, len(PLAIN)), st.integers(0, 9), st.text("()[];\\:ABWabik \n", max_size=5)), max_size=4
    )
)
def test_fuzzed_text_gives_a_legal_record_or_an_error(edits):
    text = PLAIN
    for at, length, new in edits:
        text = text[:at] + new + text[at + length :]
    for item in read_each(text):
        assert isinstance(item, SgfError) or read_sgf(write_sgf(item))[0].history == item.game().history


@given(st.binary(max_size=60))
def test_fuzzed_bytes_give_an_error(data):
    with pytest.raises(SgfError):
        read_sgf(data)


def test_the_references_own_records(shared):
    for case in json.loads((shared / "sgf/reference-records.json").read_text()):
        (record,) = read_sgf(case["sgf"])
        assert (record.turns, record.game().is_over) == (case["turns"], case["over"])
    for name, turn in (("game_just_started.sgf", 2), ("game_just_started.legacy.sgf", 1)):
        (record,) = read_sgf((shared / "sgf" / name).read_bytes())
        assert record.game().turn == turn
        assert any("share a quadrant" in warning for warning in record.warnings)
