"""Which player process takes which game. Nothing here starts one.

Both seats of a game go to the same process, so a process with games always has work, however unequal the
entrants. Only a suspect, an entrant that may have crashed a shared process, is hosted by itself.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from arena.execution.types import ResolvedEntrant, ResolvedEntrants

MAX_ENTRANTS = 24
MAX_BYTES = 400 * 2**20
TREE_BYTES = 64 * 2**20
NODE_BYTES = 620
CPU_BATCH = 64
"""A larger one falls out of the cache."""
INSTANT_GAMES, MIN_GAMES, MAX_GAMES = 384, 48, 1024


@dataclass(frozen=True, slots=True)
class ResourceEstimate:
    games: int
    """How many games it adds to a process's share, so that its batches are full."""
    width: int
    memory: int

    @classmethod
    def of(cls, contender: ResolvedEntrant, gpu: bool) -> "ResourceEstimate":
        sims, weights = contender.entrant.sims, contender.weights
        if sims is None:
            return cls(0, 1, 0)
        tree = NODE_BYTES * max(sims, 32)
        if weights is None:
            return cls(1, 1, tree)
        # A large network is efficient at small batches, and its games in flight cost more to lose.
        games = MAX_GAMES // 2 if gpu else min(max(10_000_000 // (weights.parameters + 1), 16), 96)
        width = max(1, min(2 * games if gpu else CPU_BATCH, TREE_BYTES // tree))
        return cls(min(games, 2 * width), width, 8 * weights.parameters + width * tree)


@dataclass(slots=True, eq=False)
class WorkerSlot:
    """One player process."""

    client: str
    seats: Counter[str] = field(default_factory=Counter)
    """The entrants that it has loaded, and each one's games."""
    games: int = 0

    def busy(self) -> set[str]:
        return {name for name, games in self.seats.items() if games}


class WorkerPool:
    def __init__(self, contenders: ResolvedEntrants, workers: int, gpu: bool) -> None:
        self.appetites = {name: ResourceEstimate.of(c, gpu) for name, c in contenders.items() if c.entrant.is_ours}
        self.suspects: set[str] = set()
        self._clients = (f"worker-{number}" for number in count(1))
        self.lanes = [WorkerSlot(next(self._clients)) for _ in range(workers)]

    def find(self, names: list[str], games_left: int | None) -> list[WorkerSlot] | None:
        """A lane for each of our entrants in one game, or None if it must wait.

        Without `games_left` the game is one that an outside program is waiting for, and no lane is too full.
        """
        lanes = sorted(self.lanes, key=lambda lane: lane.games)
        if self.suspects.isdisjoint(names):
            lane = next((lane for lane in lanes if self._has_room(lane, names, games_left)), None)
            return [lane] * len(names) if lane else None
        found: dict[str, WorkerSlot] = {}
        for name in sorted(names, key=lambda name: name not in self.suspects):
            free = (lane for lane in lanes if lane not in found.values() and self._has_room(lane, [name], games_left))
            if (lane := next(free, None)) is None:
                return None
            found[name] = lane
        return [found[name] for name in names]

    def surplus(self) -> tuple[WorkerSlot, int]:
        """The fullest lane, and how many of its games should move, now that there are no more to start."""
        fullest, fewest = max(self.lanes, key=lambda lane: lane.games), min(lane.games for lane in self.lanes)
        is_slow = any(self.appetites[name].games for name in fullest.busy())
        if self.suspects or not is_slow or fullest.games < 1.5 * fewest + 2:
            return fullest, 0
        return fullest, fullest.games - math.ceil(sum(lane.games for lane in self.lanes) / len(self.lanes))

    def to_unload(self, lane: WorkerSlot, names: set[str]) -> list[str]:
        """The idle entrants that must go before `names` can be loaded."""
        everyone = lane.seats.keys() | names
        if self._fits(everyone) and self.suspects.isdisjoint(everyone):
            return []
        return [name for name, games in lane.seats.items() if not games and name not in names]

    def replace(self, lane: WorkerSlot) -> None:
        self.lanes[self.lanes.index(lane)] = WorkerSlot(next(self._clients))

    def _has_room(self, lane: WorkerSlot, names: list[str], games_left: int | None) -> bool:
        if not lane.games:
            return True
        busy = lane.busy()
        everyone = busy.union(names)
        if len(everyone) > 1 and not self.suspects.isdisjoint(everyone):
            return False
        if everyone != busy and not self._fits(everyone):
            return False
        if games_left is None:
            return True
        wanted = sum(self.appetites[name].games for name in everyone)
        window = min(max(wanted, MIN_GAMES), MAX_GAMES) if wanted else INSTANT_GAMES
        # Near the end each takes only its share, so that all finish together.
        return lane.games < min(window, math.ceil(games_left / len(self.lanes)))

    def _fits(self, names: set[str]) -> bool:
        return len(names) <= MAX_ENTRANTS and sum(self.appetites[name].memory for name in names) <= MAX_BYTES
