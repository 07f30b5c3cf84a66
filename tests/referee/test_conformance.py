"""Tests that the rules agree with recorded outputs of the reference engine."""

import gzip
import json
import zlib

import pytest

from records import read_sgf
from referee import Game, IllegalAction
from tests.support import DATA

pytestmark = pytest.mark.slow


def rows(path):
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def start(row):
    record = read_sgf(row["sgf"])[0]
    return Game(record.tiles, record.history[:9])


def check_games(games):
    for row in games:
        game = start(row)
        for action, legal, crc in zip(row["actions"], row["legal"], row["obs_crc32"], strict=True):
            assert game.legal_actions() == legal
            assert zlib.crc32(game.observation()) == crc
            game.play(action)
        assert (game.is_over, game.winner, game.turn) == (True, row["winner"], row["turns"])
        assert zlib.crc32(game.observation()) == row["final_crc32"]
    return len(games), sum(len(row["actions"]) for row in games)


def test_all_games(shared):
    assert check_games(rows(shared / "conformance/games.jsonl.gz")) == (740, 187_631)


def test_an_extract_that_needs_no_shared_data():
    games = rows(DATA / "conformance.jsonl.gz")
    assert {row["winner"] for row in games} == {"doctor", "plague", None}
    assert check_games(games)[0] == 9


def test_every_action_is_accepted_or_refused_as_the_reference_does(shared):
    for row in rows(shared / "conformance/detailed.jsonl.gz"):
        game = start(row)
        for step in row["steps"]:
            assert "".join(map(str, game.observation())) == step["obs"]
            for action, status in enumerate(step["statuses"]):
                if status.startswith("E") or (status == "Ix00" and action not in step["legal"]):
                    with pytest.raises(IllegalAction):
                        game.play(action)
                else:
                    assert game.after_move(bytes([action])).ply == game.ply + 1
            if "closing_obs" in step:
                assert "".join(map(str, game.closing_observation(step["action"]))) == step["closing_obs"]
            game.play(step["action"])
        assert "".join(map(str, game.observation())) == row["final_obs"]


def sequences(game, last_turn):
    if game.is_over or game.turn > last_turn:
        return 1
    return sum(sequences(game.after_move(bytes([action])), last_turn) for action in game.legal_actions())


def test_perft(shared):
    for row in json.loads((shared / "conformance/perft.json").read_text()):
        assert [sequences(start(row), turns) for turns in (1, 2)] == row["turn_sequences"]
