"""The base class of the kinds of tournament that choose their games from the results so far."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence

from arena import ratings
from arena.base.context import Context
from arena.execution.schedule import Pairing, pairing_of
from arena.execution.types import ResolvedEntrants
from arena.scheduler.costs import CostModel
from arena.scheduler.formats import Capacity, Format
from arena.scheduler.kinds.base import TournamentKind
from arena.scheduler.session import pairs_in_flight
from records.db import games, lineage
from records.db.database import Store


class AdaptiveKind(TournamentKind):
    """A tournament that chooses each batch of games from the results so far, using a `BatchedFormat`."""

    def forecast(self, context: Context, entrants: ResolvedEntrants) -> Mapping[Pairing, int]:
        format = self._format(context, entrants)
        expected = Counter[Pairing]()
        for block in format.next_fixtures(Capacity(pairs_in_flight(context))):
            expected[block.pairing] += len(block)
        return expected + Counter(format.games_later)

    @abstractmethod
    def _format(self, context: Context, entrants: ResolvedEntrants) -> Format:
        """Return the tournament format, which chooses the games, initialised with those already stored."""

    @abstractmethod
    def _scope(self, names: Sequence[str]) -> "ratings.Scope":
        """Return which stored games count, given the names of everyone who may play."""

    def _log(self, store: Store, entrants: ResolvedEntrants) -> "ratings.GameLog":
        players = [each.entrant for each in entrants.values()]
        return ratings.GameLog.read(store, self._scope(list(entrants)), self.tournament, players)

    def _progress(self, store: Store, entrants: ResolvedEntrants) -> tuple[dict[Pairing, int], dict[Pairing, set[int]]]:
        """Return where a resumed tournament left off, as the `pairs_begun` and `played` arguments of a `BatchedFormat`.

        These are the number of each pairing's next game pair, and the stored games of any pairing that was left with
        gaps.
        """
        begun, stored = Counter[Pairing](), Counter[Pairing]()
        for seats, count in games.seating_counts(store, self.tournament.name).items():
            if count.fixtures and entrants.keys() >= {*seats}:
                pairing = pairing_of(*seats)
                begun[pairing] = max(begun[pairing], count.pairs_begun)
                stored[pairing] += count.fixtures
        gaps = [pairing for pairing, pairs in begun.items() if stored[pairing] < 2 * pairs]
        played = games.played_numbers(store, self.tournament.name, gaps) if gaps else {}
        for pairing in gaps:  # Gaps beyond the plan's limit on pairs are left open.
            for seats in (pairing, pairing[::-1]):
                played[seats].update(range(self.plan.pairs, begun[pairing]))
        return begun, played

    def _games_guessed(self, context: Context, entrants: ResolvedEntrants, names: Sequence[str]) -> float:
        """Return the cost model's guess of how many games among `names` fit into the plan's time limit, if any."""
        if self.plan.seconds is None:
            return math.inf
        return CostModel.of(context).games_in(
            self.plan.seconds, {name: entrants[name] for name in names}, context.cores
        )


def ordered_runs(store: Store) -> list[list[str]]:
    """Return the names of each training run's checkpoints in order, without those whose position is not known."""
    return [
        [each.entrant.name for each in members if lineage.position_of(each.entrant)]
        for run, members in lineage.by_run(lineage.lineages(store)).items()
        if run is not None
    ]
