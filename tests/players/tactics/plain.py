"""Brute-force search through `Game`, and seeded test positions, for checking the compiled tactics kernels."""

import random

from referee import Game, random_setup

_TURN_SO_FAR = ("place", "origin", "route", "route_length", "unspread")


def board(states):
    """Return the bytes of the fields that a turn changes, from a `STATE` or `SEARCH_STATE` array."""
    fields = ("markers", "characters", "tokens", "held", "colonies", "settled", "fives")
    return b"".join(states[field].tobytes() for field in fields)


def successors(game):
    """Return a game for each distinct position that completing the turn can lead to, keyed by its `board`."""
    finished, seen, stack = {}, set(), [game]
    while stack:
        before = stack.pop()
        for action in before.legal_actions():
            after = before.copy()
            after.play(action)
            states = after.state()
            if after.move_ends_since(game.turn):
                finished[board(states)] = after
            elif (key := board(states) + b"".join(states[field].tobytes() for field in _TURN_SO_FAR)) not in seen:
                seen.add(key)
                stack.append(after)
    return finished


def wins(game, turns):
    """Return whether the side to move can force a win within `turns` of its own turns."""
    return any(has_won(after, game.to_move, turns - 1) for after in successors(game).values())


def has_won(game, side, turns):
    """Return whether `side`, which has just moved, has won or can force a win within `turns` more of its own turns."""
    if game.is_over or turns == 0:
        return game.winner is side
    return all(not after.is_over and wins(after, turns) for after in successors(game).values())


def random_turn(game, draw):
    after = game.copy()
    while after.ply == game.ply or not after.move_ends_since(game.turn):
        legal = after.legal_actions()
        after.play(legal[int(draw.random() * len(legal))])
    return after


def positions(seed, prolonged=False):
    """Return the start of each turn of a random game. A `prolonged` game avoids wins, so it fills up with colonies."""
    draw, setup = random.Random(seed), random_setup(seed)
    game, starts = Game(setup.tiles, setup.history), []
    while not game.is_over:
        starts.append(game)
        for _ in range(30 if prolonged else 1):
            if (game := random_turn(starts[-1], draw)).winner is None:
                break
    return starts
