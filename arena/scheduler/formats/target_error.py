"""The tournament format of `rate` and `--target-error`, which plays until every Elo interval is narrow enough."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from arena import ratings
from arena.execution.schedule import Pairing, pairing_of
from arena.scheduler.formats.base import Capacity, PlayedNumbers
from arena.scheduler.formats.batched import BATCHES_IN_PLAY, BatchedFormat

_LARGE_LEAGUE, _FEW_PAIRS_EACH = 500, 2
_LONG_STEP = 3.0
"""The factor by which one round of games narrows the intervals (`Goal.step`), if refitting the ratings is slow."""


class TargetError(BatchedFormat):
    """A tournament format that plays the games that `ratings.plan_round` chooses, until the ratings are precise.

    Args:
        goal: Whose ratings are wanted, and how precisely. Its `pairs_left` give the most game pairs that each pairing
            may have in total, including those already played.
        log: The stored games that count. New results are added to it.
        pairs_begun, played: As for `BatchedFormat`.

    Attributes:
        last_round: The planner's latest answer, which says at the end whether the goal was reached.
    """

    last_round: "ratings.Round"

    def __init__(
        self, goal: "ratings.Goal", log: "ratings.GameLog", pairs_begun: Mapping[Pairing, int], played: PlayedNumbers
    ) -> None:
        super().__init__(log, pairs_begun, played)
        self._goal = goal
        self._games_later: dict[Pairing, int] = {}
        self._expected_pairs = 0

    def plan_batch(self, pending: Mapping[Pairing, int], capacity: Capacity) -> Mapping[Pairing, int]:
        if pending and self._refits_are_costly():
            return {}
        goal = replace(self._goal_now(), min_round=capacity.pairs // BATCHES_IN_PLAY)
        goal = replace(goal, step=_LONG_STEP) if self._refits_are_costly() else goal
        self.last_round = round_ = ratings.plan_round(goal, self.log.table(set(goal.entrants)), pending)
        self._expected_pairs = self._expected_pairs or sum(round_.forecast.values())
        later = Counter(round_.forecast) - Counter(round_.pairs)
        self._games_later = {pairing: 2 * pairs for pairing, pairs in later.items()}
        widest = "" if round_.widest is None else f"widest ±{round_.widest:.0f}, "
        self.status = f"{widest}aiming at ±{goal.error:g}"
        return round_.pairs

    @property
    def games_later(self) -> Mapping[Pairing, int]:
        return self._games_later

    @property
    def has_reached_goal(self) -> bool:
        """Whether play ended with every requested rating within the target margin of error."""
        return self.last_round.reached and self.withdrawn.isdisjoint(self._goal.targets)

    def _refits_are_costly(self) -> bool:
        """Return whether refitting the ratings is slow compared with playing the games that are needed.

        That is so when few games are needed in a large league, where each fit takes seconds. Planning one batch while
        another is played would then double the number of fits, which costs more time than it saves.
        """
        entrants = len(self._goal.entrants)
        return entrants > _LARGE_LEAGUE and 0 < self._expected_pairs < _FEW_PAIRS_EACH * entrants

    def _goal_now(self) -> "ratings.Goal":
        """Return the goal without the entrants that cannot play, and with the game pairs that each pairing has left."""
        goal, out = self._goal, self.withdrawn | self.absent
        limits = goal.pairs_left
        return replace(
            goal,
            targets=[name for name in goal.targets if name not in out],
            opponents=[name for name in goal.opponents if name not in out],
            linked=[name for name in goal.linked if name not in out],
            pairs_left=limits and {each: max(0, n - self.pairs_begun[pairing_of(*each)]) for each, n in limits.items()},
        )
