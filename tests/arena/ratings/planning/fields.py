"""Fields of checkpoints with known strengths, and playing a real format among them with simulated games."""

import math
from collections import deque
from itertools import pairwise

import numpy as np
from scipy import special

from arena.ratings import GameLog
from arena.ratings.fit.model import ELO
from arena.scheduler.formats import Capacity, GameScore
from records.db import games
from records.db.entrants import Entrant, EntrantKind
from tests.arena.ratings.leagues import BOOK, DOCTOR_ADVANTAGE
from tests.arena.ratings.runs import random_curve


class Field:
    """Entrants with true Elos, the runs that they form, and a log of their games.

    Args:
        runs: Each run's true Elos in order, keyed by the run's name.
        seed: The seed of the games.
        others: The true Elos of built-ins.
    """

    def __init__(self, runs, seed=0, others=None):
        self.runs = [[f"{run}-{k:04}" for k in range(len(elos))] for run, elos in runs.items()]
        self.parents = {later: earlier for run in self.runs for earlier, later in pairwise(run)}
        self.checkpoints = [name for run in self.runs for name in run]
        self.elo = dict(zip(self.checkpoints, np.concatenate(list(runs.values())), strict=True)) | (others or {})
        kinds = {name: EntrantKind.BUILTIN if name in (others or {}) else EntrantKind.NETWORK for name in self.elo}
        ids, entrants = {name: k for k, name in enumerate(kinds)}, {n: Entrant(n, kind) for n, kind in kinds.items()}
        self.log = GameLog(np.empty(0, games.SCORES), ids, entrants, has_pool=True)
        self.seed, self.fixtures = seed, []

    def play(self, format, budget=math.inf, on_game=None):
        """Play a format until it is done, with a clock that runs out after `budget` games. Return the games played."""
        queue, handed_out = deque(), 0
        while not format.is_done:
            if format.can_plan:
                blocks = format.next_fixtures(Capacity(40, budget - handed_out if handed_out else math.inf))
                queue += (game for block in blocks for game in block)
                handed_out += sum(map(len, blocks))
            elif format.withdrawn.isdisjoint((game := queue.popleft())[:2]):
                self.fixtures.append(game)
                format.add_result(self.score(*game))
                if on_game:
                    on_game(len(self.fixtures))
        return handed_out

    def score(self, doctor, plague, number):
        """Return a game's result, which depends only on its fixture. The games of a pair share their opening's luck."""
        first, second = sorted(self.log.ids[name] for name in (doctor, plague))
        random, side = np.random.default_rng([self.seed, first, second, number]), int(doctor < plague)
        shared, *own = random.normal(size=3)
        luck = BOOK.side**0.5 * shared + (1 - BOOK.side) ** 0.5 * own[side]
        chance = special.expit((self.elo[doctor] - self.elo[plague] + DOCTOR_ADVANTAGE) / ELO)
        opening, play = int(random.integers(BOOK.size)), int(random.integers(2**62)) + side
        return GameScore(doctor, plague, number, 2 * int(special.ndtr(luck) < chance), opening, play)


def curve(shape, size, random):
    """Return a run's true trend at `size` evenly spaced checkpoints."""
    return random_curve(shape, random)(np.linspace(0, 1, size))
