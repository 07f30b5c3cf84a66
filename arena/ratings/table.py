"""The Elo table: ratings against an anchor, with their intervals and what the games leave undecided."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from arena.errors import UsageError
from arena.ratings.estimates import Estimates, Rating
from arena.ratings.field_weights import field_weights
from arena.ratings.fit import Fit
from arena.ratings.model import Array, Games
from referee.errors import ArenaError
from referee.runtime.wording import option

ZERO = "random"
"""The anchor where none is given, if it played."""
MAX_PIN = 100_000

GroupSweep: TypeAlias = Literal["won", "lost", "both"]


@dataclass(frozen=True, slots=True)
class Row:
    """One entrant's line of the table. Scores are shares of the points, and None for a side that it never played."""

    name: str
    group: int
    """From 1. Ratings in different groups cannot be compared."""
    rating: Rating
    games: int
    score: float
    doctor_score: float | None
    plague_score: float | None
    better_than_next: float | None = None
    """The difference from the next row of its group."""
    group_sweep: GroupSweep | None = None
    """Whether its subgroup won, or lost, every game against another, leaving aside what `sweep` already tells."""

    @property
    def sweep(self) -> str | None:
        """Whether it won, or lost, every game that it played."""
        return {1.0: "only wins", 0.0: "only losses"}.get(self.score)

    @property
    def flag(self) -> str | None:
        """Its own sweep or its subgroup's, in a few words."""
        words = {"won": "swept those below", "lost": "swept by those above", "both": "between sweeps", None: None}
        return self.sweep or words[self.group_sweep]


@dataclass(frozen=True, slots=True)
class Sweep:
    """One subgroup won all of its `games` against another. Not every winner need have met every loser."""

    winners: tuple[str, ...]
    losers: tuple[str, ...]
    games: int


