"""The weights of the alpha-beta search's linear evaluation function, fitted to positions from alpha-beta games.

Never change these weights or the evaluation function: `alphabeta-N`, `expert` and every `planes-2` network depend on
both.
"""

import numpy as np

from players.tactics.kernels.evaluation import LATE_TURN, TERMS
from referee.rules.state import Array

CHANCE_CURVE = (0.00553, -0.49)
"""The slope and intercept of the linear map from Doctor's score to the logit of Doctor's win probability."""

# Each group of features has eight rows, which flatten three axes of size 2, outermost first: the side to move (Doctor,
# Plague), the game phase (turn 0, `LATE_TURN`), and the side that the features describe (the mover, its opponent).
_FITTED = {
    "distance": [
        [72, 28, 6, -12, -24, -48],
        [75, 35, 13, -20, -64, -61],
        [120, 35, -24, -37, -33, -42],
        [191, 19, -55, -47, -65, -62],
        [105, 54, 19, -16, -52, -126],
        [95, 19, -5, -24, -32, -37],
        [193, 62, -33, -55, -55, -128],
        [142, 24, -37, -36, -40, -37],
    ],
    "colonies": [
        [-347, -155, 89, 436],
        [-245, -137, 38, 321],
        [-363, -155, 91, 446],
        [-246, -131, 34, 324],
        [-266, -147, 37, 360],
        [-381, -153, 101, 449],
        [-274, -142, 36, 363],
        [-382, -162, 92, 468],
    ],
    "cells": [
        [67, 77, 79],
        [115, 118, 97],
        [65, 90, 76],
        [89, 102, 112],
        [125, 130, 111],
        [59, 67, 71],
        [102, 118, 121],
        [54, 78, 66],
    ],
    "stacks": [
        [3, 8, 21, 4, 21, 9],
        [4, -4, 6, -1, 13, 0],
        [-15, -3, -3, 0, 20, 16],
        [10, 2, 29, 4, 10, 4],
        [11, 4, 14, 3, 11, 2],
        [-6, 9, 14, 7, 26, 24],
        [7, 0, 30, 6, 9, 5],
        [-7, 1, -1, 2, 23, 15],
    ],
    "shape": [
        [13, -6, 2, 5],
        [2, -11, -12, -5],
        [-1, -8, -2, 5],
        [17, -8, -2, -1],
        [6, -12, -11, -6],
        [12, -5, 7, 7],
        [18, -14, -6, -6],
        [0, -10, -3, 2],
    ],
    "traffic": [
        [-5, 2, 3],
        [-8, 2, 3],
        [-6, 2, 6],
        [-10, -3, 1],
        [-10, 0, 3],
        [-4, -2, 4],
        [-11, -1, 0],
        [-4, -1, 7],
    ],
    "reach": [
        [4, 14, 7, 0, -1, 1, 8, -9],
        [-7, 12, 1, 3, -3, -8, 3, -19],
        [13, 32, 5, -1, 19, -8, 2, -29],
        [-21, 9, 4, 7, 1, -13, 15, -29],
        [2, 24, 14, 1, -8, -14, 24, -10],
        [-7, 5, 3, -2, -10, 1, -6, -21],
        [-14, 20, 16, 12, -2, -19, 26, -13],
        [-3, 14, -7, -7, 14, -7, -14, -32],
    ],
    "range": [
        [14, 23, 10, -4],
        [24, 28, 26, -13],
        [7, 20, 10, -14],
        [44, 37, 23, -17],
        [30, 29, 31, -18],
        [11, 21, 9, -3],
        [48, 35, 27, -8],
        [4, 24, 6, -17],
    ],
    "mobility": [
        [5, -15],
        [-4, -20],
        [23, -1],
        [23, -29],
        [24, -28],
        [12, -4],
        [23, -33],
        [25, 5],
    ],
    "standing": [
        [-53, 11, -9, -50, -21, 34],
        [-75, 35, 23, -36, -18, 19],
        [-31, 8, -3, -60, -60, 59],
        [-78, 29, 15, -60, -22, 26],
        [-84, 28, 33, -39, -15, 27],
        [-59, 15, -12, -51, -26, 45],
        [-86, 19, 27, -54, -18, 37],
        [-47, 12, -3, -54, -63, 63],
    ],
    "character": [
        [-11, 4, 23, 4, 16, 10],
        [-37, -21, 3, -9, 9, 10],
        [-15, -16, 13, -9, 35, 31],
        [-49, -22, 5, -16, 14, 30],
        [-15, -15, 4, -6, 1, -1],
        [-23, -5, 21, -1, 21, 19],
        [-40, -19, 9, -19, 11, 25],
        [-17, -19, 11, -14, 34, 37],
    ],
    "token": [
        [-18, 25, 16, 0, 0],
        [-12, -27, -1, -4, 21],
        [-38, 37, 20, 0, 0],
        [-26, -63, 1, 2, 66],
        [-12, 2, 3, -12, 2],
        [-40, 35, 21, 0, 0],
        [-22, -17, 15, -17, 24],
        [-72, 64, 25, 0, 0],
    ],
}


def _by_turn() -> Array:
    """Interpolate the fitted weights linearly between turn 0 and `LATE_TURN`, and return the array `WEIGHTS`."""
    fitted = np.hstack([_FITTED[term] for term in TERMS]).reshape(2, 2, 2, -1)
    rows = []
    for turn in range(LATE_TURN + 2):
        (early, late), share = fitted[turn % 2], min(turn, LATE_TURN)
        rows.append((early * (LATE_TURN - share) + late * share + LATE_TURN // 2) // LATE_TURN)
    return np.array(rows, np.int64)


WEIGHTS = _by_turn()
"""The weights that `evaluate` takes: shape [`LATE_TURN` + 2, 2, `TERM_COUNT`], int64.

The axes are the turn number, the side (the side to move, then its opponent) and the feature.
"""
