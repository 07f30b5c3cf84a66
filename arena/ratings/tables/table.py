"""The Elo table: ratings against an anchor, with their intervals and what the games leave undecided."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from arena.base.errors import UsageError
from arena.ratings.fit.contrasts import Contrasts
from arena.ratings.fit.estimates import Estimates, Rating
from arena.ratings.fit.field_weights import field_weights
from arena.ratings.fit.joint import Fit
from arena.ratings.fit.model import ELO, Array, Games, components
from arena.ratings.tables.ranks import vague_ratings
from arena.ratings.tables.surprises import Surprise, surprises
from referee.support.errors import ArenaError
from referee.support.suggestions import option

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
    rank: int | None = None
    """Its place in its group, from 1. None if its rating is too vague to rank."""
    better_than_next: float | None = None
    """The chance that it is stronger than the next ranked row of its group."""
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
    """One subgroup won all of its `games` against another. Some members of each may have played none of them."""

    winners: tuple[str, ...]
    losers: tuple[str, ...]
    games: int


class RatingTable:
    """The ratings of named entrants, ranked and with their intervals.

    `prior` is as for `Fit`. With an `anchor`, ratings and intervals are of the difference from that entrant. Without
    one, ratings are from `random` or else the mean, and intervals are against the other well-known entrants.

    `pins` are anchors at a given Elo, and an `anchor` beside them is one more at 0. The differences between several
    are held fixed in the fit, which also joins groups that never met. `built_ins` have little say in the reference.

    `pool` names the entrants that can still be played. If it is given, the reference is drawn from them alone, so
    that further games can always narrow their intervals. An entrant outside the pool is measured against that
    reference or against the whole field's, whichever it is better known against.

    Attributes:
        prior: the sd that was used.
        pins: every anchor that was asked for, with its Elo. `anchor` is the first, or else `random` if it played.
        has_given_anchor: whether any anchor was asked for.
        advantages: what playing Doctor is worth, by each family of starting positions that has games.
        advantage: that of the family with most games.
        subgroups: the largest sets in which each entrant scored against each other, directly or through others.
        sweeps: each two subgroups that met. Both lists, and the names in them, are in the order of `rows`.
        weights: by entrant, its weight in what the intervals of its group are measured against.
        reference: the same by name, for the first group.
        field_over_anchor: how far the field is above `random`, where that is the anchor by default.
        groups: by entrant, the number of its group.
        contrasts: by entrant, the difference whose error its interval shows.
        estimates: those contrasts with their intervals.
    """

    def __init__(
        self,
        names: list[str],
        games: Games,
        prior: float | None = None,
        anchor: str | None = None,
        pins: Mapping[str, float] | None = None,
        built_ins: Set[str] = frozenset(),
        pool: Set[str] | None = None,
    ) -> None:
        self.pins = ({} if anchor is None else {anchor: 0.0}) | dict(pins or {})
        _check_pins(self.pins, names)
        n = len(names)
        self.names, self.games, self._given_prior = names, games, prior
        self.anchor = next(iter(self.pins), ZERO if ZERO in names else None)
        self.has_given_anchor = bool(self.pins)
        self._is_anchor = np.array([name == self.anchor or name in self.pins for name in names])
        self._built_ins = np.flatnonzero([name in built_ins for name in names])
        self._in_pool = np.array([pool is None or name in pool for name in names])
        self._pinned_elo = np.array([self.pins.get(name, 0.0) for name in names], float)
        self.fit = fit = Fit(games, prior, [self._held(np.ones(n, bool))])
        self.prior, model = fit.prior, fit.model
        self._games_as_doctor = np.bincount(model.doctor, model.played, n)
        self._games_as_plague = np.bincount(model.plague, model.played, n)
        self._points_as_doctor = np.bincount(model.doctor, model.scored, n)
        self._points_as_plague = np.bincount(model.plague, model.played - model.scored, n)
        self.groups = self._find_groups()
        self._elo, self.weights, self.contrasts = self._measure(fit, np.ones(n, bool))
        self.estimates = fit.estimate(self.contrasts)
        # Rounding errors must not rank equals.
        self._order = order = np.lexsort((np.array(names), -self._elo.round(4), self.groups))
        self.subgroups, self.sweeps = self._find_sweeps(order)
        by_family = np.bincount(model.family, model.played)
        worth = fit.estimate(Contrasts.from_zero(np.arange(n, model.parameters), model.parameters))
        self.advantages = {int(family): worth.rating(int(family)) for family in by_family.nonzero()[0]}
        self.advantage = self.advantages[int(by_family.argmax())]
        in_reference = order[(self.groups[order] == 1) & (self.weights[order] > 1e-12)]
        self.reference = {names[i]: float(self.weights[i]) for i in in_reference}
        self.field_over_anchor: Rating | None = None
        if self.anchor and not self.has_given_anchor:
            self.field_over_anchor = _negated(self.estimates.rating(names.index(self.anchor)))

    @cached_property
    def rows(self) -> list[Row]:
        """By group. In each, the ranked rows come from the strongest down, and then those too vague to rank."""
        group_sweeps, rows = self._group_sweeps(), []
        for i in self._order:
            as_doctor, as_plague = self._games_as_doctor[i], self._games_as_plague[i]
            rows.append(
                Row(
                    name=self.names[i],
                    group=int(self.groups[i]),
                    rating=self.estimates.rating(i, self._elo[i]),
                    games=int(as_doctor + as_plague),
                    score=float(self._scores[i]),
                    doctor_score=float(self._points_as_doctor[i] / as_doctor) if as_doctor else None,
                    plague_score=float(self._points_as_plague[i] / as_plague) if as_plague else None,
                    group_sweep=group_sweeps.get(self.names[i]),
                )
            )
        ordered: list[Row] = []
        for _, members in groupby(rows, lambda row: row.group):
            group = list(members)
            are_vague = vague_ratings([row.rating for row in group])
            # The anchor's interval is the error that the whole field shares, not a doubt about its own place.
            vague = {row.name for row, is_vague in zip(group, are_vague, strict=True) if is_vague} - {self.anchor}
            ordered += [replace(row, rank=1) for row in group if row.name not in vague]
            ordered += [row for row in group if row.name in vague]
        return self._ranked(ordered)

    @cached_property
    def surprises(self) -> list[Surprise]:
        return surprises(self.fit, self.names)

    @cached_property
    def played(self) -> Array:
        """[Doctor, Plague]: the games."""
        return self._by_seats(self.fit.model.played).astype(int)

    @cached_property
    def doctor_points(self) -> Array:
        """[Doctor, Plague]: Doctor's points."""
        return self._by_seats(self.fit.model.scored)

    @cached_property
    def meetings(self) -> Array:
        """[entrant, opponent]: the games on both sides."""
        meetings: Array = self.played + self.played.T
        return meetings

    @cached_property
    def points(self) -> Array:
        """[entrant, opponent]: the entrant's points on both sides."""
        points: Array = self.doctor_points + (self.played - self.doctor_points).T
        return points

    @property
    def measured_against_whole_field(self) -> list[str]:
        """The entrants outside the pool whose intervals are not relative to the pool's reference."""
        return [self.names[i] for i in self._order if self.contrasts.baseline[i] > self.groups.max()]

    @cached_property
    def design_effect(self) -> float:
        """The typical ratio of an interval's variance, clustered by set-up, to that of independent games."""
        independent = self.contrasts.variances(self.fit.covariance) * ELO**2
        is_ordinary = np.array([bound is None for bound in self.estimates.bound]) & (independent > 1e-9)
        clustered = (self.estimates.below / special.ndtri(0.975)) ** 2
        return float(np.median(clustered[is_ordinary] / independent[is_ordinary])) if is_ordinary.any() else 1.0

    def covariance(self, first: Sequence[str], second: Sequence[str]) -> Array:
        """Return the covariance of two lists of ratings of one group, each measured from the group's reference.

        Returns:
            Shape [len(first), len(second)], in Elo squared, and scaled by `design_effect`.
        """
        n, number = len(self.names), {name: i for i, name in enumerate(self.names)}
        rows, columns = [number[name] for name in first], [number[name] for name in second]
        reference = self.weights * (self.groups == self.groups[rows[0]])
        shared = self.fit.covariance[:n, :n] @ reference
        centred = self.fit.covariance[np.ix_(rows, columns)] - shared[rows, None] - shared[columns] + reference @ shared
        scaled: Array = centred * ELO**2 * self.design_effect
        return scaled

    def difference(self, first: str, second: str) -> Estimates:
        """How far `first` is above `second`, as the only entry of the result."""
        return self.differences([(first, second)])

    def differences(self, pairs: Sequence[tuple[str, str]]) -> Estimates:
        number = {name: i for i, name in enumerate(self.names)}
        first, second = np.array([[number[name] for name in pair] for pair in pairs]).T
        return self.fit.estimate(Contrasts.between(first, second, self.fit.model.parameters))

    def selection(self, names: Set[str]) -> list[Row]:
        """These entrants' rows, ranked among themselves and each compared with the next of them."""
        return self._ranked([replace(row, better_than_next=None) for row in self.rows if row.name in names])

    def side_ratings(self) -> dict[str, tuple[Rating | None, Rating | None]]:
        """Each entrant as Doctor among the Doctors, and as Plague among the Plagues. Pins hold on both sides."""
        games, n = self.games, len(self.names)
        roles = ((self._games_as_doctor > 0, 0), (self._games_as_plague > 0, n))
        held = [self._held(played, first) for played, first in roles]
        fit = Fit(replace(games, players=2 * n, plague=games.plague + n), self._given_prior, held)
        sides = []
        for played, first in roles:
            elo, _, contrasts = self._measure(fit, played, first)
            estimates = fit.estimate(contrasts)
            sides.append([estimates.rating(i, elo[i]) if played[i] else None for i in range(n)])
        return dict(zip(self.names, zip(sides[0], sides[1], strict=True), strict=True))

    @property
    def sides_are_linked(self) -> bool:
        """Whether the games tell an entrant's strength as Doctor from its opponents' as Plague."""
        n, model = len(self.names), self.fit.model
        unused = np.count_nonzero(self._games_as_doctor == 0) + np.count_nonzero(self._games_as_plague == 0)
        by_side, joint = components(2 * n, model.doctor, model.plague + n), components(n, model.doctor, model.plague)
        return bool(by_side.max() - unused == joint.max())

    @property
    def sides_were_swapped(self) -> bool:
        """Whether any two entrants have played each other on both sides."""
        n, model = len(self.names), self.fit.model
        return bool(np.isin(model.doctor * n + model.plague, model.plague * n + model.doctor).any())

    @cached_property
    def _scores(self) -> Array:
        """By entrant, its share of the points in its games."""
        games = self._games_as_doctor + self._games_as_plague
        scores: Array = (self._points_as_doctor + self._points_as_plague) / games
        return scores

    def _by_seats(self, by_pairing: Array) -> Array:
        n, model = len(self.names), self.fit.model
        return np.bincount(model.doctor * n + model.plague, by_pairing, n * n).reshape(n, n)

    def _ranked(self, rows: list[Row]) -> list[Row]:
        """Number the rows that have a rank from 1 in each group, and compare each with the next of them."""
        rows = [
            replace(row, rank=place if row.rank else None)
            for _, group in groupby(rows, lambda row: row.group)
            for place, row in enumerate(group, 1)
        ]
        places = [place for place, (row, below) in enumerate(pairwise(rows)) if row.group == below.group and below.rank]
        if places:
            leads = self.differences([(rows[place].name, rows[place + 1].name) for place in places])
            for k, place in enumerate(places):
                rows[place] = replace(rows[place], better_than_next=float(leads.chance_positive[k]))
        return rows

    def _find_groups(self) -> Array:
        """Each entrant's group, numbered from 1: the anchor's first, then by size."""
        model, anchors = self.fit.model, np.flatnonzero(self._is_anchor)
        labels = components(len(self.names), np.r_[model.doctor, anchors[:-1]], np.r_[model.plague, anchors[1:]])
        sizes = np.bincount(labels)
        sizes[labels[self._is_anchor]] = len(self.names) + 1
        numbers: Array = (np.argsort(np.argsort(-sizes, kind="stable")) + 1)[labels]
        return numbers

    def _held(self, present: Array, first: int = 0) -> dict[int, float]:
        """The anchors' Elo by the fit's player number. The arguments are as for `_measure`."""
        return {first + int(i): float(self._pinned_elo[i]) for i in np.flatnonzero(self._is_anchor & present)}

    def _measure(self, fit: Fit, present: Array, first: int = 0) -> tuple[Array, Array, Contrasts]:
        """By entrant: the rating to show, its weight in the reference, and the contrast whose error is its interval.

        Entrant i is the fit's player `first + i`, and only those `present` have games in that role.
        """
        n = len(self.names)
        strengths, elo = fit.elo[first : first + n], np.zeros(n)
        # Each group has a baseline, and after all those a second for its whole field, where that is not its pool.
        # Baseline 0 is for an anchor that is the whole reference of its group.
        groups = int(self.groups.max())
        baselines, baseline = np.zeros((2 * groups + 1, fit.model.parameters)), self.groups.copy()
        may_use_whole_field = np.zeros(n, bool)
        weights = baselines[:, first : first + n]
        for group in np.unique(self.groups[present]):
            members = present & (self.groups == group)
            anchors, others = members & self._is_anchor, members & ~self._is_anchor
            zero = _mean_over(anchors if anchors.any() else members)
            elo[members] = strengths[members] - zero @ strengths + zero @ self._pinned_elo
            elo[anchors] = self._pinned_elo[anchors]
            weights[group] = zero
            if (self.has_given_anchor and anchors.any()) or not others.any():
                continue
            # `random` is usually far below the field and so poorly placed. It is no part of the reference.
            if (field := self._reference_among(fit, others, first)) is None:
                if anchors.any():
                    weights[0], baseline[anchors] = _mean_over(others), 0
                continue
            weights[group] = field
            outside = others & ~self._in_pool
            if outside.any() and (pooled := self._reference_among(fit, others & self._in_pool, first)) is not None:
                weights[group], weights[groups + group] = pooled, field
                may_use_whole_field |= outside
        contrasts = Contrasts.from_others(first + np.arange(n), baseline, baselines)
        if may_use_whole_field.any():
            from_field = Contrasts.from_others(contrasts.parameter, baseline + groups * may_use_whole_field, baselines)
            is_narrower = from_field.variances(fit.covariance) < contrasts.variances(fit.covariance)
            contrasts = Contrasts.from_others(contrasts.parameter, baseline + groups * is_narrower, baselines)
        return elo, weights[1 : groups + 1].sum(0), contrasts

    def _reference_among(self, fit: Fit, candidates: Array, first: int) -> Array | None:
        """Return each entrant's weight in a reference drawn from a mask of candidates, or None if there is none."""
        weights = field_weights(fit, np.flatnonzero(candidates) + first, self._built_ins + first)
        return None if weights is None else weights[first : first + len(self.names)]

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
        lone = {(name,) for name, score in zip(self.names, self._scores, strict=True) if score in (0, 1)}
        met = [(sweep.winners, sweep.losers) for sweep in self.sweeps]
        won, lost = {winners for winners, _ in met}, {losers for _, losers in met}
        flagged = {subgroup for both in met if lone.isdisjoint(both) for subgroup in both}
        return {
            name: "lost" if subgroup not in won else "both" if subgroup in lost else "won"
            for subgroup in flagged
            for name in subgroup
        }


def _check_pins(pins: Mapping[str, float], names: list[str]) -> None:
    for name, elo in pins.items():
        if name not in names:
            raise ArenaError(f"the anchor {name!r} has no rated games here")
        if not abs(elo) <= MAX_PIN:
            raise UsageError(f"{option('anchor')} needs an Elo within ±{MAX_PIN:,} for {name!r}, not {elo:g}")


def _mean_over(members: Array) -> Array:
    weights: Array = members / members.sum()
    return weights


def _negated(rating: Rating) -> Rating:
    bound = "upper" if rating.bound == "lower" else "lower" if rating.bound == "upper" else rating.bound
    return Rating(-rating.elo, -rating.high, -rating.low, bound)
