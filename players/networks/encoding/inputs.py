"""The inputs that somebody's own network can take. Each is one float32 array, and none ever changes."""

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
    """One way to show positions to a network.

    Attributes:
        shape: The shape of one position's array.
        encode: From N compiled states to a new float32 array [N, *shape].
        sources: For each symmetry and each number of a position's image, flattened, the number that it comes from.
    """

    shape: tuple[int, ...]
    encode: Callable[[Array], Array]
    sources: Array

    def __str__(self) -> str:
        return f"[N, {', '.join(map(str, self.shape))}]"


def _observations(states: Array) -> Array:
    return reference.observations(states).astype(np.float32)


def _reference_planes(states: Array) -> Array:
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
    """Return the function that maps N compiled states to a network's float32 input arrays, each [N, ...]."""
    if layout.is_program:
        return lambda states: (INPUTS[layout.inputs].encode(states),)
    if layout.encoding == "planes-2":
        from players.networks.encoding import guided  # Only this encoding needs the tactics' kernels.

        return guided.encode
    return reference.encode if layout.encoding == "reference" else planes.encode


def input_rows(inputs: tuple[Array, ...]) -> Array:
    """Flatten and join a batch's input arrays into one array [N, numbers per position]."""
    parts = [part.reshape(len(part), -1) for part in inputs]
    return np.concatenate(parts, 1) if len(parts) > 1 else np.ascontiguousarray(parts[0])


def encode(games: Iterable[Game], inputs: Inputs = "observation") -> Array:
    """The games' present positions as a network takes them: float32 [N, planes, height, width], or [N, 809].

    `inputs` is `observation`, `reference-1`, `rules-1` or `lookahead-1`. No game may still be in its set-up.
    """
    if not isinstance(inputs, str) or inputs not in INPUTS:
        raise ArenaError(f"the inputs are one of {', '.join(INPUTS)}, not {inputs!r:.60}")
    games = list(games) if isinstance(games, Iterable) else [None]
    if not all(isinstance(game, Game) for game in games):
        raise ArenaError("`encode` takes a list of `Game`s; for one game, pass `[game]`")
    if any(game.turn == 0 for game in games):
        raise ArenaError("a position of the set-up has no inputs, as no network is asked about one; finish the set-up")
    encoding = INPUTS[inputs]
    return encoding.encode(states_of(games)) if games else np.empty((0, *encoding.shape), np.float32)
