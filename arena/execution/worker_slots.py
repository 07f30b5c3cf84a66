"""Assigning games to worker processes. This is bookkeeping only: a *slot* is the scheduler's record of one worker.

Both sides of a game are played by the same worker, so a worker that has games always has work, even if one entrant is
much slower than the other. The exception is a *suspect*, an entrant that may have crashed a shared worker: it gets a
worker to itself.
"""

import math
from collections import Counter
from collections.abc import Mapping, Set
from itertools import count

from arena.base.machine import usable_cores, usable_memory
from arena.execution.types import ResolvedEntrants
from players.agents.specs import AgentSpec, ResourceEstimate

MAX_ENTRANTS = 96
"""The most entrants in one worker, even if it has memory for more. The worker polls the referee for each of them."""
MIN_WORKER_BYTES, _SHARE_OF_MEMORY = 400 * 2**20, 0.25
"""The workers' agents may together take this share of the usable memory, but each worker gets at least the minimum."""
MIN_GAMES, MAX_GAMES = 48, 1024
"""The range of the number of games that a worker plays at once."""
INSTANT_GAMES = 384
"""The number of games that a worker plays at once if none of its entrants searches."""


class WorkerSlot:
    """The scheduler's record of the entrants and games in one worker. Only `WorkerSlots` changes it."""

    def __init__(self, client: str, device: str) -> None:
        self.client, self.device = client, device
        self._seats: Counter[str] = Counter()
        self._games = 0

    @property
    def games(self) -> int:
        return self._games

    @property
    def loaded(self) -> set[str]:
        """The entrants whose agents the worker has built."""
        return set(self._seats)

    @property
    def playing(self) -> set[str]:
        """The entrants that have games in progress in the worker."""
        return {name for name, games in self._seats.items() if games}


