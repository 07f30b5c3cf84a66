"""Hash-based random draws, which are the same on every machine and in every version of Python."""

import hashlib

from referee import Game


def draw(limit: int, *key: int | str) -> int:
    """Return a pseudo-random integer in [0, `limit`) that is determined by `key`."""
    return int.from_bytes(hashlib.blake2s(" ".join(map(str, key)).encode(), digest_size=8).digest()) % limit


def random_turn(game: Game, seed: int) -> list[int]:
    """Return uniformly drawn actions that complete the current turn, or the whole set-up. The game is not changed."""
    after = game.copy()
    while after.turn == game.turn and not after.is_over:
        legal = after.legal_actions()
        after.play(legal[draw(len(legal), seed, after.ply)])
    return list(after.history[game.ply :])
