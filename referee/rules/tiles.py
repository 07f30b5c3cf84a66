"""The tiles that make up a board, and seeded random set-ups."""

from itertools import product

import numpy as np

from referee.rules.bits import has
from referee.rules.geometry import BOARD
from referee.rules.legal import legal_actions
from referee.rules.play import play
from referee.rules.rng import below, mix, pick
from referee.rules.state import HUMANITY, UNDERWORLD, Array
from referee.support.compile_cache import kernel
from referee.types import CELLS, SETUP_ACTIONS

_GRIDS = np.array(list(product((0, 1), repeat=9))).reshape(-1, 3, 3)
_GRIDS = _GRIDS[(_GRIDS.sum(1) % 3 != 0).all(1) & (_GRIDS.sum(2) % 3 != 0).all(1)]
_BITS = 1 << (6 * np.arange(3)[:, None] + np.arange(3))

TILES = (_GRIDS * _BITS).sum((1, 2))
"""The 102 tiles with no row or column wholly in one world, as Humanity's cells in the first quadrant."""

SHAPES = np.min(
    [(np.rot90(grids, k, (1, 2)) * _BITS).sum((1, 2)) for grids in (_GRIDS, _GRIDS[:, ::-1]) for k in range(4)], 0
)
"""Equal for tiles that are alike when turned or mirrored."""

CORNERS = (0, 3, 18, 21)


@kernel
def deal(states: Array, seed: int, number: int, out: Array) -> None:
    """Draw set-up `number` of `seed` on an empty state. Writes the 36 tiles, then the nine actions."""
    s, key = states[0], mix(mix(seed, 0), number)
    while True:  # All four are drawn again on a clash, so every allowed board is as likely as any other.
        key = mix(key, 0)
        a, b = below(mix(key, 1), len(TILES)), below(mix(key, 2), len(TILES))
        c, d = below(mix(key, 3), len(TILES)), below(mix(key, 4), len(TILES))
        p, q, r, t = SHAPES[a], SHAPES[b], SHAPES[c], SHAPES[d]
        if p != q and p != r and p != t and q != r and q != t and r != t:
            break
    humanity = TILES[a] << CORNERS[0] | TILES[b] << CORNERS[1] | TILES[c] << CORNERS[2] | TILES[d] << CORNERS[3]
    s.worlds[HUMANITY], s.worlds[UNDERWORLD] = humanity, BOARD & ~humanity
    for cell in range(CELLS):
        out[cell] = has(humanity, cell)
    for ply in range(SETUP_ACTIONS):
        action = pick(legal_actions(s), mix(key, 5 + ply))
        play(s, action)
        out[CELLS + ply] = action
