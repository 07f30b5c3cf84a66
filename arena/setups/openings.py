"""Making a book of openings that are even for given entrants.

Playing every candidate often enough to measure it would take days. So each entrant plays one game against itself from
each of some candidates, a logistic regression learns its result from alpha-beta's and `starter`'s values of
the position, and the book is the candidates for which that predicts even games.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path

import numpy as np
from scipy import optimize, special

from arena.base.context import Context
from arena.base.events import ProgressReporter
from arena.base.results import Result
from arena.entrants import roster
from arena.execution.compiling import ensure_compiled
from arena.setups.candidates import FEATURES, Candidate, CandidateMaker, Handicap, is_undecided
from arena.setups.evaluating import by_entrant
from players.networks.backends.threads import torch_threads
from records import Record, write_sgf
from records.files.writing import atomic_write
from referee import ArenaError, Game
from referee.rules.state import Array
from referee.support.suggestions import option
from referee.types import Position

_BLOCK = 32
_MAX_MISSES = 2000
_FIRST_TOLERANCE = 0.25


@dataclass(frozen=True)
class OpeningBook(Result):
    """The book that was written to `out`, from how many set-ups, and for whom."""

    openings: int
    setups_tried: int
    players: list[str]
    seed: int
    out: str


@dataclass(frozen=True, slots=True)
class BookSpec:
    """What book to make. `tolerance` is how far from ½ Doctor's predicted chance may lie, for every player."""

    players: Sequence[str]
    count: int
    seed: int
    games: int
    """How many games each player plays, for the regression to learn from."""
    tolerance: float
    handicap: Handicap = field(default_factory=Handicap)


def make_book(context: Context, spec: BookSpec, out: Path) -> OpeningBook:
    roster.resolve_all(context.store, spec.players)
    ensure_compiled(context.emit, with_tactics=True)
    with torch_threads(1):
        maker = _BookMaker(context, spec)
        maker.learn()
        openings = maker.choose(spec.count, spec.tolerance, "openings")
    notes = {"GN": f"An even opening for {', '.join(spec.players)}"}
    records = (Record.of(Game(each.position.tiles, each.position.history), notes=notes) for each in openings)
    atomic_write(out, "".join(map(write_sgf, records)).encode())
    return OpeningBook(len(openings), maker.setups_tried, list(spec.players), spec.seed, str(out))


class _BookMaker:
    """Learns to predict each player's result from a candidate, and chooses the even candidates.

    It draws set-ups one after another, so no two openings share one, and none that was learnt from is reused.
    """

    def __init__(self, context: Context, spec: BookSpec) -> None:
        self._context, self._spec = context, spec
        maker = CandidateMaker(spec.seed, spec.handicap, context.cores)
        blocks = (maker.of_setups(range(first, first + _BLOCK)) for first in count(0, _BLOCK))
        self._lines = (line for block in blocks for line in block)
        self._weights = np.zeros((0, FEATURES))
        self.setups_tried = 0

    def learn(self) -> None:
        """A third of the games start from any candidates. The rest start from those that then look roughly even."""
        broad = list(islice(self._any_candidates(), max(1, self._spec.games // 3)))
        scores = self._play(broad)
        self._fit(broad, scores)
        near = self.choose(self._spec.games - len(broad), _FIRST_TOLERANCE, "candidates")
        self._fit(broad + near, np.hstack([scores, self._play(near)]))

    def choose(self, wanted: int, tolerance: float, task: str) -> list[Candidate]:
        """From each set-up, the candidate that is most nearly even, if it is even enough."""
        chosen, misses, self.setups_tried = list[Candidate](), 0, 0
        with ProgressReporter(self._context.emit, task, "openings") as progress:
            while len(chosen) < wanted:
                best = min(next(self._lines), key=self._imbalance, default=None)
                self.setups_tried += 1
                if best and self._imbalance(best) <= tolerance and is_undecided(best.position):
                    chosen.append(best)
                    misses = 0
                elif (misses := misses + 1) == _MAX_MISSES:
                    remedy = f"raise {option('tolerance')}, or name players of more similar strength"
                    raise ArenaError(f"none of {_MAX_MISSES} set-ups in a row gave an even opening; {remedy}")
                progress.update(len(chosen), wanted)
        return chosen

    def _any_candidates(self) -> Iterator[Candidate]:
        return (line[place % len(line)] for place, line in enumerate(self._lines) if line)

    def _imbalance(self, candidate: Candidate) -> float:
        return float(np.abs(special.expit(self._weights @ candidate.features) - 0.5).max())

    def _play(self, candidates: list[Candidate]) -> Array:
        """Doctor's score in each player's one game from each candidate, as [players, candidates]."""
        positions: list[Position] = [candidate.position for candidate in candidates]
        labels = (by_entrant(self._context, name, positions, 1, self._spec.seed) for name in self._spec.players)
        return np.array([[label.win_rate for label in each] for each in labels])

    def _fit(self, candidates: list[Candidate], scores: Array) -> None:
        features = np.array([candidate.features for candidate in candidates])

        def loss(weights: Array, score: Array) -> float:
            """The negative log-likelihood, with a unit Gaussian prior that keeps the weights finite."""
            log_odds = features @ weights
            return float(np.logaddexp(0, log_odds).sum() - score @ log_odds + weights @ weights / 2)

        self._weights = np.array([optimize.minimize(loss, np.zeros(FEATURES), args=(score,)).x for score in scores])
