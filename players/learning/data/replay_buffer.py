"""The replay buffer: the newest samples, in a ring."""

from collections.abc import Iterator

import numpy as np

from players.learning.data.samples import SAMPLE, is_held_out
from referee.rules.state import STATE, Array

SHARE_KEPT = 0.4
"""The largest share of all samples so far that the window holds, as early games are soon outgrown."""
MIN_SAMPLES = 100_000


class ReplayBuffer:
    """Holds up to `capacity` samples, and knows which of them are held out from learning."""

    def __init__(self, capacity: int) -> None:
        self.samples = np.zeros(capacity, SAMPLE)
        self.added = 0
        self._held_out = np.zeros(capacity, bool)

    def __len__(self) -> int:
        return min(self.added, len(self.samples), max(MIN_SAMPLES, int(SHARE_KEPT * self.added)))

    def add(self, samples: Array) -> None:
        self.added += len(samples)
        samples = samples[-len(self.samples) :]
        rows = np.arange(self.added - len(samples), self.added) % len(self.samples)
        self.samples[rows], self._held_out[rows] = samples, is_held_out(samples)

    def rows(self, held_out: bool) -> Array:
        """The indices of the held-out samples, or of the others, oldest first."""
        rows = self._rows()
        chosen: Array = rows[self._held_out[rows] == held_out]
        return chosen

    def columns(self) -> dict[str, Array]:
        """The samples by field name, which is how they are saved: their layout in memory may change."""
        return {name: np.ascontiguousarray(column) for name, column in _columns(self.samples.take(self._rows()))}

    def restore(self, columns: dict[str, Array], added: int) -> None:
        samples = np.zeros(len(columns["value"]), SAMPLE)
        for name, column in _columns(samples):
            column[...] = columns[name]
        self.added = added - len(samples) if len(samples) >= min(len(self.samples), MIN_SAMPLES) else 0
        self.add(samples)

    def _rows(self) -> Array:
        rows = np.arange(self.added - len(self), self.added) % len(self.samples)
        # A window restored into a larger ring has rows that were never filled.
        filled: Array = rows[self.samples["state"]["worlds"][rows, 0] != 0]
        return filled


def _columns(samples: Array) -> Iterator[tuple[str, Array]]:
    yield from ((f"state.{name}", samples["state"][name]) for name in STATE.names or ())
    yield from ((name, samples[name]) for name in SAMPLE.names or () if name != "state")
