"""Random playouts (rollouts), in which each action is drawn uniformly from the legal ones."""

from referee.rules.legal import legal_actions, marker_cells, place_has_route, places_in_reach
from referee.rules.play import act, end_turn, play
from referee.rules.rng import mix, pick
from referee.rules.state import COMPASS, MARKER, NOBODY, OVER, Array, State
from referee.support.compile_cache import inline, inner, kernel


@inline
def random_action(s: State, key: int) -> int:
    """Return a uniformly drawn legal action. `key` is the random key (see `referee.rules.rng`)."""
    if s.stage == MARKER:
        return pick(marker_cells(s), key)
    if s.stage != COMPASS:
        return pick(legal_actions(s), key)
    # Rejection sampling: drawing places until one has a route is still uniform, and skips the others' route search.
    places = places_in_reach(s.mover, s.tokens[s.mover], s.tokens[1 - s.mover])
    while places:
        place = pick(places, key)
        if place_has_route(s, place):
            return place
        places &= ~(1 << place)
        key = mix(key, place)
    return int(s.tokens[s.mover])


@inner
def finish_setup(s: State, key: int) -> None:
    """Play uniformly random actions until the set-up is complete."""
    while s.stage < COMPASS:
        key = mix(key, s.stage)
        play(s, pick(legal_actions(s), key))


@inner
def play_out(s: State, key: int) -> None:
    """Play uniformly random actions until the game is over, changing `s` in place."""
    if s.stage < COMPASS:
        finish_setup(s, key)
    drawn = 16
    while s.stage != OVER:
        drawn += 1
        if act(s, random_action(s, mix(key, drawn))):
            end_turn(s)


@kernel
def tally_playouts(states: Array, scratch: Array, playouts: int, seed: int) -> tuple[int, int, int]:
    """Run random playouts from one position, and count the results.

    Args:
        states: Dtype `STATE`. `states[0]` is the starting position, and is not changed.
        scratch: Shape [1], dtype `STATE`. Overwritten.
        playouts: The number of playouts.
        seed: The random seed.

    Returns:
        The number of Doctor's wins, the number of Plague's wins, and the sum of the playouts' final turn numbers.
    """
    plague_wins = decided = turns = 0
    for playout in range(playouts):
        scratch[0] = states[0]
        s = scratch[0]
        play_out(s, mix(mix(seed, playouts), playout))
        turns += s.turn
        if s.winner != NOBODY:
            decided += 1
            plague_wins += s.winner
    return decided - plague_wins, plague_wins, turns


@kernel
def play_random_move(states: Array, seed: int, ply: int, actions: Array) -> int:
    """Play random actions until the turn ends. During the set-up, play one random action.

    Args:
        states: Dtype `STATE`. `states[0]` is updated in place.
        seed: The random seed.
        ply: The number of actions played so far in the game. Each draw depends on the seed and its ply.
        actions: Shape [`MAX_TURN_ACTIONS`]. Receives the actions played.

    Returns:
        The number of actions played.
    """
    s = states[0]
    turn, made = s.turn, 0
    while made == 0 or (turn > 0 and s.turn == turn and s.stage != OVER):
        action = random_action(s, mix(mix(seed, 0), ply + made))
        play(s, action)
        actions[made] = action
        made += 1
    return made
