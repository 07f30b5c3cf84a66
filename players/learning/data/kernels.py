"""Numba kernels for training data: applying symmetries, and converting between states and observations.

A *state* is the rules' own record of a position, and an *observation* is its 809-byte encoding as a network input.
"""

from players.jit import inline, kernel
from referee.rules.bits import count, has
from referee.rules.geometry import BOARD, COMPASS_PLACES, INNER_PLACES
from referee.rules.legal import is_legal, legal_actions
from referee.rules.observation import (
    CHARACTERS_AT,
    COLONIES_AT,
    MARKED_AT,
    MARKERS_AT,
    MOVER_AT,
    ORIGIN_AT,
    PLACE_AT,
    PLACES,
    ROUTE_AT,
    TOKENS_AT,
    WORLDS_AT,
    observe,
)
from referee.rules.play import act, play, set_markers
from referee.rules.state import (
    COLONY,
    COMPASS,
    DOCTOR,
    HUMANITY,
    MARKER,
    NOWHERE,
    PLAGUE,
    ROTATION,
    UNDERWORLD,
    Array,
    State,
    sign,
    world_of,
)
from referee.rules.symmetry import transform
from referee.types import ACTIONS, CELLS, OBSERVATION_SIZE


@inline
def _write_legal(s: State, flags: Array) -> None:
    """Write the legal-action mask of `s` into `flags`, bool [61]."""
    actions = legal_actions(s)
    for action in range(ACTIONS):
        flags[action] = has(actions, action)


@kernel
def transform_all(states: Array, symmetries: Array, images: Array, legal: Array) -> None:
    """Apply a board symmetry to each state, and compute the legal actions of the results.

    Args:
        states: `STATE` [N].
        symmetries: Integers [N], from 0 to 7. The symmetry for each state.
        images: Output, `STATE` [N]. The transformed states.
        legal: Output, bool [N, 61]. The legal-action masks of the transformed states.
    """
    for index in range(len(states)):
        images[index] = states[index]
        transform(states[index], symmetries[index], images[index])
        _write_legal(images[index], legal[index])


@kernel
def replay_decisions(start: Array, actions: Array, states: Array, chosen: Array) -> int:
    """Replay an already validated game, and collect its decisions: the choices among several legal actions.

    Args:
        start: `STATE` [1]. The first position, which is overwritten.
        actions: uint8 [N]. The actions from there on. A pass that only PathogenEngine allows is not a decision.
        states: Output, `STATE` [N]. The position at each decision.
        chosen: Output, uint8 [N]. The action at each decision.

    Returns:
        The number of decisions.
    """
    s, decisions = start[0], 0
    for action in actions:
        legal = legal_actions(s)
        if count(legal) > 1 and has(legal, action):
            states[decisions], chosen[decisions] = start[0], action
            decisions += 1
        play(s, action)
    return decisions


@kernel
def observe_with_legal(states: Array, observations: Array, legal: Array) -> None:
    """Compute the observation and the legal actions of each state.

    Args:
        states: `STATE` [N].
        observations: Output, uint8 [N, 809].
        legal: Output, bool [N, 61]. The legal-action masks.
    """
    for index in range(len(states)):
        observe(states[index], observations[index])
        _write_legal(states[index], legal[index])


@inline
def _marked(observation: Array, at: int, size: int, first_action: int) -> int:
    """Decode a one-hot plane of an observation into an action, or `NOWHERE` if the plane is empty.

    Args:
        observation: uint8 [809].
        at: The plane's offset in the observation.
        size: The plane's length.
        first_action: The action that the plane's first element stands for.
    """
    for offset in range(size):
        if observation[at + offset]:
            return first_action + offset
    return NOWHERE


@inline
def _restore_turn_start(observation: Array, s: State) -> bool:
    """Fill the empty state `s` with the start-of-turn position in `observation`, uint8 [809].

    Returns False if a character is missing or a compass token is on an illegal place.
    """
    for cell in range(CELLS):
        s.worlds[HUMANITY] |= (observation[WORLDS_AT + CELLS + cell] != 0) << cell
    s.worlds[UNDERWORLD] = BOARD & ~s.worlds[HUMANITY]
    for side in range(2):
        s.tokens[side] = _marked(observation, TOKENS_AT + side * PLACES, PLACES, CELLS)
        for cell in range(CELLS):
            at = side * CELLS + cell
            if observation[COLONIES_AT + at] or observation[MARKERS_AT + at]:
                markers = COLONY if observation[COLONIES_AT + at] else min(observation[MARKERS_AT + at], 5)
                set_markers(s, cell, markers * sign(side))
            if observation[CHARACTERS_AT + at]:
                s.characters[side, world_of(s, cell)] = cell
        if max(s.characters[side, UNDERWORLD], s.characters[side, HUMANITY]) == NOWHERE:
            return False
    s.mover = PLAGUE if _marked(observation, MOVER_AT, PLACES, CELLS) == s.tokens[PLAGUE] else DOCTOR
    s.stage, s.turn = COMPASS, 2 - s.mover  # An observation gives only the parity of the turn number.
    return has(INNER_PLACES, s.tokens[DOCTOR]) and has(COMPASS_PLACES, s.tokens[PLAGUE])


@inline
def _next_action(observation: Array, s: State) -> int:
    """Return the next action to replay on `s` to reach the observed position, or `NOWHERE` if none is left.

    `observation` (uint8 [809]) records the actions played so far in the current turn. `s` is the state at the start of
    that turn, with zero or more of those actions already replayed.
    """
    if s.stage <= ROTATION:
        return _marked(observation, PLACE_AT if s.stage == COMPASS else ORIGIN_AT, PLACES, CELLS)
    at = MARKED_AT + s.marked_count * CELLS if s.stage == MARKER else ROUTE_AT + s.route_length * CELLS
    return _marked(observation, at, CELLS, 0)


@kernel
def restore_all(observations: Array, states: Array, check: Array) -> int:
    """Reconstruct states from their observations, and verify that each state reproduces its observation.

    Args:
        observations: uint8 [N, 809].
        states: Output, `STATE` [N]. Must initially hold empty states.
        check: uint8 [809]. Working memory.

    Returns:
        The index of the first observation that is not a valid position, or −1 if all are valid.
    """
    for index in range(len(states)):
        observation, s = observations[index], states[index]
        if not _restore_turn_start(observation, s):
            return index
        action = _next_action(observation, s)
        while action != NOWHERE:
            if not is_legal(s, action) or act(s, action):
                return index
            action = _next_action(observation, s)
        observe(s, check)
        for offset in range(OBSERVATION_SIZE):
            if check[offset] != observation[offset]:
                return index
    return -1
