"""The base class of the kinds of tournament."""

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


class TournamentKind(ABC):
    """A stored tournament, with the code that builds its format (the object that chooses its games).

    The default methods suit a tournament in which every pairing plays the requested number of game pairs.
    """

    name: ClassVar[str]
    """The value stored in `Tournament.format`. It must never change."""
    command: ClassVar[str] = "tournament"
    """The command that starts such a tournament. A tournament may be continued as any other kind of the
    same command.
    """

    def __init__(self, tournament: Tournament) -> None:
        self.tournament = tournament

    @classmethod
    def setup_seed(cls, seed: int, plan: Plan) -> int:
        """Return the seed from which a new tournament draws its starting positions, given its own seed and its plan."""
        return seed

    @classmethod
    def further_opponents(cls, store: Store, plan: Plan) -> list[str]:
        """Return the entrants that may be used as opponents although the plan does not list them."""
        return []

    @property
    def plan(self) -> Plan:
        assert self.tournament.plan is not None
        return self.tournament.plan

    @abstractmethod
    def play(self, session: Session) -> TournamentResult:
        """Play the requested games that are not stored yet, and return the result."""

    def forecast(self, context: Context, entrants: ResolvedEntrants) -> Mapping[Pairing, int]:
        """Return an estimate of the number of games that `play` would give each pairing."""
        return self._games_lacking(games.seating_counts(context.store, self.tournament.name))

    def games_due(self, counts: SeatingCounts) -> int | None:
        """Return the exact number of games that would complete the plan, or None if that depends on the results."""
        return sum(self._games_lacking(counts).values()) if self.tournament.plan else None

    def verdict_so_far(self, store: Store, entrants: list[str], counts: SeatingCounts) -> MatchResult | None:
        """Return the result of a match from its stored games. Return None for other kinds, or if no pair is
        complete.
        """
        return None

    def _games_lacking(self, counts: SeatingCounts) -> dict[Pairing, int]:
        def lacking(seats: Pairing) -> int:
            return max(0, self.plan.pairs - counts[seats].fixtures) if seats in counts else self.plan.pairs

        return {pairing: lacking(pairing) + lacking(pairing[::-1]) for pairing in pairings_of(self.plan)}
