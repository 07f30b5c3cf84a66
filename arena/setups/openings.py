"""Making a book of openings that are balanced for given entrants, using logistic regression.

Measuring every candidate opening by playing it would take days. Instead, each entrant plays one game against itself
from each of a sample of candidates. A logistic regression for each entrant then learns

    P(Doctor wins) = sigmoid(weights · features)

where the features include alpha-beta's and `starter`'s evaluations of the position. The book holds the candidates whose
predicted probability is close to ½ for every entrant. See "The book of openings" in docs/ratings.md.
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
    """The result of `Arena.setups.openings`.

    Attributes:
        openings: The number of openings in the book.
        setups_tried: The number of set-ups that were examined to find them, not counting those used for training.
        players: The entrants that the openings are balanced for.
        seed: The seed of the set-ups and the games.
        out: The path of the book's SGF file.
    """

    openings: int
    setups_tried: int
    players: list[str]
    seed: int
    out: str


@dataclass(frozen=True, slots=True)
class BookSpec:
    """The settings for making an opening book.

    Attributes:
        players: The entrants that the openings must be balanced for.
        count: The number of openings to find.
        seed: The seed of the set-ups and the games.
        games: The number of self-play games that each player plays to train the regression.
        tolerance: The largest allowed distance of Doctor's predicted win probability from ½, for every player.
        handicap: How the candidate openings are generated.
    """

    players: Sequence[str]
    count: int
    seed: int
    games: int
    tolerance: float
    handicap: Handicap = field(default_factory=Handicap)


def make_book(context: Context, spec: BookSpec, out: Path) -> OpeningBook:
    """Make a book of balanced openings, and write it to `out` as one SGF file.

    Raises:
        ArenaError: If `_MAX_MISSES` set-ups in a row give no balanced opening.
    """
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
    """A regression of each player's self-play results on candidate openings, used to pick the balanced candidates.

    Each set-up is used only once, so no two openings share a set-up, and no opening comes from the training data.
    """

    def __init__(self, context: Context, spec: BookSpec) -> None:
        self._context, self._spec = context, spec
        maker = CandidateMaker(spec.seed, spec.handicap, context.cores)
        blocks = (maker.of_setups(range(first, first + _BLOCK)) for first in count(0, _BLOCK))
        self._lines = (line for block in blocks for line in block)
        self._weights = np.zeros((0, FEATURES))
        self.setups_tried = 0

    def learn(self) -> None:
        """Play the training games and fit the regression, in two stages.

        A third of the games start from arbitrary candidates. The rest start from candidates that the first fit predicts
        to be roughly balanced.
        """
        broad = list(islice(self._any_candidates(), max(1, self._spec.games // 3)))
        scores = self._play(broad)
        self._fit(broad, scores)
        near = self.choose(self._spec.games - len(broad), _FIRST_TOLERANCE, "candidates")
        self._fit(broad + near, np.hstack([scores, self._play(near)]))

    def choose(self, wanted: int, tolerance: float, task: str) -> list[Candidate]:
        """Return `wanted` openings on which Doctor and Plague are predicted to have about equal chances.

        Each unused set-up (random starting position) offers several candidate openings: the set-up itself, and the
        position after each of its first few turns. The regression predicts Doctor's win probability from a candidate
        once for each player, and the candidate's imbalance is the largest distance of those predictions from ½. The
        candidate with the least imbalance is kept if it is within `tolerance`, and otherwise the set-up is skipped.
        Afterwards, `setups_tried` holds the number of set-ups that this call examined.

        Args:
            wanted: The number of candidates to return.
            tolerance: The largest allowed distance of any player's predicted win probability from ½. A candidate is
                also rejected if the solver finds a forced win.
            task: The task's name in the progress events.

        Raises:
            ArenaError: If `_MAX_MISSES` set-ups in a row are skipped.
        """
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
                    raise ArenaError(f"{_MAX_MISSES} set-ups in a row gave no balanced opening; {remedy}")
                progress.update(len(chosen), wanted)
        return chosen

    def _any_candidates(self) -> Iterator[Candidate]:
        """Return an iterator over one candidate opening per set-up, chosen without regard to its balance.

        The number of turns played in the opening cycles from one set-up to the next, so that all lengths are sampled.
        """
        return (line[index % len(line)] for index, line in enumerate(self._lines) if line)

    def _imbalance(self, candidate: Candidate) -> float:
        """Return the largest distance from ½ of Doctor's predicted win probability, over all the players."""
        return float(np.abs(special.expit(self._weights @ candidate.features) - 0.5).max())

    def _play(self, candidates: list[Candidate]) -> Array:
        """Have each player play itself once from each candidate, and return Doctor's scores.

        Returns:
            Shape [players, candidates]. 1 for a Doctor win, ½ for a draw and 0 for a loss.
        """
        positions: list[Position] = [candidate.position for candidate in candidates]
        labels = (by_entrant(self._context, name, positions, 1, self._spec.seed) for name in self._spec.players)
        return np.array([[label.win_rate for label in each] for each in labels])

    def _fit(self, candidates: list[Candidate], scores: Array) -> None:
        """Fit one logistic regression per player to Doctor's `scores`, of shape [players, candidates]."""
        features = np.array([candidate.features for candidate in candidates])

        def loss(weights: Array, score: Array) -> float:
            """Return the negative log-likelihood, plus a unit Gaussian prior that keeps the weights finite.

            `weights` has shape [FEATURES], and `score` has shape [candidates].
            """
            log_odds = features @ weights
            return float(np.logaddexp(0, log_odds).sum() - score @ log_odds + weights @ weights / 2)

        self._weights = np.array([optimize.minimize(loss, np.zeros(FEATURES), args=(score,)).x for score in scores])
