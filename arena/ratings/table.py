"""The Elo table: ratings against an anchor, with their intervals and their caveats."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from arena import defaults
from arena.ratings.fit import Array, Estimates, Fit, Games
from referee.errors import ArenaError

ZERO = "random"


@dataclass(frozen=True, slots=True)
class Rating:
    elo: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return max(self.high - self.elo, self.elo - self.low)

    @property
    def spread(self) -> str:
        """The interval in brief. After a sweep, only one of its ends comes from the games."""
        if math.isclose(self.high - self.elo, self.elo - self.low, abs_tol=1e-6):
            return f"±{self.margin:.0f}"
        return f"≥{round(self.low)}" if self.high - self.elo == self.margin else f"≤{round(self.high)}"


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    group: int
    """From 1. Ratings in different groups cannot be compared."""
    rating: Rating
    games: int
    score: float
    doctor_score: float | None
    plague_score: float | None
    better_than_next: float | None = None

    @property
    def sweep(self) -> str | None:
        """Its rating is then only a bound, and the prior decides how far off it lies."""
        return {1.0: "only wins", 0.0: "only losses"}.get(self.score)


class Table:
    """`rows` is by group, and in each from the strongest down."""

    def __init__(
        self, names: list[str], games: Games, prior: float = defaults.PRIOR, anchor: str | None = None
    ) -> None:
        if anchor is not None and anchor not in names:
            raise ArenaError(f"the anchor {anchor!r} has no rated games here")
        n = len(names)
        self.names, self.games, self.prior = names, games, prior
        self.anchor = anchor or (ZERO if ZERO in names else None)
        self.is_explicit = anchor is not None
        where = games.doctor * n + games.plague
        self.played: Array = np.bincount(where, minlength=n * n).reshape(n, n)
        """By Doctor and Plague, as is `doctor_points`."""
        self.doctor_points: Array = np.bincount(where, games.score, n * n).reshape(n, n)
        self.meetings: Array = self.played + self.played.T
        self.points: Array = self.doctor_points + (self.played - self.doctor_points).T
        self._groups = self._find_groups()
        self.fit = Fit(games, prior)
        self._zero, self._reference = self._references()
        self.contrasts: Array = np.pad(np.eye(n) - self._reference, ((0, 0), (0, 1)))
        """By player, the difference whose error its interval shows."""
        self.advantage, self.rows = self._rate()

    def difference(self, first: str, second: str) -> Estimates:
        unit = np.eye(len(self.names) + 1)
        return self.fit.estimate(unit[[self.names.index(first)]] - unit[[self.names.index(second)]])

    def side_ratings(self) -> dict[str, tuple[Rating | None, Rating | None]]:
        """Each entrant as Doctor among the Doctors, and as Plague among the Plagues."""
        games, n = self.games, len(self.names)
        fit = Fit(Games(2 * n, games.doctor, games.plague + n, games.score, games.setup), self.prior)
        sides = []
        for first, played in ((0, self.played.sum(1) > 0), (n, self.played.sum(0) > 0)):
            group = (self._groups[:, None] == self._groups) & played
            zero, reference = (
                _mean_over(np.where((w * played).any(1)[:, None], w * played, group) > 0)
                for w in (self._zero, self._reference)
            )
            estimates = fit.estimate(np.pad(np.eye(n) - reference, ((0, 0), (first, n - first + 1))))
            elo = (np.eye(n) - zero) @ fit.elo[first : first + n]
            sides.append([_rating(elo[i], *estimates.interval(i)) if played[i] else None for i in range(n)])
        return dict(zip(self.names, zip(sides[0], sides[1], strict=True), strict=True))

    @property
    def sides_are_linked(self) -> bool:
        """Whether the games tell an entrant's strength as Doctor from its opponents' as Plague."""
        links = sparse.block_array([[None, sparse.csr_array(self.played)], [sparse.csr_array(self.played.T), None]])
        unused = np.count_nonzero(self.played.sum(0) == 0) + np.count_nonzero(self.played.sum(1) == 0)
        return bool(connected_components(links)[0] - unused == self._groups.max())

    def _find_groups(self) -> Array:
        """Numbered from 1: the anchor's first, then by size."""
        count, labels = connected_components(sparse.csr_array(self.meetings))
        sizes = np.bincount(labels)
        if self.anchor:
            sizes[labels[self.names.index(self.anchor)]] = len(self.names) + 1
        numbers: Array = np.empty(count, int)
        numbers[np.argsort(-sizes, kind="stable")] = np.arange(1, count + 1)
        return numbers[labels]  # type: ignore[no-any-return]

    def _references(self) -> tuple[Array, Array]:
        """By player, the weights of what its rating is shown against, and of what its error is against."""
        same_group = self._groups[:, None] == self._groups
        is_anchor = np.array([name == self.anchor for name in self.names])
        has_anchor = (same_group & is_anchor).any(1)[:, None]
        zero = _mean_over(np.where(has_anchor, is_anchor, same_group))
        if self.is_explicit:
            return zero, zero
        # `random`, and anyone swept, is badly placed. In the mean, that error would widen every interval.
        scores = self.points.sum(1) / self.meetings.sum(1)
        field = np.where(has_anchor & ~is_anchor[:, None], is_anchor, same_group & ~(has_anchor & is_anchor))
        for candidates in (same_group & ~is_anchor, same_group & ~is_anchor & (scores > 0) & (scores < 1)):
            field = np.where(candidates.sum(1)[:, None] >= 2, candidates, field)
        return zero, _mean_over(field)

    def _rate(self) -> tuple[Rating, list[Row]]:
        n = len(self.names)
        elo = (np.eye(n) - self._zero) @ self.fit.elo[:n]
        # Rounding errors must not rank equals.
        order = np.lexsort((np.array(self.names), -elo.round(4), self._groups))
        unit = np.eye(n + 1)
        estimates = self.fit.estimate(np.vstack([self.contrasts, unit[n], unit[order[:-1]] - unit[order[1:]]]))
        chances = estimates.chance_positive[n + 1 :]
        rows = []
        for place, i in enumerate(order):
            as_doctor, as_plague = self.played[i].sum(), self.played[:, i].sum()
            has_next = place + 1 < n and self._groups[order[place + 1]] == self._groups[i]
            rows.append(
                Row(
                    name=self.names[i],
                    group=int(self._groups[i]),
                    rating=_rating(elo[i], *estimates.interval(i)),
                    games=int(as_doctor + as_plague),
                    score=float(self.points[i].sum() / (as_doctor + as_plague)),
                    doctor_score=float(self.doctor_points[i].sum() / as_doctor) if as_doctor else None,
                    plague_score=float(1 - self.doctor_points[:, i].sum() / as_plague) if as_plague else None,
                    better_than_next=float(chances[place]) if has_next else None,
                )
            )
        return _rating(self.fit.elo[n], *estimates.interval(n)), rows


def _mean_over(members: Array) -> Array:
    weights: Array = members / np.maximum(members.sum(1, keepdims=True), 1)
    return weights


def _rating(elo: float, below: float, above: float) -> Rating:
    return Rating(float(elo), float(elo - below), float(elo + above))
