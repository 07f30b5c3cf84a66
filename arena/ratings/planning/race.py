"""Best-arm identification: which contender is strongest, and which games would settle that soonest.

A *race* is one such search by `arena best`, and its *contenders* are the entrants that it chooses among. The *pick* is
the contender with the highest posterior mean. Its *expected loss* is the posterior mean of the strongest contender's
lead over it, which is also known as the Bayesian simple regret. Games are shared out by a batched form of top-two
Thompson sampling, in which a challenger is weighted by its share of that loss. See docs/best.md.
"""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from arena.ratings.fit.model import Array, Games, components
from arena.ratings.planning.field_posterior import sample_strengths
from arena.ratings.planning.field_prior import FieldPrior
from arena.ratings.planning.goal import Pairing
from arena.ratings.tables.game_log import GameLog
from arena.ratings.tables.standings import first_occurrences

_DRAWS = 2000
_PAIRING_NOISE = 100.0
"""The standard deviation, in Elo, of the noise that is added to entrants' strengths before neighbours are paired.

Without the noise, each entrant would keep meeting the same opponents.
"""


@dataclass(frozen=True)
class RaceState:
    """The posterior over the n contenders that remain in a race, which is a search for the strongest entrant.

    Attributes:
        names: The contenders.
        samples: Shape [draws, n]. Posterior samples of their strengths, in Elo about the mean of all contenders.
        games: Shape [n], int. Each one's number of rated games.
        groups: Shape [n], int. Each one's connected component in the graph of games.
    """

    names: list[str]
    samples: Array
    games: Array
    groups: Array

    @cached_property
    def means(self) -> Array:
        """Shape [n], in Elo. The posterior means, which are shrunk towards what the rest of the field predicts."""
        means: Array = self.samples.mean(0)
        return means

    @property
    def pick(self) -> int:
        """The index of the contender with the highest posterior mean, among those with games if there are any."""
        return int(np.where((self.games > 0) | ~self.games.any(), self.means, -np.inf).argmax())

    @property
    def is_connected(self) -> bool:
        """Whether games connect all the contenders, directly or through others."""
        return len(set(self.groups.tolist())) == 1

    @cached_property
    def chances(self) -> Array:
        """Shape [n]. Each contender's probability of being the strongest."""
        return np.bincount(self.samples.argmax(1), minlength=len(self.names)) / len(self.samples)

    @cached_property
    def threats(self) -> Array:
        """Each contender's contribution to `expected_loss`, in Elo, with shape [n].

        For example, a contender that is strongest in 10% of the posterior samples, and leads the current favourite by
        30 Elo on average in those samples, contributes 3 Elo.
        """
        leads = self.samples.max(1) - self.samples[:, self.pick]
        return np.bincount(self.samples.argmax(1), leads, len(self.names)) / len(self.samples)

    @property
    def expected_loss(self) -> float:
        """The expected Elo by which the truly strongest contender leads the current pick (the simple regret)."""
        return float(self.threats.sum())


def assess_race(prior: FieldPrior, log: GameLog, out: Set[str] = frozenset()) -> RaceState:
    """Compute the posterior over which contender is strongest. The same games always give the same state.

    Args:
        prior: The prior on the contenders.
        log: The games that count, including those against other entrants.
        out: Contenders that have left the race. Their games still count. At least one contender must remain.
    """
    games, n = _games_of(log, prior.names), len(prior.names)
    samples = sample_strengths(prior, games, _DRAWS, np.random.default_rng(0))
    played, groups = np.zeros(n, int), np.arange(n)
    if games:
        played = np.bincount(np.r_[games.doctor, games.plague], minlength=n)
        groups = components(games.players, games.doctor, games.plague)
    kept = [index for index, name in enumerate(prior.names) if name not in out]
    return RaceState([prior.names[index] for index in kept], samples[:, kept], played[kept], groups[kept])


