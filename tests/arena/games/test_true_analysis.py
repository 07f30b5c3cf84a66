"""An analysis's comments, chances and better turns are consistent, and given openings are never mistakes."""

import re
from itertools import accumulate

import pytest

from arena import Arena
from arena.games.notation import describe_line, describe_turn
from arena.human.hints import hint_for
from arena.human.wording import hint
from players.tactics.actions import turn_starts
from records import Record
from referee import Game, Reason
from referee.types import ACTIONS_BY_LETTERS, Outcome
from tests.support import finished_game


@pytest.fixture
def analysed():
    library = Arena()
    library.match("alphabeta-2", "alphabeta-1", pairs=6, seed=1, openings="balanced")
    return [(game.record, library.analyse(game.id, with_="alphabeta-5")) for game in library.games()]


def test_the_opening_is_nobodys_fault_and_the_deciding_turn_is_the_last_chance(analysed):
    own_turns = refuted = 0
    for record, analysis in analysed:
        starts = accumulate(record.turn_lengths, initial=9)
        assert [turn.opening for turn in analysis.turns] == [ply < record.opening for ply in starts][:-1]
        assert not any(turn.mistake or turn.comment for turn in analysis.turns if turn.opening)
        own_turns += sum(
            not turn.opening and getattr(record, turn.side).name == "alphabeta-1" for turn in analysis.turns
        )
        later = [turn for turn in analysis.turns[analysis.deciding_turn or 0 :] if not turn.opening]
        assert all(abs(turn.doctor_win_chance - (analysis.winner == "doctor")) < 0.1 for turn in later)
        assert not any(turn.mistake == "missed_win" and turn.side == analysis.winner for turn in later)
        assert re.search(r"wins by force in 1 turn\.$", analysis.turns[-2].outlook)
        assert analysis.turns[-1].outlook == f"{analysis.winner.title()} has won."
        for turn, start in zip(analysis.turns, turn_starts(record.game()), strict=True):
            if turn.mistake == "allowed_loss" and turn.loses_in == 1:
                assert start.after_move(turn.actions).after_move(turn.refutation).winner not in (None, turn.side)
            refuted += bool(turn.refutation) and "punishes it with" in turn.comment
    rates = Arena().analyse(player="alphabeta-1", with_="alphabeta-5")
    assert sum(side.turns for side in rates.sides) == own_turns and refuted


def test_a_loss_on_time_is_told_as_that():
    won = finished_game(0)
    record = Record.of(turn_starts(won)[-1], outcome=Outcome(Reason.TIME, won.winner.other))
    analysis = Arena().analyse(record, with_="alphabeta-1")
    side = won.winner.title()
    assert analysis.deciding_turn is None
    assert (
        analysis.summary
        == f"{side} lost on time after turn {won.turn - 1}. On the board, {side} had a forced win in 1 turn."
    )


def test_a_hint_in_the_setup_gives_no_chance():
    whole = finished_game(0)
    assert ["chance" in hint(hint_for(Game(whole.tiles, whole.history[:ply]))) for ply in (2, 9)] == [False, True]


def test_the_notation_says_all_that_a_turn_did():
    whole = finished_game(1)
    for start, length in zip(turn_starts(whole), whole.turn_lengths, strict=True):
        actions = whole.history[start.ply : start.ply + length]
        text = describe_turn(start, actions)
        named = re.findall(r"\b([a-k]{2})\b(?:\+(\d))?", text)
        spelt = [ACTIONS_BY_LETTERS[cell] for cell, count in named for _ in range(int(count or 1))]
        assert text == "pass" or sorted(spelt) == sorted(actions)
        assert text == "pass" or re.fullmatch(r"[g-k]{2}( \(Plague to [g-k]{2}\))?: [a-f→]+(,( [a-f]{2}\+\d)+)?", text)
    first = describe_turn(start := turn_starts(whole)[0], whole.history[9 : 9 + whole.turn_lengths[0]])
    rest = whole.history[10 : 10 + whole.turn_lengths[0]]
    assert re.fullmatch(
        re.escape(f"Plague {first}; Doctor ") + "[g-k]{2}", describe_line(start.after_move(whole.history[9:10]), rest)
    )
