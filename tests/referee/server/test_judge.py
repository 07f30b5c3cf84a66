"""The protocol, spoken in raw msgpack to a referee with no socket."""

import msgpack
import pytest
from hypothesis import given, strategies as st

from players.agents.baselines import random_move
from referee import Game
from referee.server import control, protocol, wire
from referee.server.judge import Judge
from referee.server.wire import pack
from tests.support import finished_game, start_of


class Bench:
    """Game 1: `d` is Doctor and `p` is Plague, who is to move. `x` has no seat."""

    def __init__(self, history=None, turn_time=None, **hello):
        entrants = {name: control.Credentials(f"{name}-secret", f"{name}-key") for name in "dpx"}
        self.judge = Judge(control.Admit(entrants, silence_limit=30))
        self.game = start_of() if history is None else Game(start_of().tiles, history)
        self.tickets = {name: self.hello(name, **hello)["ticket"] for name in "dpx"}
        seats = (control.SeatAssignment(name, "", seed, turn_time) for seed, name in enumerate("dp"))
        self.judge.execute(control.Start(1, self.game.tiles, self.game.history, *seats))

    def raw(self, *frames, key=None):
        return msgpack.unpackb(pack(self.judge.answer(list(frames), key)))

    def hello(self, name, key=None, **fields):
        message = {"type": "hello", "protocol": 1, "name": name, "secret": f"{name}-secret"} | fields
        return self.raw(msgpack.packb(message), key=key)

    def ask(self, name, kind, /, key=None, **fields):
        return self.raw(msgpack.packb({"type": kind, "ticket": self.tickets[name]} | fields), key=key)

    def move(self, name, actions, ply=9, game=1):
        return self.ask(name, "move", moves=[{"game": game, "ply": ply, "actions": actions}])["games"][0]

    def events(self, kind):
        return [event for event in self.judge.events if isinstance(event, kind)]

    def is_untouched(self):
        return [turn["history"] for turn in self.ask("p", "status")["games"]] == [self.game.history]


def test_a_batch_answers_each_request_as_if_it_came_alone():
    bench = Bench()
    status = {"type": "status", "ticket": bench.tickets["p"]}
    requests = [status, status | {"ticket": "wrong"}, {"type": "batch", "requests": []}, status]
    replies = bench.ask("p", "batch", requests=list(map(msgpack.packb, requests)))["replies"]
    first, unknown, nested, last = map(msgpack.unpackb, replies)
    assert first == last == bench.ask("p", "status")
    assert (unknown["code"], nested["code"]) == ("unknown_ticket", "malformed")


def test_a_batch_is_held_to_its_senders_key_and_to_its_limit():
    bench = Bench()
    status = msgpack.packb({"type": "status", "ticket": bench.tickets["p"]})
    assert msgpack.unpackb(bench.ask("d", "batch", key="d-key", requests=[status])["replies"][0])["code"] == "forbidden"
    assert bench.ask("p", "batch", requests=[status] * (protocol.MAX_BATCH + 1))["code"] == "malformed"


def test_hello_and_status():
    bench = Bench()
    assert bench.hello("p", novelty=[1]) == {"type": "welcome", "protocol": 1, "ticket": bench.tickets["p"]}
    assert bench.hello("p", client="other")["ticket"] != bench.tickets["p"]
    turn = {"game": 1, "side": "plague", "tiles": bench.game.tiles, "history": bench.game.history, "ply": 9}
    turn |= {"seed": 1, "time_left_ms": None}
    assert bench.ask("p", "status") == {"type": "status", "games": [turn], "results": [], "retry_ms": 1, "done": False}
    assert bench.ask("d", "status")["games"] == []
    assert bench.ask("p", "legal_moves", games=[1])["games"] == [
        {"game": 1, "ply": 9, "actions": bench.game.legal_actions()}
    ]
    bench.judge.advance_clock(10)
    assert bench.ask("d", "status")["retry_ms"] > 100
    bench.judge.execute(control.Finish(["d"]))
    assert bench.ask("d", "status")["done"]


def test_observations_are_sent_if_asked_for():
    assert Bench(observations=True).ask("p", "status")["games"][0]["observation"] == start_of().observation().tobytes()
    assert Bench(b"", observations=True).ask("p", "status")["games"][0]["observation"] is None