def _games_of(log: GameLog, contenders: Sequence[str]) -> Games | None:
    """Return the log's distinct games with the contenders as the first players, or None if there are no games."""
    if not len(log.scores):
        return None
    scores, first = log.scores.compress(first_occurrences(log.scores)), [log.ids[name] for name in contenders]
    ids = np.r_[first, np.setdiff1d(np.r_[scores["doctor"], scores["plague"]], first)]
    number = np.zeros(ids.max() + 1, int)
    number[ids] = np.arange(len(ids))
    setup, family = (np.unique(scores[key], return_inverse=True)[1] for key in ("setup", "family"))
    return Games(len(ids), number[scores["doctor"]], number[scores["plague"]], scores["points"] / 2, setup, family)


def linking_pairs(state: RaceState, pending: Mapping[Pairing, int], random: np.random.Generator) -> dict[Pairing, int]:
    """Return one pair of games for each of the fewest pairings that would connect all contenders.

    Pairings that are already being played count as connections.
    """
    group_of = dict(zip(state.names, state.groups.tolist(), strict=True))
    ends = np.array([[group_of[name] for name in each] for each in pending if group_of.keys() >= {*each}], int)
    joined = components(int(state.groups.max()) + 1, *ends.reshape(-1, 2).T)[state.groups]
    seen, pairs = set[int](), {}
    for earlier, later in pairwise(_in_mixed_order(state, np.arange(len(state.names)), random)):
        seen.add(joined[earlier])
        if joined[later] not in seen:
            pairs[state.names[earlier], state.names[later]] = 1
    return pairs


def racing_pairs(state: RaceState, pairs: int, random: np.random.Generator) -> dict[Pairing, int]:
    """Allocate the next pairs of games in the search for the strongest entrant.

    The games go to the current favourite (`state.pick`) and to the contenders that may be stronger than it. These
    entrants play each other, so that each game gives information on two of them. `state.expected_loss`, the expected
    Elo by which the favourite trails the truly strongest contender, must be above zero.

    Args:
        state: The state of the race.
        pairs: The number of pairs to share out.
        random: The source of randomness.

    Returns:
        The number of pairs of each pairing. Pairings that share a contender are listed close together.
    """
    weights = state.threats.copy()
    # At the optimal allocation, the leader's squared share is the sum of the others' (Glynn and Juneja, 2004).
    weights[state.pick] = np.linalg.norm(weights)
    points = (np.arange(2 * pairs) + random.random()) / (2 * pairs) * weights.sum()
    seats = _in_mixed_order(state, np.searchsorted(np.cumsum(weights)[:-1], points), random)
    chosen, waiting = Counter[tuple[int, int]](), list[int]()
    for seat in seats:
        if waiting and waiting[-1] != seat:
            other = waiting.pop()
            chosen[min(seat, other), max(seat, other)] += 1
        else:
            waiting.append(seat)
    if not chosen:
        rival = int(state.threats.argmax())
        chosen[min(state.pick, rival), max(state.pick, rival)] = pairs
    return {(state.names[first], state.names[second]): chosen[first, second] for first, second in sorted(chosen)}


def _in_mixed_order(state: RaceState, seats: Array, random: np.random.Generator) -> list[int]:
    """Sort entrants by their estimated strength plus random noise. `seats` holds their indices, which may repeat."""
    keys = state.means[seats] + random.normal(0, _PAIRING_NOISE, len(seats))
    return [int(seat) for seat in seats[np.argsort(keys)]]


def games_to_finish(state: RaceState, tolerance: float) -> int:
    """Forecast roughly how many more games it takes to identify the strongest entrant to within `tolerance` Elo.

    The forecast extrapolates from the games and the expected loss so far. It is capped at the length of a typical
    simulated search among this many entrants, and is at least the part of that length that has not been played.
    """
    if (loss := state.expected_loss) <= tolerance:
        return 0
    typical, played = 60 * len(state.names) ** 0.9 * (15 / tolerance) ** 1.5, int(state.games.sum()) / 2
    extrapolated: float = played * ((loss / tolerance) ** 1.5 - 1)
    return int(max(typical - played, min(extrapolated, typical)))
