"""The round-robin, and the gauntlet, which is a part of one."""

from arena.scheduler.formats.base import Format
from arena.scheduler.pairings import pairings_of
from arena.scheduler.result import TournamentResult
from arena.scheduler.session import Session


class RoundRobin(Format):
    """Every pairing of the plan plays the same number of pairs."""

    name = "round-robin"

    def play(self, session: Session) -> TournamentResult:
        schedule = session.missing(dict.fromkeys(pairings_of(self.plan), self.plan.pairs), in_waves=True)
        session.announce(len(schedule), self.plan.entrants)
        if len(schedule):
            session.warn_of_few_starts(self.plan.pairs)
        session.play(schedule)
        return session.result()