def test_a_whole_game_in_which_every_move_is_sent_twice():
    bench, whole = Bench(b""), finished_game(0)
    game = Game(whole.tiles)
    for length in [1] * 9 + list(whole.turn_lengths):
        mover, ply = game.to_move, game.ply
        game = game.after_move(actions := whole.history[ply : ply + length])
        state = "over" if game.is_over else "continue" if game.to_move is mover else "waiting"
        for _ in range(2):
            assert bench.move(mover[0], list(actions), ply) == {"game": 1, "ply": game.ply, "state": state}
    (ended,) = bench.events(control.Ended)
    assert (ended.history, ended.winner) == (whole.history, whole.winner)
    result = {"game": 1, "side": "doctor", "winner": whole.winner, "reason": whole.outcome.reason}
    assert bench.ask("d", "status")["results"] == [result]
    assert bench.ask("d", "status", results_seen=1)["results"] == []


def test_a_move_is_taken_whole_or_not_at_all():
    bench = Bench()
    turn = random_move(bench.game, 0)
    reply = random_move(bench.game.after_move(bytes(turn)), 0)
    for actions in ([*turn[:-1], 36], turn + reply[:1], [], [-1], [61], [2**64 - 1]):
        assert bench.move("p", actions)["code"] == "illegal"
        assert bench.is_untouched()
    assert Bench(b"").move("p", [0, 10], ply=0)["code"] == "illegal"


def test_refused_entries_do_not_spoil_their_batch():
    bench = Bench()
    turn = random_move(bench.game, 0)
    moves = [{"game": game, "ply": ply, "actions": turn} for game, ply in ((2, 9), (1, 8), (1, 10), (1, 9))]
    verdicts = bench.ask("p", "move", moves=moves)["games"]
    assert [verdict.get("code") for verdict in verdicts] == ["unknown_game", "stale", "stale", None]
    assert bench.move("d", turn)["code"] == "stale", "the other seat did not play it"
    assert bench.move("p", [bench.game.history[0]], ply=0)["code"] == "stale", "it was dealt, not played"


def test_only_the_seat_to_move_may_act():
    bench = Bench()
    turn = random_move(bench.game, 0)
    assert (
        bench.move("d", turn)["code"] == bench.ask("d", "legal_moves", games=[1])["games"][0]["code"] == "not_your_turn"
    )
    assert bench.move("x", turn)["code"] == bench.ask("x", "resign", game=1, ply=9)["code"] == "forbidden"
    assert bench.hello("p", secret="d-secret")["code"] == bench.hello("nobody")["code"] == "forbidden"
    assert bench.is_untouched()


def test_a_key_is_bound_to_its_entrant():
    bench = Bench()
    assert bench.hello("p", key="d-key")["code"] == bench.ask("p", "status", key="d-key")["code"] == "forbidden"
    assert bench.hello("p", key="p-key")["type"] == "welcome"


def test_resigning_can_be_repeated():
    bench = Bench()
    assert bench.ask("p", "resign", game=1, ply=8)["code"] == "stale"
    assert [bench.ask("p", "resign", game=1, ply=9) for _ in range(2)] == [{"type": "resigned", "game": 1}] * 2
    assert [(ended.winner, ended.reason) for ended in bench.events(control.Ended)] == [("doctor", "resignation")]


def test_two_hundred_illegal_moves_in_a_row_forfeit():
    bench = Bench()
    for _ in range(199):
        bench.move("p", [36])
    bench.move("p", bench.game.legal_actions()[:1])
    for _ in range(199):
        bench.move("p", [36], ply=10)
    assert not bench.events(control.Ended)
    bench.move("p", [36], ply=10)
    assert [(ended.winner, ended.reason) for ended in bench.events(control.Ended)] == [("doctor", "illegal")]


def test_the_clock_starts_on_delivery_and_runs_for_the_whole_turn():
    bench = Bench(turn_time=5)
    bench.judge.advance_clock(100)
    assert not bench.events(control.Ended) and len(bench.events(control.Silent)) == 1
    assert bench.ask("p", "status")["games"][0]["time_left_ms"] == 5000
    bench.judge.advance_clock(103)
    bench.move("p", bench.game.legal_actions()[:1])
    assert bench.ask("p", "status")["games"][0]["time_left_ms"] == 2000
    bench.judge.advance_clock(105.1)
    assert [(ended.winner, ended.reason) for ended in bench.events(control.Ended)] == [("doctor", "time")]


def test_a_host_that_talks_but_never_collects_its_turn_is_reported():
    bench = Bench(turn_time=5)
    for second in range(40):
        bench.judge.advance_clock(second)
        bench.move("p", [40], ply=3)
    assert len(bench.events(control.Silent)) == 1


