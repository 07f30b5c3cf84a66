"""Simulated leagues, played batch by batch as the format of `rate` asks. The planner never sees the true strengths."""

import time
from collections import Counter, deque
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
from scipy import special

from arena.ratings import LADDER, Goal
from arena.ratings.fit.model import ELO, Games
from arena.ratings.tables.table import RatingTable
from arena.scheduler.formats import Capacity, GameScore, TargetError
from records.openings.order import opening_index


@dataclass(frozen=True)
class Openings:
    """How many openings there are, and the shares of a game's luck that are the opening's.

    `side` is from the opening favouring one side, and `taste` from its suiting one entrant more than the other.
    """

    size: int = 5003
    side: float = 0.0
    taste: float = 0.0


INDEPENDENT, BOOK = Openings(), Openings(side=0.4, taste=0.15)
"""`BOOK` is set to match real games from the book: 58% of even pairs split, and an entrant's pairs on one opening
correlate at 0.11 across its opponents."""
DOCTOR_ADVANTAGE = -30


class League:
    """Entrants with true Elo, and their games so far. Over all openings, scores follow the rating model exactly."""

    def __init__(self, elo, seed=0, openings=BOOK):
        self.elo, self.seed, self.openings = dict(elo), seed, openings
        self.random = np.random.default_rng(seed)
        self.pairs, self.batches, self.forecasts, self.planning_seconds = Counter(), [], [], 0.0
        self.capacity, self._queue = 40, deque()
        self.retired = set()
        self._number, self._games, self._tastes = {}, [], {}
        self._sides = self.random.normal(0, openings.side**0.5, openings.size)

    @property
    def games(self):
        return 2 * self.pairs.total()

    def games_of(self, name):
        return 2 * sum(count for pairing, count in self.pairs.items() if name in pairing)

    def table(self, playable=None):
        if not self._games:
            return None
        self._games = [tuple(map(np.concatenate, zip(*self._games, strict=True)))]
        pool = self.elo.keys() - self.retired
        return RatingTable(
            list(self._number), Games(len(self._number), *self._games[0]), built_ins=LADDER.keys(), pool=pool
        )

    def play(self, pairs):
        for (first, second), count in pairs.items():
            pairing, size = tuple(sorted((first, second))), self.openings.size
            start, after = (opening_index(self.seed, pairing, self.pairs[pairing] + k, size) for k in (0, 1))
            openings = (start + (after - start) * np.arange(count)) % size
            self.pairs[pairing] += count
            for doctor, plague in (pairing, pairing[::-1]):
                self._play_games(doctor, plague, openings)

    def add(self, results):
        """As a format's `GameLog`: the games are drawn only now, when the format counts their batch."""
        games = Counter(tuple(sorted(result[:2])) for result in results)
        self.play({pairing: count // 2 for pairing, count in games.items()})

    def play_to(self, goal, cap=None):
        """Play the real format until it is done, and return the planner's last answer. `cap` limits each pairing."""
        if cap:
            goal = replace(goal, pairs_left=dict.fromkeys(goal.pairs_left, cap))
        format = TargetError(goal, self, self.pairs, {})
        while not format.is_done:
            began = time.process_time()
            blocks = format.next_fixtures(Capacity(self.capacity))
            self.planning_seconds += time.process_time() - began
            if blocks:
                self.forecasts.append(sum(map(len, blocks)) + sum(format.games_later.values()))
                self.batches += [sum(map(len, batch)) for _, batch in groupby(blocks, lambda block: block.wave)]
            self._queue += (game for block in blocks for game in block)
            while self._queue and not format.can_plan:
                format.add_result(GameScore(*self._queue.popleft(), 0, 0, 0))
        return format.last_round

    def rate(self, error=30):
        return self.play_to(self.goal(error))

    def goal(self, error=30):
        """Return the goal that `arena rate` would set. All entrants but the built-ins are generations, in order."""
        generations = [name for name in self.elo if name not in LADDER and name not in self.retired]
        return Goal(
            targets=generations,
            error=error,
            opponents=list(LADDER),
            linked=["random"],
            predecessors={later: earlier for earlier, later in pairwise(generations)},
            guesses=LADDER,
        )

    def covered(self, names):
        """For each of these entrants, whether its interval holds the truth."""
        table = self.table()
        truth = table.contrasts @ np.array([*(self.elo[name] for name in table.names), DOCTOR_ADVANTAGE])
        misses = table.estimates.value - truth
        holds = (misses <= table.estimates.below) & (-misses <= table.estimates.above)
        return [holds[table.names.index(name)] for name in names]

    def slope(self, names):
        """Return the regression slope of these entrants' fitted ratings on their true ratings."""
        table = self.table()
        return np.polyfit([self.elo[name] for name in names], table.fit.elo[list(map(table.names.index, names))], 1)[0]

    def _play_games(self, doctor, plague, openings):
        luck = self.random.normal(0, (1 - self.openings.side - self.openings.taste) ** 0.5, len(openings))
        luck += self._sides[openings] + self._taste(doctor)[openings] - self._taste(plague)[openings]
        chance = special.expit((self.elo[doctor] - self.elo[plague] + DOCTOR_ADVANTAGE) / ELO)
        seats = (np.full(len(openings), self._number.setdefault(name, len(self._number))) for name in (doctor, plague))
        self._games.append((*seats, (special.ndtr(luck) < chance) * 1.0, openings))

    def _taste(self, name):
        if name not in self._tastes:
            self._tastes[name] = self.random.normal(0, (self.openings.taste / 2) ** 0.5, self.openings.size)
        return self._tastes[name]


def generations(count, span=600, seed=0, openings=BOOK, weakest=400):
    """A league of the built-ins, each some 60 Elo off its guess, and of generations that gain `span` Elo unevenly."""
    random = np.random.default_rng([seed, 1])
    built_ins = {name: elo and elo + random.normal(0, 60) for name, elo in LADDER.items()}
    curve = np.linspace(0, span, count) + random.normal(0, 25, count)
    curve = weakest + (curve - curve.min()) * span / max(np.ptp(curve), 1e-9)
    return League(built_ins | {f"gen{number}": elo for number, elo in enumerate(curve)}, seed, openings)
