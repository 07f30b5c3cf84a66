"""The reference's TCP clients, against `arena gateway` and as a rated entrant."""

import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arena.base.events import ignore
from arena.external.gateway_games import GatewayGames
from players.gateway.dialogue import Dialogue
from records import read_sgf
from referee import ArenaError, Game
from tests.support import PATIENCE, free_ports, query, sgf_of, start_of, wait_for

pytestmark = pytest.mark.slow


def connect(port):
    def attempt():
        try:
            return socket.create_connection(("127.0.0.1", port), PATIENCE)
        except ConnectionRefusedError:
            return None

    return wait_for(attempt)


def replay(port, exchanges):
    with connect(port) as client, client.makefile("rb") as stream:
        for sender, data in exchanges:
            expected = bytes.fromhex(data)
            if sender == "client":
                client.sendall(expected)
            elif expected.endswith(b"Wx00"):
                reply = stream.read(len(expected))
                assert (reply[0], sorted(reply[1:-4]), reply[-4:]) == (expected[0], sorted(expected[1:-4]), b"Wx00")
            else:
                assert stream.read(len(expected)) == expected
    return len(exchanges)


def play_by_asking(port, games=None):
    """Returns each game's last status."""
    endings = []
    with connect(port) as client, client.makefile("rb") as stream:
        while len(endings) != games and (status := stream.read(813)[:4]):
            if status in (b"Ix04", b"Ix05", b"Ix06"):
                endings.append(status)
            elif status not in (b"Ix02", b"Ix00"):
                client.sendall(b"\xff")
                legal = stream.read(stream.read(1)[0] + 4)[:-4]
                client.sendall(legal[len(legal) // 2 :][:1])
    return endings


def test_the_references_transcript(shared, spawn):
    transcript = json.loads(gzip.decompress((shared / "conformance/tcp-transcript.json.gz").read_bytes()))
    (original,) = read_sgf(transcript["sgf"])
    Path("in").mkdir()
    Path("in/a.sgf").write_text(sgf_of(Game(original.tiles, original.history[:9])))
    ports = free_ports(2)
    gateway = spawn("gateway", "--load-dir", "in", "--save-dir", "out", "--batch", 1, "--ports", *ports)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(replay, ports, (transcript["doctor"], transcript["plague"]))) == [657, 20735]
    gateway.finish()
    assert read_sgf(Path("out/a.sgf.0").read_bytes())[0].history == original.history


def test_batches_follow_one_another_and_are_not_played_twice(spawn, arena):
    Path("in").mkdir()
    Path("in/a.sgf").write_text(sgf_of(start_of()))
    Path("in/b.sgf").write_text(sgf_of(Game(start_of().tiles)))
    ports = free_ports(2)
    command = ("gateway", "--load-dir", "in", "--save-dir", "out", "--batch", 2, "--seed", 1, "--ports", *ports)
    gateway = spawn(*command)
    with ThreadPoolExecutor(2) as pool:
        doctor, plague = pool.map(play_by_asking, ports)
    gateway.finish()
    saved = sorted(Path("out").iterdir())
    assert [path.name for path in saved] == ["a.sgf.0", "a.sgf.1", "b.sgf.0", "b.sgf.1"]
    in_turn = [saved[place] for place in (0, 2, 1, 3)]
    codes = {"doctor": (b"Ix04", b"Ix05"), "plague": (b"Ix05", b"Ix04"), None: (b"Ix06", b"Ix06")}
    assert list(zip(doctor, plague, strict=True)) == [
        codes[read_sgf(p.read_bytes())[0].outcome.winner] for p in in_turn
    ]
    assert "Saved 0 games" in arena(*command).out


def test_clients_that_leave_after_batch_games_in_all_end_it(spawn):
    Path("in").mkdir()
    for number, name in enumerate("ab"):
        Path(f"in/{name}.sgf").write_text(sgf_of(start_of(number)))
    ports = free_ports(2)
    gateway = spawn("gateway", "--load-dir", "in", "--save-dir", "out", "--batch", 3, "--ports", *ports)
    with ThreadPoolExecutor(2) as pool:
        assert [len(endings) for endings in pool.map(play_by_asking, ports, (3, 3))] == [3, 3]
    assert "Saved 3 games" in gateway.finish().out and "Warning" not in gateway.err
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.sgf.0", "a.sgf.1", "b.sgf.0"]


def test_a_pair_of_clients_is_rated_and_a_disconnect_is_no_loss(spawn, arena):
    ports = free_ports(2)
    arena("register", "--tcp", "--name", "old", "--ports", *ports)
    tournament = spawn("tournament", "old", "random", "--pairs", 2)
    with connect(ports[0]) as doctor, connect(ports[1]):
        assert doctor.recv(4) == b"Ix03"
    wait_for(lambda: "disconnected" in tournament.err)
    with ThreadPoolExecutor(2) as pool:
        assert [len(endings) for endings in pool.map(play_by_asking, ports)] == [2, 2]
    tournament.finish()
    assert {reason for (reason,) in query("SELECT reason FROM results")} <= {"connection", "colonies", "turn_limit"}
    assert {row["name"]: row["voids"] for row in arena("elo", "--json").json["players"]} == {"old": 1, "random": 0}


def test_a_busy_port_is_one_line(arena):
    Path("a.sgf").write_text(sgf_of(start_of()))
    with socket.create_server(("127.0.0.1", 0)) as busy:
        ports = (busy.getsockname()[1], *free_ports(1))
        said = arena("gateway", "--load-dir", "a.sgf", "--save-dir", "out", "--ports", *ports, status=1)
    assert "already in use" in said.error


def test_guesses_and_simulations_leave_the_real_game_alone():
    dialogue, place = Dialogue(start_of()), start_of().legal_actions()[0]
    (listed,) = dialogue.receive(255)
    assert all(dialogue.receive(byte)[0].startswith(b"Ex") for byte in (0, 61, 99, 100, 125, 251))
    assert dialogue.receive(254) == [listed]
    accepted = dialogue.receive(place + 64)
    assert dialogue.receive(253) == [listed]
    assert dialogue.receive(place) == accepted, "a place may also be sent as its action"
    dialogue.receive(254)
    assert dialogue.receive(252) == [listed] and dialogue.move is None


def test_games_are_made_only_as_they_are_played():
    Path("a.sgf").write_text(sgf_of(start_of(0)) + sgf_of(start_of(1)))
    Path("out").mkdir()
    for name in ("a.sgf.0", "a.sgf.1000000001", "a.sgf.2000000000", "b.sgf.1", "notes.txt"):
        Path("out", name).write_text(sgf_of(start_of(0 if name == "a.sgf.0" else 1)))
    games = GatewayGames(Path("a.sgf"), Path("out"), 10**9, 0, ignore)
    assert (games.saved_before, games.due) == (2, 2 * 10**9 - 2)
    schedule = games.schedule()
    (pairing,) = schedule.pairings()
    names = [games.path_of(schedule.take(pairing)).name for _ in range(3)]
    assert names == ["a.sgf.1000000000", "a.sgf.1", "a.sgf.2"]


def test_games_that_were_saved_with_another_batch_are_not_taken_for_another_setups():
    Path("both.sgf").write_text(sgf_of(start_of(0)) + sgf_of(start_of(1)))
    Path("out").mkdir()
    Path("out/both.sgf.2").write_text(sgf_of(start_of(1)))
    assert GatewayGames(Path("both.sgf"), Path("out"), 2, 0, ignore).saved_before == 1
    with pytest.raises(ArenaError, match="was saved with another batch"):
        GatewayGames(Path("both.sgf"), Path("out"), 4, 0, ignore)