def test_a_cancelled_game_is_void():
    bench = Bench()
    bench.judge.execute(control.Cancel([1]))
    assert bench.ask("p", "status")["results"] == [{"game": 1, "side": "plague", "winner": None, "reason": "void"}]


HELLO = {"type": "hello", "protocol": 1, "name": "p", "secret": "p-secret"}
BAD_REQUESTS = {
    "empty": ([b""], "malformed"),
    "garbage": ([b"\xc1\xff"], "malformed"),
    "trailing bytes": ([msgpack.packb(HELLO) + b"\0"], "malformed"),
    "two frames": ([msgpack.packb(HELLO)] * 2, "malformed"),
    "no map": ([msgpack.packb([1])], "malformed"),
    "no type": ([msgpack.packb({})], "malformed"),
    "a key that is no string": ([msgpack.packb(HELLO | {1: 2})], "malformed"),
    "true for 1": ([msgpack.packb(HELLO | {"protocol": True})], "malformed"),
    "1.0 for 1": ([msgpack.packb(HELLO | {"capacity": 1.0})], "malformed"),
    "bytes for a string": ([msgpack.packb(HELLO | {"name": b"p"})], "malformed"),
    "unknown type": ([msgpack.packb({"type": "welcome"})], "unknown_type"),
    "another version": ([msgpack.packb({"type": "hello", "protocol": 2})], "unsupported_protocol"),
    "unknown ticket": ([msgpack.packb({"type": "status", "ticket": "?"})], "unknown_ticket"),
    "oversize": ([bytes(300_000)], "too_large"),
    "deep": ([b"\x91" * 100_000], "too_large"),
    "a huge array": ([b"\xdd\xff\xff\xff\xff"], "too_large"),
}


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_bad_requests(case):
    bench, (frames, code) = Bench(), BAD_REQUESTS[case]
    reply = bench.raw(*frames)
    assert (reply["type"], reply["code"]) == ("error", code)
    assert bench.is_untouched()


scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=5)
    | st.binary(max_size=5)
)
values = st.recursive(scalars | st.integers(0, 12), lambda inner: st.lists(inner, max_size=3), max_leaves=5)
entries = st.fixed_dictionaries({"game": st.just(1) | values, "ply": st.just(9) | values, "actions": values})
fields = dict.fromkeys(("protocol", "name", "secret", "games", "game", "ply", "results_seen"), values)


@given(
    st.sampled_from(["hello", "status", "legal_moves", "move", "resign", "x"]),
    st.fixed_dictionaries({}, optional=fields | {"moves": values | st.lists(entries, max_size=3)}),
    st.sampled_from("dx"),
)
def test_fuzzed_fields_never_change_a_game(kind, message, sender):
    bench = Bench()
    reply = bench.ask(sender, kind, **message)
    assert reply["type"] == "resigned" or bench.is_untouched()


@given(st.data())
def test_fuzzed_bytes_are_always_answered(data):
    bench = Bench()
    frame = bytearray(
        msgpack.packb({"type": "move", "ticket": bench.tickets["d"], "moves": [{"game": 1, "ply": 9, "actions": [40]}]})
    )
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(frame)))
        frame[at : at + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=3))
    assert bench.raw(bytes(frame))["type"] in ("error", "moved")
    assert bench.is_untouched()


def test_an_adjourned_game_stops_when_its_turn_ends_and_has_no_result():
    bench = Bench()
    bench.judge.execute(control.Adjourn([1, 2]))
    first, *rest = random_move(bench.game, 0)
    assert bench.move("p", [first])["state"] == "continue" and not bench.events(control.Adjourned)
    assert [bench.move("p", rest, ply=10)["state"] for _ in range(2)] == ["waiting"] * 2
    history = bench.game.history + bytes([first, *rest])
    assert bench.events(control.Adjourned) == [control.Adjourned(1, history)] and not bench.events(control.Ended)
    status = bench.ask("d", "status")
    assert status["games"] == status["results"] == []
    assert bench.ask("d", "resign", game=1, ply=len(history))["code"] == "stale"


def test_a_message_with_no_handler_is_an_error_and_does_nothing(monkeypatch):
    class OfferDraw(protocol.Message, tag="offer_draw"):
        ticket: str
        game: int
        ply: int

    monkeypatch.setitem(wire._REQUESTS, "offer_draw", OfferDraw)
    bench = Bench()
    assert bench.ask("p", "offer_draw", game=1, ply=9)["code"] == "unknown_type"
    with pytest.raises(TypeError, match="no handler for the command Close"):
        bench.judge.execute(control.Close())
    assert bench.is_untouched() and not bench.ask("p", "status")["done"]
