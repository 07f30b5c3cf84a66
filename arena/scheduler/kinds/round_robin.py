"""The round-robin, and the gauntlet, which is a round-robin restricted to the pairings of some entrants."""

from arena.scheduler.formats import FixedPairs
from arena.scheduler.kinds.base import TournamentKind
from arena.scheduler.loop import play_format
from arena.scheduler.pairings import pairings_of
from arena.scheduler.result import TournamentResult
from arena.scheduler.session import Session
from records.db import games


class RoundRobin(TournamentKind):
    """A tournament in which every requested pairing of entrants plays the same number of game pairs."""

    name = "round-robin"

    def play(self, session: Session) -> TournamentResult:
        pairings = pairings_of(self.plan)
        format = FixedPairs(
            pairings, self.plan.pairs, games.played_numbers(session.store, self.tournament.name, pairings)
        )

        def on_start(games_due: int) -> None:
            session.announce(format, games_due, self.plan.entrants)
            session.warn_of_few_starts(self.plan.pairs)

        play_format(session, format, on_start)
        return session.result()
