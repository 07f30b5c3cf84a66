"""Training samples, and the minibatches drawn from them.

A *sample* is one decision of a game: its position, with the targets for the policy, value and territory heads.
"""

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
        ("policy", "f2", ACTIONS),  # the policy target; all zero if the sample has none
        ("value", "f4"),  # the value target, for the side to move
        ("territory", "i1", CELLS),  # each cell's final owner: 1 the mover, −1 the opponent; all zero if unknown
    ],
    align=True,
)

HELD_OUT_ONE_IN = 20
_GROUP_STRIDE = 3
"""The spacing in the buffer between samples that `drawn_batch` draws together. Adjacent samples are too much alike."""


@dataclass(frozen=True, slots=True)
class Batch:
    """A minibatch of N samples for one gradient step.

    Attributes:
        states: `STATE` [N]. The positions.
        legal: bool [N, 61]. The legal-action masks.
        policy: float32 [N, 61]. The policy targets. A row is all zero if the sample has none.
        value: float32 [N]. The value targets for the side to move, from −1 to 1.
        territory: float32 [N, 36]. Each cell's final owner: 1 for the side to move, −1 for the opponent, and 0 for
            neither. A row is all zero if the final position is unknown.
    """

    states: Array
    legal: Array
    policy: Array
    value: Array
    territory: Array


@dataclass(frozen=True, slots=True)
class PlayedGame:
    """The training data from one finished game.

    Attributes:
        samples: `SAMPLE` [N]. One sample for each unforced decision.
        search_values: float32 [N]. The search's value of each sample's position, for the side to move.
        doctors_result: 1 if Doctor won, −1 if Plague won, and 0 for a draw.
    """

    samples: Array
    search_values: Array
    doctors_result: int

    @classmethod
    def of(cls, end: Game, states: bytes, policies: list[Array], estimates: list[SearchValues]) -> Self:
        """Build the samples of a finished game, with TD(λ) value targets.

        Args:
            end: The game in its final position.
            states: The raw bytes of a `STATE` [N] array, with the position at each decision.
            policies: N policy targets, each of shape [61].
            estimates: The search's value estimates at the N decisions.
        """
        result = doctors_result(end.winner)
        values, targets = [estimate.best_value for estimate in estimates], td_targets(estimates, result)
        samples = np.zeros(len(policies), SAMPLE)
        samples["state"] = np.frombuffer(states, STATE)
        signs = 1 - 2 * samples["state"]["mover"]
        samples["policy"], samples["value"] = np.reshape(policies, (-1, ACTIONS)), signs * targets
        samples["territory"] = signs[:, None] * np.sign(end.state()["markers"])
        return cls(samples, (signs * values).astype(np.float32), result)


def doctors_result(winner: Side | None) -> int:
    """Return 1 if Doctor won, −1 if Plague won, and 0 for a draw."""
    return {Side.DOCTOR: 1, Side.PLAGUE: -1, None: 0}[winner]


def is_held_out(samples: Array) -> Array:
    """Return a bool mask [N] of the `samples` (`SAMPLE` [N]) that belong to the held-out set.

    Membership depends on a hash of the board's tiles, so all samples of one game are on the same side of the split.
    """
    tiles = samples["state"]["worlds"][:, HUMANITY].astype(np.uint64)
    held_out: Array = (tiles * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) % HELD_OUT_ONE_IN == 0
    return held_out


def joined(parts: list[Array]) -> Array:
    """Concatenate `SAMPLE` arrays. Unlike `np.concatenate`, this keeps the field padding that compiled code expects."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), SAMPLE)


def batch_of(samples: Array, symmetries: Array) -> Batch:
    """Build a minibatch, applying a board symmetry to each sample.

    Args:
        samples: `SAMPLE` [N].
        symmetries: Integers [N], from 0 to 7. The symmetry for each sample; 0 is the identity.
    """
    states, legal = np.zeros(len(samples), STATE), np.empty((len(samples), ACTIONS), np.bool_)
    transform_all(np.array(samples["state"], STATE), symmetries, states, legal)
    sources = ACTION_SOURCES[symmetries]
    policy = np.take_along_axis(samples["policy"], sources, 1).astype(np.float32) * legal
    territory = np.take_along_axis(samples["territory"], sources[:, :CELLS], 1).astype(np.float32)
    return Batch(states, legal, policy, samples["value"].copy(), territory)


def drawn_batch(samples: Array, rows: Array, size: int, group_size: int, random: np.random.Generator) -> Batch:
    """Draw a random minibatch, with replacement, augmented by random board symmetries.

    Args:
        samples: `SAMPLE` [capacity]. The replay buffer's storage.
        rows: Integers [M]. The indices of the samples to draw from, oldest first.
        size: The batch size.
        group_size: Samples are drawn in groups of this size, which lie close together in `rows` and share a symmetry.
            With 1, the draws are independent.
        random: The random number generator.
    """
    group, member = np.divmod(np.arange(size), group_size)
    starts, symmetries = random.integers(len(rows), size=group[-1] + 1), random.integers(8, size=group[-1] + 1)
    return batch_of(samples.take(rows[(starts[group] + _GROUP_STRIDE * member) % len(rows)]), symmetries[group])
