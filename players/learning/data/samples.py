"""Training samples, and the batches drawn from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from players.learning.data.kernels import transform_all
from players.learning.targets import SearchValues, td_targets
from players.networks.encoding.grids import ACTION_SOURCES
from referee import Game, Side
from referee.rules.state import HUMANITY, STATE, Array
from referee.types import ACTIONS, CELLS

SAMPLE = np.dtype(
    [
        ("state", STATE),
        ("policy", "f2", ACTIONS),  # all zero where there is none to learn
        ("value", "f4"),  # for the mover
        ("territory", "i1", CELLS),  # 1 for the mover's cells at the end, −1 for the other's; all zero if unknown
    ],
    align=True,
)

HELD_OUT_ONE_IN = 20
_GROUP_STRIDE = 3
"""Neighbouring samples are decisions of one turn, and much alike. A group takes every third."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Samples as arrays for a gradient step: states [N], legal and policy [N, 61], value [N], territory [N, 36]."""

    states: Array
    legal: Array
    policy: Array
    value: Array
    territory: Array


@dataclass(frozen=True, slots=True)
class PlayedGame:
    """A game played for its data: a sample for each real choice, and the search's value of each for its mover."""

    samples: Array
    search_values: Array
    doctors_result: int
    """1, 0 or −1."""

    @classmethod
    def of(cls, end: Game, states: bytes, policies: list[Array], estimates: list[SearchValues]) -> Self:
        """The game that ended in `end`, from the state, the policy and the search's estimate at each decision."""
        result = doctors_result(end.winner)
        values, targets = [estimate.best_value for estimate in estimates], td_targets(estimates, result)
        samples = np.zeros(len(policies), SAMPLE)
        samples["state"] = np.frombuffer(states, STATE)
        signs = 1 - 2 * samples["state"]["mover"]
        samples["policy"], samples["value"] = np.reshape(policies, (-1, ACTIONS)), signs * targets
        samples["territory"] = signs[:, None] * np.sign(end.state()["markers"])
        return cls(samples, (signs * values).astype(np.float32), result)


def doctors_result(winner: Side | None) -> int:
    return {Side.DOCTOR: 1, Side.PLAGUE: -1, None: 0}[winner]


def is_held_out(samples: Array) -> Array:
    """Whether each sample is kept from learning. The tiles decide, so that a game is held out whole."""
    tiles = samples["state"]["worlds"][:, HUMANITY].astype(np.uint64)
    held_out: Array = (tiles * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) % HELD_OUT_ONE_IN == 0
    return held_out


def joined(parts: list[Array]) -> Array:
    """`np.concatenate`, keeping the padding that compiled code expects between fields."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), SAMPLE)


def batch_of(samples: Array, symmetries: Array) -> Batch:
    """Each sample under its own one of the eight symmetries."""
    states, legal = np.zeros(len(samples), STATE), np.empty((len(samples), ACTIONS), np.bool_)
    transform_all(np.array(samples["state"], STATE), symmetries, states, legal)
    sources = ACTION_SOURCES[symmetries]
    policy = np.take_along_axis(samples["policy"], sources, 1).astype(np.float32) * legal
    territory = np.take_along_axis(samples["territory"], sources[:, :CELLS], 1).astype(np.float32)
    return Batch(states, legal, policy, samples["value"].copy(), territory)


def drawn_batch(samples: Array, rows: Array, size: int, group_size: int, random: np.random.Generator) -> Batch:
    """A random batch from `samples[rows]`, in groups that lie near one another and share a random symmetry."""
    group, place = np.divmod(np.arange(size), group_size)
    starts, symmetries = random.integers(len(rows), size=group[-1] + 1), random.integers(8, size=group[-1] + 1)
    return batch_of(samples.take(rows[(starts[group] + _GROUP_STRIDE * place) % len(rows)]), symmetries[group])
