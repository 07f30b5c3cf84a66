"""Fresh starting positions for training games. None comes from the book that rates the generations."""

from collections.abc import Iterator
from itertools import count

from players.tactics.alphabeta import best_turn
from players.tactics.sampling import draw, random_turn
from referee import Game, random_setup
from referee.types import Position

_NODES = 400
_MAX_ROUNDS = 6
_EVEN = (0.4, 0.75)
"""The range of Doctor's chance, by a shallow search, in which networks win about equally often with either side."""
BALANCED_SHARE = 0.7
"""The fraction of training games that start from an even opening. The others keep a network used to dealt set-ups."""


def random_opening(seed: int, number: int = 0) -> Position:
    """Return a random starting position from which both sides win about equally often.

    It is a set-up with a few turns played, since a set-up alone favours Plague. None comes from the book of openings
    that rates entrants.

    Args:
        seed: Any integer. The same `seed` and `number` give the same opening.
        number: Tells apart the openings of one seed.

    Returns:
        The `tiles` and the `history`, as `Game` takes them.
    """
    game, _ = numbered_start(seed, number, balanced_share=1, play_setup=False)
    return Position(game.tiles, game.history)


def endless_starts(seed: int, balanced_share: float, play_setup: bool) -> Iterator[tuple[Game, int]]:
    """A starting position and a seed for each game."""
    return (numbered_start(seed, number, balanced_share, play_setup) for number in count())


def numbered_start(seed: int, number: int, balanced_share: float, play_setup: bool) -> tuple[Game, int]:
    """The starting position and the seed of one game, which depend on no other game."""
    key = draw(2**62, seed, number)
    return starting_position(key, balanced_share, play_setup), key


def starting_position(seed: int, balanced_share: float, play_setup: bool) -> Game:
    """The empty board if the set-up is played. Otherwise an even opening, with that chance, or a dealt set-up."""
    setup = random_setup(seed)
    if play_setup:
        return Game(setup.tiles)
    game = Game(setup.tiles, setup.history)
    return even_opening(game, seed) if draw(1000, seed, "balanced") < 1000 * balanced_share else game


def even_opening(setup: Game, seed: int) -> Game:
    """Plague plays random turns against a searching Doctor, until a position looks even or a few rounds have passed."""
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