class WorkerSlots:
    """One slot for each worker of a pool.

    Attributes:
        suspects: The entrants that must be hosted alone. `FaultPolicy` maintains this set.
        estimates: The memory and the number of games that each hosted entrant needs, by name.
    """

    def __init__(self) -> None:
        self.suspects: Set[str] = frozenset()
        self.estimates: dict[str, ResourceEstimate] = {}
        self._agents: dict[str, AgentSpec] = {}
        self._clients = (f"worker-{number}" for number in count(1))
        self._slots: list[WorkerSlot] = []
        self._has_gpu, self._worker_bytes = False, 0.0

    def admit(self, entrants: ResolvedEntrants) -> dict[WorkerSlot, list[str]]:
        """Switch to another call's entrants. No game may be in progress.

        Returns:
            For each slot, the entrants that its worker must unload, because they have left or have another agent.
        """
        before, self._agents = self._agents, {name: each.agent for name, each in entrants.items() if each.agent}
        leaving = {
            slot: sorted(name for name in slot.loaded if self._agents.get(name) != before[name]) for slot in self._slots
        }
        for slot, names in leaving.items():
            for name in names:
                self.unload(slot, name)
        self._estimate()
        return leaving

    def reset(self, devices: list[str]) -> None:
        """Start again with one empty slot for each entry of `devices`. No game may be in progress."""
        self._has_gpu = devices[0] != "cpu"
        self._slots = [WorkerSlot(next(self._clients), device) for device in devices]
        sharers = max(len(devices), usable_cores())  # On a cluster, each core may have a pool of its own.
        self._worker_bytes = max(MIN_WORKER_BYTES, _SHARE_OF_MEMORY * usable_memory() / sharers)
        self._estimate()

    def _estimate(self) -> None:
        # In a league, a worker's games are shared among many entrants, and each game is due to only one at a time.
        games_each = max(MAX_GAMES // max(len(self._agents), 1), MIN_GAMES)
        self.estimates = {name: agent.resources(self._has_gpu, games_each) for name, agent in self._agents.items()}

    def find(self, names: list[str], games_left: int | None) -> dict[str, WorkerSlot] | None:
        """Choose the worker for a new game.

        Args:
            names: The game's hosted entrants.
            games_left: The number of games queued or in progress. Pass None if an outside program is waiting for this
                game, in which case no worker counts as having too many games.

        Returns:
            The slot of each entrant, or None if the game must wait.
        """
        slots = sorted(self._slots, key=lambda slot: slot.games)
        if any(self.estimates[name].width > 1 for name in names):
            # Splitting a network's games among workers would shrink its batches, and load it more often. So a game
            # goes where its entrants already play, and each worker gets its own part of the field.
            slots.sort(key=lambda slot: -sum(slot._seats[name] > 0 for name in names))
        if self.suspects.isdisjoint(names):
            slot = next((slot for slot in slots if self._has_room(slot, names, games_left)), None)
            return dict.fromkeys(names, slot) if slot else None
        found: dict[str, WorkerSlot] = {}
        for name in sorted(names, key=lambda name: name not in self.suspects):
            free = (slot for slot in slots if slot not in found.values() and self._has_room(slot, [name], games_left))
            if (slot := next(free, None)) is None:
                return None
            found[name] = slot
        return found

    def make_room(self, slot: WorkerSlot, names: set[str]) -> tuple[list[str], list[str]]:
        """Record that a slot's worker is to host the entrants `names`, evicting idle entrants if necessary.

        Return two lists: the idle entrants that the worker must unload first, and the entrants that it must then load.
        """
        everyone = slot.loaded | names
        can_stay = self._fits(everyone) and self.suspects.isdisjoint(everyone)
        to_unload = [] if can_stay else sorted(slot.loaded - slot.playing - names)
        to_load = sorted(names - slot.loaded)
        for name in to_unload:
            self.unload(slot, name)
        slot._seats.update(dict.fromkeys(to_load, 0))
        return to_unload, to_load

    def unload(self, slot: WorkerSlot, name: str) -> None:
        del slot._seats[name]

    def count_game(self, slots: Mapping[str, WorkerSlot], change: int) -> None:
        """Count a game as started (`change` = +1) or ended (−1), given the slot of each of its hosted entrants."""
        for name, slot in slots.items():
            slot._seats[name] += change
        for slot in set(slots.values()):
            slot._games += change

    def replace(self, slot: WorkerSlot) -> None:
        """Replace the slot of a lost worker with an empty one that has a new client id."""
        self._slots[self._slots.index(slot)] = WorkerSlot(next(self._clients), slot.device)

    def surplus(self) -> tuple[WorkerSlot, int]:
        """Return the fullest slot, and the number of its games that should move to other workers to even
        out the load.
        """
        fullest, fewest = max(self._slots, key=lambda slot: slot.games), min(slot.games for slot in self._slots)
        is_slow = any(self.estimates[name].games for name in fullest.playing) and not any(
            self.estimates[name].uses_gpu for name in fullest.playing
        )
        if self.suspects or not is_slow or fullest.games < 1.5 * fewest + 2:
            return fullest, 0
        return fullest, fullest.games - math.ceil(sum(slot.games for slot in self._slots) / len(self._slots))

    def _has_room(self, slot: WorkerSlot, names: list[str], games_left: int | None) -> bool:
        if not slot.games:
            return True
        playing = slot.playing
        everyone = playing.union(names)
        if len(everyone) > 1 and not self.suspects.isdisjoint(everyone):
            return False
        if everyone != playing and not self._fits(everyone):
            return False
        if games_left is None:
            return True
        wanted = sum(self.estimates[name].games for name in everyone)
        capacity = min(max(wanted, MIN_GAMES), MAX_GAMES) if wanted else INSTANT_GAMES
        # Near the end each takes only its share, so that all finish together.
        return slot.games < min(capacity, math.ceil(games_left / len(self._slots)))

    def _fits(self, names: set[str]) -> bool:
        return len(names) <= MAX_ENTRANTS and sum(self.estimates[name].memory for name in names) <= self._worker_bytes
