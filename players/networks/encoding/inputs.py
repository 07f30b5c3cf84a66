"""The input encodings (ways to turn a position into an array) that a user-defined network can choose from.

Each encoding gives one float32 array, and never changes once it has been released.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from players.networks.encoding import planes, reference
from players.networks.encoding.grids import SIDE, packed_sources, padded_sources
from players.networks.encoding.plane_stacks import LOOKAHEAD_1, RULES_1, PlaneStack
from players.networks.layout import Inputs, Layout
from referee import Game
from referee.game import states_of
from referee.rules.state import Array
from referee.support.errors import ArenaError
from referee.types import OBSERVATION_SIZE


@dataclass(frozen=True, slots=True)
class InputEncoding:
    """An input encoding for custom networks.

    Attributes:
        shape: The shape of the array for one position.
        encode: A function that maps a `STATE` array [N] to a new float32 array [N, *shape].
        sources: Shape [8, prod(shape)]. Gather indices that apply each board symmetry to one position's flattened
            array.
    """

    shape: tuple[int, ...]
    encode: Callable[[Array], Array]
    sources: Array

    def __str__(self) -> str:
        return f"[N, {', '.join(map(str, self.shape))}]"


def _observations(states: Array) -> Array:
    """Encode a `STATE` array [N] as float32 observations [N, 809]."""
    return reference.observations(states).astype(np.float32)


def _reference_planes(states: Array) -> Array:
    """Encode a `STATE` array [N] as PathogenEngine's padded planes, channels first: float32 [N, 24, 7, 7]."""
    return np.ascontiguousarray(reference.encode(states)[0].transpose(0, 3, 1, 2))


def _of_stack(stack: PlaneStack) -> InputEncoding:
    return InputEncoding((len(stack.grids), SIDE, SIDE), stack, padded_sources(stack.grids, SIDE, margin=0))


INPUTS: dict[Inputs, InputEncoding] = {
    "observation": InputEncoding((OBSERVATION_SIZE,), _observations, packed_sources(reference.GRIDS)),
    "reference-1": InputEncoding(
        (reference.PLANES, reference.SIDE, reference.SIDE),
        _reference_planes,
        padded_sources(reference.GRIDS, reference.SIDE, margin=1),
    ),
    "rules-1": _of_stack(RULES_1),
    "lookahead-1": _of_stack(LOOKAHEAD_1),
}


def encoder_for(layout: Layout) -> Callable[[Array], tuple[Array, ...]]:
    """Return the function that encodes a `STATE` array [N] as the float32 input arrays, each [N, ...], of a network."""
    if layout.is_exported:
        return lambda states: (INPUTS[layout.inputs].encode(states),)
    if layout.encoding == "planes-2":
        from players.networks.encoding import guided  # Imported here because it loads the tactics kernels.

        return guided.encode
    return reference.encode if layout.encoding == "reference" else planes.encode


def row_encoder_for(layout: Layout) -> Callable[[Array], Array]:
    """Return the function that encodes a `STATE` array [N] as a network's flattened inputs, [N, row width].

    The rows are for sending to a device. If they hold only small integers, they are bytes and not float32, so there is
    a quarter as much to copy.
    """
    if layout.encoding == "reference":
        return lambda states: input_rows((reference.padded_planes(states),))
    if layout.is_exported and layout.inputs == "observation":
        return reference.observations
    encode = encoder_for(layout)
    return lambda states: input_rows(encode(states))


def input_rows(inputs: tuple[Array, ...]) -> Array:
    """Flatten and concatenate a batch's input arrays, each [N, ...], into one array [N, features per position]."""
    parts = [part.reshape(len(part), -1) for part in inputs]
    return np.concatenate(parts, 1) if len(parts) > 1 else np.ascontiguousarray(parts[0])


def encode(games: Iterable[Game], inputs: Inputs = "observation") -> Array:
    """Encode the current position of each game as a network input.

    Args:
        games: N games, each of which has completed its set-up.
        inputs: The name of the encoding. docs/inputs.md describes each one.

    Returns:
        A float32 array of shape [N, 809] for `observation`, [N, 24, 7, 7] for `reference-1`, [N, 28, 6, 6] for
        `rules-1`, or [N, 64, 6, 6] for `lookahead-1`.

    Raises:
        ArenaError: If the encoding is unknown, `games` is not an iterable of `Game`, or a game is still in its set-up.
    """
    if not isinstance(inputs, str) or inputs not in INPUTS:
        raise ArenaError(f"`inputs` must be one of {', '.join(INPUTS)}, not {inputs!r:.60}")
    games = list(games) if isinstance(games, Iterable) else [None]
    if not all(isinstance(game, Game) for game in games):
        raise ArenaError("`encode` takes a list of `Game`s; for one game, pass `[game]`")
    if any(game.turn == 0 for game in games):
        raise ArenaError("cannot encode a game that is still in its set-up; finish the set-up first")
    encoding = INPUTS[inputs]
    return encoding.encode(states_of(games)) if games else np.empty((0, *encoding.shape), np.float32)
