"""The replay buffer, which holds a sliding window of the most recent training samples."""

from collections.abc import Iterator

import numpy as np

from players.learning.data.samples import SAMPLE, is_held_out
from referee.rules.state import STATE, Array

SHARE_KEPT = 0.4
"""The largest fraction of all samples so far that the replay buffer uses. Early games soon become too weak to help."""
MIN_SAMPLES = 100_000
"""The number of recent samples that the replay buffer may use even if that is more than the fraction `SHARE_KEPT`."""


class ReplayBuffer:
    """A ring buffer of training samples, split into a training set and a held-out set.

    Only the newest samples, called the *window*, are used. The window's size, which `len` gives, is the fraction
    `SHARE_KEPT` of all samples ever added. It is raised to `MIN_SAMPLES` if that many have been added, and is never
    more than `capacity`.

    Attributes:
        samples: `SAMPLE` [capacity]. The storage, which `rows` indexes.
        added: The total number of samples added, including those since overwritten.
    """

    def __init__(self, capacity: int) -> None:
        self.samples = np.zeros(capacity, SAMPLE)
        self.added = 0
        self._held_out = np.zeros(capacity, bool)

    def __len__(self) -> int:
        return min(self.added, len(self.samples), max(MIN_SAMPLES, int(SHARE_KEPT * self.added)))

    def add(self, samples: Array) -> None:
        """Append `samples` (`SAMPLE` [N]), overwriting the oldest samples once the buffer is full."""
        self.added += len(samples)
        samples = samples[-len(self.samples) :]
        rows = np.arange(self.added - len(samples), self.added) % len(self.samples)
        self.samples[rows], self._held_out[rows] = samples, is_held_out(samples)

    def rows(self, held_out: bool) -> Array:
        """Return the indices into `samples` of the window's held-out or training samples, as int64 [N],
        oldest first.
        """
        rows = self._rows()
        chosen: Array = rows[self._held_out[rows] == held_out]
        return chosen

    def columns(self) -> dict[str, Array]:
        """Return the window as one array [N, ...] per field, for a checkpoint that is independent of the
        memory layout.
        """
        return {name: np.ascontiguousarray(column) for name, column in _columns(self.samples.take(self._rows()))}

    def restore(self, columns: dict[str, Array], added: int) -> None:
        """Refill the buffer from a checkpoint.

        Args:
            columns: The result of `columns`: one array [N, ...] per field.
            added: The value of `added` when the checkpoint was saved.
        """
        samples = np.zeros(len(columns["value"]), SAMPLE)
        for name, column in _columns(samples):
            column[...] = columns[name]
        self.added = added - len(samples) if len(samples) >= min(len(self.samples), MIN_SAMPLES) else 0
        self.add(samples)

    def _rows(self) -> Array:
        """Return the indices into `samples` of the whole window, as int64 [N], oldest first."""
        rows = np.arange(self.added - len(self), self.added) % len(self.samples)
        # Skip rows that were never filled, which exist after restoring a checkpoint into a buffer of larger capacity.
        filled: Array = rows[self.samples["state"]["worlds"][rows, 0] != 0]
        return filled


def _columns(samples: Array) -> Iterator[tuple[str, Array]]:
    """Yield the name and a view [N, ...] of each field of `samples` (`SAMPLE` [N]), with the state's fields
    flattened.
    """
    yield from ((f"state.{name}", samples["state"][name]) for name in STATE.names or ())
    yield from ((name, samples[name]) for name in SAMPLE.names or () if name != "state")
