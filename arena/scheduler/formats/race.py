"""The tournament format of `arena best`, which looks for the strongest of some entrants (the contenders).

It plays until the favourite is expected to be within a tolerance, in Elo, of the truly strongest.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence, Set

import numpy as np

from arena import ratings
from arena.execution.schedule import Pairing, pairing_of
from arena.scheduler.formats.base import Capacity, PlayedNumbers
from arena.scheduler.formats.batched import BatchedFormat
from arena.scheduler.formats.pacing import Pacing, at_most, in_proportion

_GROWTH = 0.12
_CONTENDERS_PER_PAIR = 3
"""The number of entrants for each game pair in the smallest batch: with 300 entrants, a batch has at least 100 pairs.

Planning a batch takes longer with more entrants, so small batches would waste time.
"""
_STANDING_ROWS = 5


class Race(BatchedFormat):
    """A tournament format that looks for the strongest contender.

    It first connects all contenders by games, and then plays the batches that `ratings.racing_pairs` chooses.

    Args:
        contenders: The entrants to choose from.
        runs: Each training run's checkpoints, in order.
        log: The stored games that count. New results are added to it.
        pairs_begun, played: As for `BatchedFormat`.
        tolerance: Play stops once the truly strongest contender is expected to lead the favourite by at most this Elo.
        max_pairs: The most pairs that one pairing may have.
        seed: The seed for choosing the pairings.
        games_guessed: As for `Pacing`.
    """

    purpose = "find the best of"

    def __init__(
        self,
        contenders: Sequence[str],
        runs: Sequence[Sequence[str]],
        log: "ratings.GameLog",
        pairs_begun: Mapping[Pairing, int],
        played: PlayedNumbers,
        *,
        tolerance: float,
        max_pairs: int,
        seed: int,
        games_guessed: float = math.inf,
    ) -> None:
        super().__init__(log, pairs_begun, played)
        self._prior = ratings.FieldPrior(sorted(contenders), runs)
        self._tolerance, self._max_pairs, self._seed = tolerance, max_pairs, seed
        self._pacing = Pacing(_GROWTH, games_guessed)
        self._state: ratings.RaceState | None = None
        self._games_assessed = 0
        self._games_later: Mapping[Pairing, int] = {}
        self._standing: list[str] = []

    def plan_batch(self, pending: Mapping[Pairing, int], capacity: Capacity) -> Mapping[Pairing, int]:
        self._games_later = {}
        if len(set(self._prior.names) - (out := self.withdrawn | self.absent)) < 2:
            return {}
        state = self._state_without(out)
        self._describe(state)
        random = np.random.default_rng([self._seed, self.pairs_begun.total()])
        size = self._pacing.next_size(capacity, len(state.names) // _CONTENDERS_PER_PAIR)
        pairs = Counter(at_most(ratings.linking_pairs(state, pending, random), size, random))
        if state.expected_loss > self._tolerance and (room := size - pairs.total()):
            pairs.update(ratings.racing_pairs(state, room, random))
        pairs &= Counter({each: self._max_pairs - self.pairs_begun[pairing_of(*each)] for each in pairs})
        wanted = ratings.games_to_finish(state, self._tolerance) - 2 * sum(pending.values())
        later = min(wanted, self._pacing.games_left(capacity)) - 2 * pairs.total()
        self._games_later = in_proportion(pairs, max(later, 0))
        self._pacing.pairs += pairs.total()
        return pairs

    @property
    def games_later(self) -> Mapping[Pairing, int]:
        return self._games_later

    def standing(self) -> list[str]:
        return self._standing

    @property
    def outcome(self) -> "ratings.RaceState":
        """The posterior distribution of the contenders' ratings.

        Contenders that were withdrawn for crashing are left out, unless all of them were withdrawn.
        """
        return self._state_without(set() if self.withdrawn >= set(self._prior.names) else self.withdrawn)

    def _state_without(self, out: Set[str]) -> "ratings.RaceState":
        names, games = [name for name in self._prior.names if name not in out], len(self.log.scores)
        if self._state is None or (self._state.names, self._games_assessed) != (names, games):
            self._state, self._games_assessed = ratings.assess_race(self._prior, self.log, out), games
        return self._state

    def _describe(self, state: "ratings.RaceState") -> None:
        """Update the text shown with the progress bar, once there are games to base it on."""
        if not state.games.any():
            return
        self.status = f"expected loss {state.expected_loss:.0f} Elo, aiming at {self._tolerance:g}"
        chances = state.chances
        leaders = np.argsort(-chances, kind="stable")[:_STANDING_ROWS]
        width = max(len(state.names[k]) for k in leaders)
        self._standing = [
            f"{state.names[k]:{width}}  {chances[k]:4.0%} chance of being best, after {state.games[k]:,} games"
            for k in leaders
        ]
