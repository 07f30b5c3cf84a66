"""The tournament format of `rate --minutes`, which rates training runs within a time limit.

It first rates evenly spaced checkpoints of every run, and gives more games to any *fall*: an apparent drop in Elo.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from arena import ratings
from arena.base.text import plural
from arena.execution.schedule import Pairing, pairing_of
from arena.scheduler.formats.base import Capacity, PlayedNumbers
from arena.scheduler.formats.batched import BATCHES_IN_PLAY
from arena.scheduler.formats.pacing import Pacing, at_most, in_proportion
from arena.scheduler.formats.target_error import TargetError

_GROWTH = 0.13
"""The size of a batch of games, as a fraction of the games scheduled so far.

It is small so that there are many batches, since finding where a training run regressed takes about six.
"""
_RATED_PER_PAIR = 4
"""The number of rated entrants for each game pair in the smallest batch: 400 entrants give at least 100 pairs.

Planning a batch takes longer with more entrants, so small batches would waste time.
"""
_NEARLY_DONE = 3
"""The remaining game pairs per entrant below which a stage of `rate --minutes` counts as done.

The next stage, which rates more closely spaced checkpoints, then begins. It also finishes any ratings that are still
too rough.
"""
_ENDING = 0.25
"""The point at which `rate --minutes` counts as nearly out of time, as a ratio of games left to games so far.

From then on, games that check apparent regressions may fill a whole batch. Before, they may fill only half.
"""
_MAX_CHECK_PAIRS = 400
"""The most game pairs that are spent on checking one apparent regression.

Without a limit, the check might never end if the games were all identical.
"""


class Survey(TargetError):
    """A tournament format that rates training runs from coarse to fine, and checks apparent drops in Elo.

    It rates widely spaced checkpoints first, and then those in between, working through `ratings.survey_stages` until
    the time is up or the goal is reached.

    Args:
        goal, log, pairs_begun, played: As for `TargetError`.
        runs: Each training run's checkpoints, in order.
        parents: Each checkpoint's parent, which a regression is measured against.
        seed: The seed for choosing which of a round's pairings go into a batch.
        games_guessed: As for `Pacing`.
    """

    def __init__(
        self,
        goal: "ratings.Goal",
        log: "ratings.GameLog",
        pairs_begun: Mapping[Pairing, int],
        played: PlayedNumbers,
        *,
        runs: Sequence[Sequence[str]],
        parents: Mapping[str, str],
        seed: int,
        games_guessed: float,
    ) -> None:
        super().__init__(goal, log, pairs_begun, played)
        self._runs, self._seed, self._pacing = runs, seed, Pacing(_GROWTH, games_guessed)
        self._parents = {name: parents[name] for name in goal.targets if name in parents}
        self._stage = 0
        self.last_round = ratings.Round(pairs={}, forecast={}, widest=None, unreached={}, unlinked={})
        self._is_complete = False

    def plan_batch(self, pending: Mapping[Pairing, int], capacity: Capacity) -> Mapping[Pairing, int]:
        self._games_later = {}
        if not self._pacing.next_size(capacity):
            # What kept the ratings from the goal is then the time, and not an obstacle.
            self.last_round = replace(self.last_round, unreached={}, unlinked={})
            return {}
        goal = replace(self._goal_now(), min_round=capacity.pairs // BATCHES_IN_PLAY)
        table = self.log.table(set(goal.entrants))
        rated = set(table.names if table else ())
        size = self._pacing.next_size(capacity, len(rated) // _RATED_PER_PAIR)
        random = np.random.default_rng([self._seed, self.pairs_begun.total()])
        fitting = self._pacing.games_left(capacity)
        is_ending = fitting < _ENDING * 2 * self._pacing.pairs
        checks, falls = self._checks(table, goal, pending, size if is_ending else size // 2)
        stages = ratings.survey_stages(goal, self._runs)
        self._plan_stage(stages, table, Counter(pending) + checks)
        chosen = at_most(self.last_round.pairs, size - checks.total(), random)
        pairs = checks + ratings.kept_connected(chosen, goal, table, pending)

        is_last = self._stage >= len(stages) - 1
        self._is_complete = is_last and self.last_round.reached
        wanted = self.last_round.games_left + 2 * checks.total() if is_last else ratings.games_to_rate(goal, table)
        self._games_later = in_proportion(pairs, max(min(wanted, fitting) - 2 * pairs.total(), 0))
        self._pacing.pairs += pairs.total()
        self.status = f"{len(rated.intersection(goal.targets)):,} of {len(goal.targets):,} rated"
        self.status += f", checking {plural(falls, 'fall')}" if falls else ""
        return pairs

    @property
    def has_reached_goal(self) -> bool:
        return self._is_complete and super().has_reached_goal

    def _checks(
        self, table: "ratings.RatingTable | None", goal: "ratings.Goal", pending: Mapping[Pairing, int], size: int
    ) -> tuple[Counter[Pairing], int]:
        """Return at most `size` game pairs that check apparent regressions, and the number of regressions checked."""
        pairs, falls = Counter[Pairing](), 0
        for check in ratings.checks_of_falls(table, self._parents, set(goal.entrants), pending) if table else ():
            check = {each: n for each, n in check.items() if self.pairs_begun[pairing_of(*each)] < _MAX_CHECK_PAIRS}
            if check and (room := size - pairs.total()):
                pairs.update(in_proportion(check, min(room, sum(check.values()))))
                falls += 1
        return +pairs, falls

    def _plan_stage(
        self, stages: "Sequence[ratings.Goal]", table: "ratings.RatingTable | None", pending: Mapping[Pairing, int]
    ) -> None:
        """Plan the next round of games, and store the plan in `last_round`.

        Each of `stages` rates more closely spaced checkpoints than the one before. The round is for the first stage
        that still needs many games, or for the last stage if none does.
        """
        while self._stage < len(stages) - 1:
            stage = ratings.among_rated(stages[self._stage], set(table.names if table else ()))
            self.last_round = round_ = ratings.plan_round(stage, table, pending)
            # A round is also empty while new entrants wait for their first results. Those are worth waiting for.
            if sum(round_.forecast.values()) >= _NEARLY_DONE * len(stage.targets) and (round_.pairs or pending):
                return
            self._stage += 1
        self.last_round = ratings.plan_round(stages[-1], table, pending)