class Table:
    """The ratings of named entrants, ranked and with their intervals.

    `prior` is as for `Fit`. With an `anchor`, ratings and intervals are of the difference from that entrant. Without
    one, ratings are from `random` or else the mean, and intervals are against the well-known entrants.

    `pins` are anchors at a given Elo, and an `anchor` beside them is one more at 0. The differences between several
    are held fixed in the fit, which also joins groups that never met.

    Attributes:
        rows: by group, and in each from the strongest down.
        prior: the sd that was used.
        pins: every anchor that was asked for, with its Elo. `anchor` is the first, or else `random` if it played.
        advantages: what playing Doctor is worth, by each family of starting positions that has games.
        advantage: that of the family with most games.
        subgroups: the largest sets in which each entrant scored against each other, directly or through others.
        sweeps: each two subgroups that met. Both lists, and the names in them, are in the order of `rows`.
        reference: the weight of each entrant in what the first group's intervals are measured against.
        field_over_anchor: how far the field is above `random`, where that is the anchor by default.
        played, doctor_points: [Doctor, Plague], the games and Doctor's points.
        meetings, points: [entrant, opponent], the games and the entrant's points on both sides.
        contrasts: [entrant, parameter], the difference whose error each entrant's interval shows.
    """

    def __init__(
        self,
        names: list[str],
        games: Games,
        prior: float | None = None,
        anchor: str | None = None,
        pins: Mapping[str, float] | None = None,
    ) -> None:
        self.pins = ({} if anchor is None else {anchor: 0.0}) | dict(pins or {})
        _check_pins(self.pins, names)
        n = len(names)
        self.names, self.games, self._given_prior = names, games, prior
        self.anchor = next(iter(self.pins), ZERO if ZERO in names else None)
        self.is_explicit = bool(self.pins)
        self._is_anchor = np.array([name == self.anchor or name in self.pins for name in names])
        self._pinned_elo = np.array([self.pins.get(name, 0.0) for name in names], float)
        where = games.doctor * n + games.plague
        self.played: Array = np.bincount(where, minlength=n * n).reshape(n, n)
        self.doctor_points: Array = np.bincount(where, games.score, n * n).reshape(n, n)
        self.meetings: Array = self.played + self.played.T
        self.points: Array = self.doctor_points + (self.played - self.doctor_points).T
        self._groups = self._find_groups()
        self.fit = Fit(games, prior, [self._held(np.ones(n, bool))])
        self.prior = self.fit.prior
        elo, self.contrasts = self._measure(self.fit, np.ones(n, bool))
        # Rounding errors must not rank equals.
        order = np.lexsort((np.array(names), -elo.round(4), self._groups))
        self.subgroups, self.sweeps = self._find_sweeps(order)
        unit = np.eye(self.fit.model.parameters)
        estimates = self.fit.estimate(np.vstack([self.contrasts, unit[order[:-1]] - unit[order[1:]], unit[n:]]))
        self.rows = self._rows(elo, order, estimates)
        by_family = np.bincount(self.fit.model.family, self.fit.model.played)
        self.advantages = {int(family): estimates.rating(2 * n - 1 + int(family)) for family in by_family.nonzero()[0]}
        self.advantage = self.advantages[int(by_family.argmax())]
        member = next(i for i in order if not self._is_anchor[i] or self.is_explicit)
        weights = (unit[member] - self.contrasts[member])[:n]
        self.reference = {names[i]: float(weights[i]) for i in order if weights[i] > 1e-12}
        self.field_over_anchor: Rating | None = None
        if self.anchor and not self.is_explicit:
            self.field_over_anchor = _negated(estimates.rating(names.index(self.anchor)))

    def difference(self, first: str, second: str) -> Estimates:
        """How far `first` is above `second`, as the only entry of the result."""
        return self.differences([(first, second)])

    def differences(self, pairs: Sequence[tuple[str, str]]) -> Estimates:
        unit = np.eye(self.fit.model.parameters)
        first, second = ([self.names.index(name) for name in names] for names in zip(*pairs, strict=True))
        return self.fit.estimate(unit[first] - unit[second])

    def selection(self, names: Set[str]) -> list[Row]:
        """These entrants' rows, each compared with the next of them."""
        rows = [replace(row, better_than_next=None) for row in self.rows if row.name in names]
        places = [place for place, (row, below) in enumerate(pairwise(rows)) if row.group == below.group]
        if places:
            leads = self.differences([(rows[place].name, rows[place + 1].name) for place in places])
            for k, place in enumerate(places):
                rows[place] = replace(rows[place], better_than_next=float(leads.chance_positive[k]))
        return rows

    def side_ratings(self) -> dict[str, tuple[Rating | None, Rating | None]]:
        """Each entrant as Doctor among the Doctors, and as Plague among the Plagues. Pins hold on both sides."""
        games, n = self.games, len(self.names)
        roles = ((self.played.sum(1) > 0, 0), (self.played.sum(0) > 0, n))
        held = [self._held(played, first) for played, first in roles]
        fit = Fit(replace(games, players=2 * n, plague=games.plague + n), self._given_prior, held)
        sides = []
        for played, first in roles:
            elo, contrasts = self._measure(fit, played, first)
            estimates = fit.estimate(contrasts)
            sides.append([estimates.rating(i, elo[i]) if played[i] else None for i in range(n)])
        return dict(zip(self.names, zip(sides[0], sides[1], strict=True), strict=True))

    @property
    def sides_are_linked(self) -> bool:
        """Whether the games tell an entrant's strength as Doctor from its opponents' as Plague."""
        n = len(self.names)
        doctor_to_plague = np.pad(self.played > 0, ((0, n), (n, 0)))
        unused = np.count_nonzero(self.played.sum(0) == 0) + np.count_nonzero(self.played.sum(1) == 0)
        return bool(_components(doctor_to_plague).max() - unused == _components(self.meetings).max())

    def _find_groups(self) -> Array:
        """Each entrant's group, numbered from 1: the anchor's first, then by size."""
        labels = _components((self.meetings > 0) | np.outer(self._is_anchor, self._is_anchor))
        sizes = np.bincount(labels)
        sizes[labels[self._is_anchor]] = len(self.names) + 1
        numbers: Array = (np.argsort(np.argsort(-sizes, kind="stable")) + 1)[labels]
        return numbers

    def _held(self, present: Array, first: int = 0) -> dict[int, float]:
        """The anchors' Elo by the fit's player number. The arguments are as for `_measure`."""
        return {first + int(i): float(self._pinned_elo[i]) for i in np.flatnonzero(self._is_anchor & present)}

    def _measure(self, fit: Fit, present: Array, first: int = 0) -> tuple[Array, Array]:
        """By entrant, the rating to show and the contrast whose error is its interval.

        Entrant i is the fit's player `first + i`, and only those `present` have games in that role.
        """
        n = len(self.names)
        strengths = fit.elo[first : first + n]
        elo, weights = np.zeros(n), np.zeros((n, n))
        for group in np.unique(self._groups[present]):
            members = present & (self._groups == group)
            anchors, others = members & self._is_anchor, members & ~self._is_anchor
            zero = _mean_over(anchors if anchors.any() else members)
            elo[members] = strengths[members] - zero @ strengths + zero @ self._pinned_elo
            elo[anchors] = self._pinned_elo[anchors]
            weights[members] = zero
            if (self.is_explicit and anchors.any()) or not others.any():
                continue
            # `random` is usually far below the field and so poorly placed. It is no part of the reference.
            field = field_weights(fit, np.flatnonzero(others) + first)
            if field is None:
                weights[anchors] = _mean_over(others)
            else:
                weights[members] = field[first : first + n]
        contrasts = (np.eye(n) - weights) * present[:, None]
        return elo, np.pad(contrasts, ((0, 0), (first, fit.model.parameters - first - n)))

    def _find_sweeps(self, order: Array) -> tuple[list[tuple[str, ...]], list[Sweep]]:
        members: dict[int, tuple[str, ...]] = {}
        for i in order:
            label = int(self.fit.model.subgroup[i])
            members[label] = (*members.get(label, ()), self.names[i])
        place = {label: number for number, label in enumerate(members)}
        sweeps = sorted(self.fit.bounds.sweeps(), key=lambda sweep: (place[sweep[0]], place[sweep[1]]))
        return list(members.values()), [Sweep(members[won], members[lost], games) for won, lost, games in sweeps]

    def _group_sweeps(self) -> dict[str, GroupSweep]:
        """The flags of rows. A field is not flagged for beating an entrant that lost every game, nor the reverse."""
        scores = self.points.sum(1) / self.meetings.sum(1)
        lone = {(name,) for name, score in zip(self.names, scores, strict=True) if score in (0, 1)}
        met = [(sweep.winners, sweep.losers) for sweep in self.sweeps]
        won, lost = {winners for winners, _ in met}, {losers for _, losers in met}
        flagged = {subgroup for both in met if lone.isdisjoint(both) for subgroup in both}
        return {
            name: "lost" if subgroup not in won else "both" if subgroup in lost else "won"
            for subgroup in flagged
            for name in subgroup
        }

    def _rows(self, elo: Array, order: Array, estimates: Estimates) -> list[Row]:
        """`estimates` has each entrant's contrast, and then the difference of each row from the next."""
        n, rows, group_sweeps = len(self.names), [], self._group_sweeps()
        for place, i in enumerate(order):
            as_doctor, as_plague = self.played[i].sum(), self.played[:, i].sum()
            has_next = place + 1 < n and self._groups[order[place + 1]] == self._groups[i]
            rows.append(
                Row(
                    name=self.names[i],
                    group=int(self._groups[i]),
                    rating=estimates.rating(i, elo[i]),
                    games=int(as_doctor + as_plague),
                    score=float(self.points[i].sum() / (as_doctor + as_plague)),
                    doctor_score=float(self.doctor_points[i].sum() / as_doctor) if as_doctor else None,
                    plague_score=float(1 - self.doctor_points[:, i].sum() / as_plague) if as_plague else None,
                    better_than_next=float(estimates.chance_positive[n + place]) if has_next else None,
                    group_sweep=group_sweeps.get(self.names[i]),
                )
            )
        return rows


def _check_pins(pins: Mapping[str, float], names: list[str]) -> None:
    for name, elo in pins.items():
        if name not in names:
            raise ArenaError(f"the anchor {name!r} has no rated games here")
        if not abs(elo) <= MAX_PIN:
            raise UsageError(f"{option('anchor')} needs an Elo within ±{MAX_PIN:,} for {name!r}, not {elo:g}")


def _components(links: Array) -> Array:
    """Each node's connected component, numbered from 0."""
    labels: Array = connected_components(sparse.csr_array(links), directed=False)[1]
    return labels


def _mean_over(members: Array) -> Array:
    weights: Array = members / members.sum()
    return weights


def _negated(rating: Rating) -> Rating:
    bound = "upper" if rating.bound == "lower" else "lower" if rating.bound == "upper" else rating.bound
    return Rating(-rating.elo, -rating.high, -rating.low, bound)
