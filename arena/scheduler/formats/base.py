"""What every format of play has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from arena.base.context import Context
from arena.execution.schedule import Pairing
from arena.execution.types import ResolvedEntrants
from arena.scheduler.match_result import MatchResult
from arena.scheduler.pairings import pairings_of
from arena.scheduler.result import TournamentResult
from arena.scheduler.session import Session
from records.db import games
from records.db.database import Store
from records.db.games import SeatingCounts
from records.db.tournaments import Plan, Tournament


class Format(ABC):
    """A tournament, with the rule for what it plays. Unless a subclass says otherwise, that is the plan's pairs."""

    name: ClassVar[str]
    """The name that is stored, which must never change."""
    kind: ClassVar[str] = "tournament"
    """The command that starts it. A tournament may go on in any other format of its kind."""

    def __init__(self, tournament: Tournament) -> None:
        self.tournament = tournament

    @classmethod
    def setup_seed(cls, seed: int, plan: Plan) -> int:
        """What a new tournament of this seed and plan draws its starting positions from."""
        return seed

    @classmethod
    def further_opponents(cls, store: Store, plan: Plan) -> list[str]:
        """Who may be played besides the plan's entrants."""
        return []

    @property
    def plan(self) -> Plan:
        assert self.tournament.plan is not None
        return self.tournament.plan

    @abstractmethod
    def play(self, session: Session) -> TournamentResult:
        """Play what the plan still lacks."""

    def forecast(self, context: Context, entrants: ResolvedEntrants, costs: Mapping[str, float]) -> dict[Pairing, int]:
        """About how many games `play` would give each pairing."""
        return self._games_lacking(games.seating_counts(context.store, self.tournament.name))

    def games_due(self, counts: SeatingCounts) -> int | None:
        """Exactly how many more games finish the plan, or None if that cannot be known."""
        return sum(self._games_lacking(counts).values()) if self.tournament.plan else None

    def verdict_so_far(self, store: Store, entrants: list[str], counts: SeatingCounts) -> MatchResult | None:
        """What its stored games say of its first entrant against its second, if it is a format that has a verdict."""
        return None

    def _games_lacking(self, counts: SeatingCounts) -> dict[Pairing, int]:
        def lacking(seats: Pairing) -> int:
            return max(0, self.plan.pairs - counts[seats].fixtures) if seats in counts else self.plan.pairs

        return {pairing: lacking(pairing) + lacking(pairing[::-1]) for pairing in pairings_of(self.plan)}
