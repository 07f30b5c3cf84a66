"""The referee's measure of a client's thinking time."""

from players.agents.baselines import random_move
from referee.server import control, protocol
from referee.server.judge import Judge
from referee.server.wire import pack
from tests.support import start_of


def test_turns_that_overlap_share_their_time_and_waiting_is_free():
    judge, game = Judge(control.Admit({name: control.Credentials("s") for name in "dp"})), start_of()
    ticket = judge.answer([pack(protocol.Hello(protocol=1, name="p", secret="s"))]).ticket
    seats = control.SeatAssignment("d", "", 0), control.SeatAssignment("p", "", 0, turn_time=60)
    for number in range(3):
        judge.execute(control.Start(number, game.tiles, game.history, *seats))
    judge.advance_clock(5)
    for number in range(3):  # It collects all three turns, and thinks for two seconds about each.
        judge.answer([pack(protocol.AskStatus(ticket=ticket))])
        judge.advance_clock(judge.now + 2)
        move = protocol.Move(game=number, ply=game.ply, actions=list(random_move(game, 0)))
        judge.answer([pack(protocol.SendMoves(ticket=ticket, moves=[move]))])
    judge.advance_clock(30)
    judge.execute(control.Cancel([0, 1, 2]))
    assert [event for event in judge.events if isinstance(event, control.CpuUsed)] == [control.CpuUsed("p", 6, 3)]
