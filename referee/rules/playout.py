"""Uniformly random play."""

from referee.rules.legal import legal_actions, marker_cells, place_has_route, places_in_reach
from referee.rules.play import act, end_turn, play
from referee.rules.rng import mix, pick
from referee.rules.state import COMPASS, MARKER, NOBODY, OVER, Array, State
from referee.support.compile_cache import inline, inner, kernel


@inline
def random_action(s: State, key: int) -> int:
    if s.stage == MARKER:
        return pick(marker_cells(s), key)
    if s.stage != COMPASS:
        return pick(legal_actions(s), key)
    # Drawing places until one has a route is just as uniform, and spares finding routes for the rest.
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
    while s.stage < COMPASS:
        key = mix(key, s.stage)
        play(s, pick(legal_actions(s), key))


@inner
def play_out(s: State, key: int) -> None:
    """Play to the end of the game."""
    if s.stage < COMPASS:
        finish_setup(s, key)
    drawn = 16
    while s.stage != OVER:
        drawn += 1
        if act(s, random_action(s, mix(key, drawn))):
            end_turn(s)


@kernel
def tally_playouts(states: Array, scratch: Array, playouts: int, seed: int) -> tuple[int, int, int]:
    """Play out `states[0]` many times. Returns Doctor's wins, Plague's wins and the sum of the turns."""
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
    """Finish the turn, or make one set-up action. Writes the actions and returns their number."""
    s = states[0]
    turn, made = s.turn, 0
    while made == 0 or (turn > 0 and s.turn == turn and s.stage != OVER):
        action = random_action(s, mix(mix(seed, 0), ply + made))
        play(s, action)
        actions[made] = action
        made += 1
    return made
