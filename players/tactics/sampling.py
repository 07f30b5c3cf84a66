"""Seeded draws that are the same on every machine and in every version of Python."""

import hashlib

from referee import Game


def draw(limit: int, *key: int | str) -> int:
    """A number below `limit` that depends only on `key`."""
    return int.from_bytes(hashlib.blake2s(" ".join(map(str, key)).encode(), digest_size=8).digest()) % limit


def random_turn(game: Game, seed: int) -> list[int]:
    """Uniformly drawn actions that finish the turn, or the whole of the set-up."""
    after = game.copy()
    while after.turn == game.turn and not after.is_over:
        legal = after.legal_actions()
        after.play(legal[draw(len(legal), seed, after.ply)])
    return list(after.history[game.ply :])
