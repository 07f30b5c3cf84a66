"""The 3×3 tiles that make up a board, and the generator of seeded random set-ups.

Each cell of a tile belongs to one of two *worlds*, Humanity or Underworld. A *set-up* is a board of four tiles,
together with the nine actions that place the pieces before turn 1.
"""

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
"""Shape [102]. The legal tiles, which have no row or column wholly in one world.

Each is a bitmask of the tile's Humanity cells when it lies in the first quadrant.
"""

SHAPES = np.min(
    [(np.rot90(grids, k, (1, 2)) * _BITS).sum((1, 2)) for grids in (_GRIDS, _GRIDS[:, ::-1]) for k in range(4)], 0
)
"""Shape [102]. A canonical form of each tile, equal for tiles that are rotations or reflections of each other."""

CORNERS = (0, 3, 18, 21)
"""The lowest-numbered cell of each quadrant."""


@kernel
def deal(states: Array, seed: int, number: int, out: Array) -> None:
    """Draw a random set-up: four tiles of different shapes, and nine uniformly drawn set-up actions.

    Args:
        states: Shape [1], from `empty_state`. Advanced in place to the start of turn 1.
        seed: The random seed.
        number: The index of the set-up in that seed's sequence.
        out: Shape [45], uint8. Receives the world of each of the 36 cells, then the nine actions.
    """
    s, key = states[0], mix(mix(seed, 0), number)
    while True:  # Redraw all four tiles if two have the same shape, so that all allowed boards are equally likely.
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
