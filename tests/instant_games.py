"""Games with no referee and no workers, for tests of what is stored rather than of play."""

import random
from contextlib import contextmanager
from unittest import mock

from arena.execution.types import PlayedFixture
from referee import Game, Reason, Side
from referee.server.control import Ended


def resigned_game(fixture, chance, winner=None):
    """Four turns of random actions, and then a resignation."""
    game = Game(fixture.start.tiles, fixture.start.history)
    last_turn = game.turn + 4
    while game.turn < last_turn and not game.is_over:
        game.play(chance.choice(game.legal_actions()))
    if game.is_over:
        return resigned_game(fixture, chance, winner)
    winner = winner or chance.choice(list(Side))
    return Ended(0, game.history, game.turn_lengths, game.turn, winner, Reason.RESIGNATION)


def by_the_seeds(fixture):
    """The same game whenever the fixture is the same, as between built-ins."""
    return resigned_game(fixture, random.Random(str([fixture.seat_seed(side) for side in Side])))


def by_strength(elo_of):
    """A `play` whose winner is drawn by the entrants' true Elo, which `elo_of` gives for a name."""

    def play(fixture):
        chance = random.Random(str([fixture.seat_seed(side) for side in Side]))
        doctor_wins = chance.random() < 1 / (1 + 10 ** ((elo_of(fixture.plague) - elo_of(fixture.doctor)) / 400))
        return resigned_game(fixture, chance, Side.DOCTOR if doctor_wins else Side.PLAGUE)

    return play


@contextmanager
def instant_games(play=by_the_seeds):
    """Within the block, `play` gives the game for each fixture of a tournament."""

    class InstantExecutor:
        def play(self, schedule):
            while len(schedule):
                fixture = schedule.take(next(iter(schedule.pairings())))
                yield [PlayedFixture(fixture, play(fixture))]

        def work_in_progress(self):
            return 0.0

    # Storing often keeps a test that stops at some game from finding that all were played before the first store.
    with (
        mock.patch("arena.scheduler.loop._STORE_SECONDS", 0.01),
        mock.patch("arena.scheduler.session.Session._start_executor", lambda _session: InstantExecutor()),
    ):
        yield
