"""Which worker takes which game. Nothing here starts a process.

Both seats of a game go to the same worker, so a worker with games always has work, however unequal the entrants. Only
a suspect, an entrant that may have crashed a shared worker, is hosted by itself.
"""

import math
from collections import Counter
from collections.abc import Mapping, Set
from itertools import count

from arena.base.machine import usable_cores, usable_memory
from arena.execution.types import ResolvedEntrants

MAX_ENTRANTS = 24
MIN_WORKER_BYTES, _SHARE_OF_MEMORY = 400 * 2**20, 0.25
"""The workers' agents may together take this share of the usable memory, but each worker gets at least the minimum."""
MIN_GAMES, MAX_GAMES = 48, 1024
"""How many games a worker is given at once."""
INSTANT_GAMES = 384
"""How many games a worker is given at once if all its entrants move without searching."""


class WorkerSlot:
    """The scheduler's view of one worker. Only `WorkerPool` changes it."""

    def __init__(self, client: str, device: str) -> None:
        self.client, self.device = client, device
        self._seats: Counter[str] = Counter()
        self._games = 0

    @property
    def games(self) -> int:
        return self._games

    @property
    def loaded(self) -> set[str]:
        """The entrants whose agents it holds."""
        return set(self._seats)

    @property
    def playing(self) -> set[str]:
        """The entrants that have games in it."""
        return {name for name, games in self._seats.items() if games}


class WorkerPool:
    """A slot for each worker, with the entrants and games that it holds. `suspects` is kept by `FaultPolicy`."""

    def __init__(self, entrants: ResolvedEntrants, devices: list[str], suspects: Set[str]) -> None:
        self.suspects = suspects
        self._agents = {name: entrant.agent for name, entrant in entrants.items() if entrant.agent}
        self._clients = (f"worker-{number}" for number in count(1))
        self.reset(devices)

    def reset(self, devices: list[str]) -> None:
        """Begin again with an empty slot on each of these devices. No game may be in progress."""
        self._has_gpu = devices[0] != "cpu"
        self.estimates = {name: agent.resources(self._has_gpu) for name, agent in self._agents.items()}
        self._slots = [WorkerSlot(next(self._clients), device) for device in devices]
        sharers = max(len(devices), usable_cores())  # On a cluster, each core may have a pool of its own.
        self._worker_bytes = max(MIN_WORKER_BYTES, _SHARE_OF_MEMORY * usable_memory() / sharers)

    def find(self, names: list[str], games_left: int | None) -> dict[str, WorkerSlot] | None:
        """A slot for each hosted entrant of one game, or None if the game must wait.

        Without `games_left`, an outside program is waiting for the game, and no slot counts as too full.
        """
        slots = sorted(self._slots, key=lambda slot: slot.games)
        if self._has_gpu and any(self.estimates[name].uses_gpu for name in names):
            # Each network in a worker costs a step of search for every pass, however few its games. So a game goes
            # where its entrants already play, and each worker gets its own part of the field.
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
        """Count `names` as loaded in the slot. Returns the idle entrants to unload for that, and those to load."""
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
        """Add a game (+1) or remove one (−1), given the slot of each of its hosted entrants."""
        for name, slot in slots.items():
            slot._seats[name] += change
        for slot in set(slots.values()):
            slot._games += change

    def replace(self, slot: WorkerSlot) -> None:
        """Put an empty slot, with a new client id, in the place of one whose worker was lost."""
        self._slots[self._slots.index(slot)] = WorkerSlot(next(self._clients), slot.device)

    def surplus(self) -> tuple[WorkerSlot, int]:
        """The fullest slot, and how many of its games should move, now that there are no more to start."""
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
