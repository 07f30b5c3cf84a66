"""Random starting positions for training games. They are never taken from the opening book used for rating."""

from collections.abc import Iterator
from itertools import count

from players.tactics.alphabeta import best_turn
from players.tactics.sampling import draw, random_turn
from referee import Game, random_setup
from referee.types import Position

_NODES = 400
_MAX_ROUNDS = 6
_EVEN = (0.4, 0.75)
"""The range of Doctor's win probability, as a shallow search estimates it, in which an opening counts as balanced.

From such positions, networks win about equally often with either side.
"""
BALANCED_SHARE = 0.7
"""The fraction of training games that start from a balanced opening. The rest start from plain random set-ups."""


def random_opening(seed: int, number: int = 0) -> Position:
    """Return a random starting position from which both sides win about equally often.

    The position is a set-up with a few turns played, since a set-up alone favours Plague. It is newly generated, and is
    not taken from the opening book used for rating.

    Args:
        seed: Any integer. The same `seed` and `number` give the same opening.
        number: The index of the opening in the sequence that `seed` defines.

    Returns:
        The position's `tiles` and `history`, which are the arguments of `Game`.
    """
    game, _ = numbered_start(seed, number, balanced_share=1, play_setup=False)
    return Position(game.tiles, game.history)


def endless_starts(seed: int, balanced_share: float, play_setup: bool) -> Iterator[tuple[Game, int]]:
    """Return an infinite iterator over the starting position and the seed of games 0, 1, 2 and so on."""
    return (numbered_start(seed, number, balanced_share, play_setup) for number in count())


def numbered_start(seed: int, number: int, balanced_share: float, play_setup: bool) -> tuple[Game, int]:
    """Return the starting position and the seed of game `number`, independently of all other games."""
    key = draw(2**62, seed, number)
    return starting_position(key, balanced_share, play_setup), key


def starting_position(seed: int, balanced_share: float, play_setup: bool) -> Game:
    """Return a random starting position.

    Args:
        seed: The random seed.
        balanced_share: The probability of a balanced opening. Otherwise the result is a completed random set-up.
        play_setup: If True, return only the board's tiles, so that the players make the set-up themselves.
    """
    setup = random_setup(seed)
    if play_setup:
        return Game(setup.tiles)
    game = Game(setup.tiles, setup.history)
    return even_opening(game, seed) if draw(1000, seed, "balanced") < 1000 * balanced_share else game


def even_opening(setup: Game, seed: int) -> Game:
    """Play a few turns from a set-up to reach a balanced position.

    Plague, which set-ups favour, plays random turns, and Doctor replies with a shallow alpha-beta search. This stops
    when the position is balanced, when the next round would favour Doctor too much or decide the game, or after
    `_MAX_ROUNDS` rounds.
    """
    game = setup
    for _ in range(_MAX_ROUNDS):
        weakened = game.after_move(bytes(random_turn(game, seed)))
        if weakened.is_over:
            break
        reply = best_turn(weakened, seed, _NODES)
        if reply.proven_winner or reply.doctor_win_chance > _EVEN[1]:
            break
        game = weakened.after_move(bytes(reply.actions))
        if reply.doctor_win_chance >= _EVEN[0]:
            return (weakened, game)[draw(2, seed, "mover")]
    return game
