"""The Elo table: the joint Bradley-Terry fit with names, anchors, ranks and confidence intervals.

docs/ratings.md describes the method. It uses these terms:

    anchor     an entrant whose Elo is fixed, which sets the zero of the scale; a *pin* is one that the user chose
    baseline   the weighted mean of entrants that a confidence interval is measured against
    pool       the entrants that can still be scheduled for games
    group      a set of entrants that games connect, directly or through others
    subgroup   a largest set of entrants that have all scored against each other, directly or through others
    sweep      the games between two subgroups, all of which one subgroup won
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from arena.base.errors import UsageError
from arena.ratings.fit.baseline import baseline_weights
from arena.ratings.fit.contrasts import Contrasts
from arena.ratings.fit.estimates import Estimates, Rating
from arena.ratings.fit.joint import Fit
from arena.ratings.fit.model import ELO, Array, Games, components
from arena.ratings.tables.ranks import vague_ratings
from arena.ratings.tables.surprises import Surprise, surprises
from referee.support.errors import ArenaError
from referee.support.suggestions import option

ZERO = "random"
"""The default anchor at 0 Elo, which is used if it has games and the user gives no other."""
MAX_PIN = 100_000

GroupSweep: TypeAlias = Literal["won", "lost", "both"]
MAX_GAUSSIAN_SD = 80.0
"""The largest standard error, in Elo, at which a rating's error is taken to be Gaussian."""


@dataclass(frozen=True, slots=True)
class Row:
    """One entrant's row of a `RatingTable`.

    Attributes:
        name: The entrant's name.
        group: The entrant's connected component in the graph of games, from 1. Ratings in different groups cannot be
            compared.
        rating: The Elo with its 95% interval.
        games: The number of rated games.
        score: The mean score, from 0 to 1.
        doctor_score: The mean score as Doctor, or None if the entrant never played Doctor.
        plague_score: The mean score as Plague, or None if the entrant never played Plague.
        rank: The rank within the group, from 1. None if the rating is too uncertain to rank.
        better_than_next: The confidence that the entrant is stronger than the next ranked row of its group.
        group_sweep: Whether its subgroup won every game against another subgroup, lost every game, or did both. A
            subgroup is not flagged if it holds most of its group, or merely for meeting one entrant that won or lost
            all its games, which `sweep` shows.
    """

    name: str
    group: int
    rating: Rating
    games: int
    score: float
    doctor_score: float | None
    plague_score: float | None
    rank: int | None = None
    better_than_next: float | None = None
    group_sweep: GroupSweep | None = None

    @property
    def sweep(self) -> str | None:
        """The label "only wins" or "only losses" if the entrant won or lost every game, and otherwise None."""
        return {1.0: "only wins", 0.0: "only losses"}.get(self.score)

    @property
    def flag(self) -> str | None:
        """A short label if the entrant, alone or with others, won or lost every game against the rest, or else None."""
        words = {"won": "swept those below", "lost": "swept by those above", "both": "between sweeps", None: None}
        return self.sweep or words[self.group_sweep]


@dataclass(frozen=True, slots=True)
class Sweep:
    """The games between two subgroups of entrants, all of which `winners` won.

    Some members of either subgroup may have played none of these games.
    """

    winners: tuple[str, ...]
    losers: tuple[str, ...]
    games: int


class RatingTable:
    """The ratings of named entrants, with their ranks and 95% confidence intervals.

    With a given anchor, both ratings and intervals are relative to that entrant. Without one, ratings are relative to
    `random`, or to the mean if `random` has no games. Each interval is then relative to the baseline, a weighted mean
    of the other precisely rated entrants.

    Args:
        names: The name of each of the n players in `games`, by index.
        games: The results.
        prior: The prior's standard deviation in Elo. None adapts it to the games, and 0 means no prior.
        anchor: An entrant to fix at 0 Elo, in addition to any `pins`.
        pins: Entrants to fix at the given Elo. The fit holds the differences between anchors fixed, which also joins
            groups that never met.
        built_ins: The names of the built-in players, which have little influence on the choice of the baseline.
        pool: The entrants that can still be scheduled. If given, the baseline is drawn from them alone, so that more
            games can always narrow their intervals. An entrant outside the pool is measured against that baseline or
            against one drawn from all entrants, whichever gives the smaller variance.

    Attributes:
        fit: The joint fit.
        prior: The standard deviation that was used, in Elo.
        pins: Every anchor that the caller gave, with its Elo.
        anchor: The first of `pins`, or else `random` if it has games, or else None.
        has_given_anchor: Whether the caller gave any anchor.
        advantages: Doctor's side advantage, keyed by the index of each family of starting positions that has games.
        advantage: Doctor's side advantage in the family with most games.
        subgroups: The largest sets of entrants that have all scored against each other, directly or through others. The
            sets, and the names in each, are ordered by group and then by falling Elo.
        sweeps: The result between every two subgroups that met, in the same order.
        weights: Shape [n]. Each entrant's weight in its group's baseline.
        baseline: The non-zero weights of the first group's baseline, keyed by name.
        field_over_anchor: The other entrants' lead over `random` if that is the default anchor, and otherwise None.
        groups: Shape [n], int. Each entrant's group, from 1.
        contrasts: For each entrant, the difference from its baseline, whose error its interval shows.
        estimates: The values and intervals of those contrasts.

    Raises:
        ArenaError: If an anchor is not in `names`.
        UsageError: If an anchor's Elo is beyond ± `MAX_PIN`.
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
        # Round the Elo, so that equal entrants are ordered by name and not by floating-point noise.
        self._order = order = np.lexsort((np.array(names), -self._elo.round(4), self.groups))
        self.subgroups, self.sweeps = self._find_sweeps(order)
        by_family = np.bincount(model.family, model.played)
        worth = fit.estimate(Contrasts.from_zero(np.arange(n, model.parameters), model.parameters))
        self.advantages = {int(family): worth.rating(int(family)) for family in by_family.nonzero()[0]}
        self.advantage = self.advantages[int(by_family.argmax())]
        in_baseline = order[(self.groups[order] == 1) & (self.weights[order] > 1e-12)]
        self.baseline = {names[i]: float(self.weights[i]) for i in in_baseline}
        self.field_over_anchor: Rating | None = None
        if self.anchor and not self.has_given_anchor:
            self.field_over_anchor = _negated(self.estimates.rating(names.index(self.anchor)))

    @cached_property
    def rows(self) -> list[Row]:
        """All rows, ordered by group (a set of entrants that games connect).

        Each group lists its ranked rows from strongest to weakest, then the unranked.
        """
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
            # The anchor always keeps its rank: its interval shows the error that all the other ratings share.
            vague = {row.name for row, is_vague in zip(group, are_vague, strict=True) if is_vague} - {self.anchor}
            ordered += [replace(row, rank=1) for row in group if row.name not in vague]
            # An unranked row is listed last, so a flag about "those below" or "those above" would mislead.
            ordered += [replace(row, group_sweep=None) for row in group if row.name in vague]
        return self._ranked(ordered)

    @cached_property
    def surprises(self) -> list[Surprise]:
        return surprises(self.fit, self.names)

    @cached_property
    def played(self) -> Array:
        """Shape [n, n], int. Entry [i, j] is the number of games with entrant i as Doctor and entrant j as Plague."""
        return self._by_seats(self.fit.model.played).astype(int)

    @cached_property
    def doctor_points(self) -> Array:
        """Shape [n, n]. Entry [i, j] is the points that entrant i scored as Doctor against entrant j as Plague."""
        return self._by_seats(self.fit.model.scored)

    @cached_property
    def meetings(self) -> Array:
        """Shape [n, n], int. Entry [i, j] is the number of games between entrants i and j, on either side."""
        meetings: Array = self.played + self.played.T
        return meetings

    @cached_property
    def points(self) -> Array:
        """Shape [n, n]. Entry [i, j] is the points that entrant i scored against entrant j, on either side."""
        points: Array = self.doctor_points + (self.played - self.doctor_points).T
        return points

    @property
    def measured_against_whole_field(self) -> list[str]:
        """The entrants whose confidence intervals are relative to the mean of all connected entrants.

        Intervals are usually relative to the mean of only the entrants that can still be scheduled for games. An
        entrant that cannot be scheduled, such as a retired one, uses whichever of the two means gives the smaller
        variance.
        """
        return [self.names[i] for i in self._order if self.contrasts.baseline[i] > self.groups.max()]

    @cached_property
    def design_effect(self) -> float:
        """The design effect: the median ratio of the variance clustered by set-up to that of independent games.

        It is taken to be 1 if the ratings' median standard error, assuming independent games, is above
        `MAX_GAUSSIAN_SD` Elo. The entrants then have very few games, and their intervals are widened by other things
        than clustering, such as having few degrees of freedom.
        """
        independent = self.contrasts.variances(self.fit.covariance) * ELO**2
        is_ordinary = np.array([bound is None for bound in self.estimates.bound]) & (independent > 1e-9)
        if not is_ordinary.any() or np.median(independent[is_ordinary]) > MAX_GAUSSIAN_SD**2:
            return 1.0
        clustered = (self.estimates.below / special.ndtri(0.975)) ** 2
        return float(np.median(clustered[is_ordinary] / independent[is_ordinary]))

    def covariance(self, first: Sequence[str], second: Sequence[str]) -> Array:
        """Compute the covariance between two lists of ratings.

        Each rating is taken relative to its baseline, the weighted mean that its interval is measured against.

        Args:
            first: The names of the entrants for the rows.
            second: The names of the entrants for the columns. All entrants of both lists must be in one group.

        Returns:
            Shape [len(first), len(second)], in Elo squared, and scaled by `design_effect`.
        """
        n, number = len(self.names), {name: i for i, name in enumerate(self.names)}
        rows, columns = [number[name] for name in first], [number[name] for name in second]
        baseline = self.weights * (self.groups == self.groups[rows[0]])
        shared = self.fit.covariance[:n, :n] @ baseline
        centred = self.fit.covariance[np.ix_(rows, columns)] - shared[rows, None] - shared[columns] + baseline @ shared
        scaled: Array = centred * ELO**2 * self.design_effect
        return scaled

    def difference(self, first: str, second: str) -> Estimates:
        """Estimate the Elo of `first` minus the Elo of `second`. The result has a single entry."""
        return self.differences([(first, second)])

    def differences(self, pairs: Sequence[tuple[str, str]]) -> Estimates:
        """Estimate the Elo of the first entrant minus that of the second, for each pair of names."""
        number = {name: i for i, name in enumerate(self.names)}
        first, second = np.array([[number[name] for name in pair] for pair in pairs]).T
        return self.fit.estimate(Contrasts.between(first, second, self.fit.model.parameters))

    def selection(self, names: Set[str]) -> list[Row]:
        """Return only these entrants' rows, with `rank` and `better_than_next` recomputed among them."""
        return self._ranked([replace(row, better_than_next=None) for row in self.rows if row.name in names])

    def side_ratings(self) -> dict[str, tuple[Rating | None, Rating | None]]:
        """Refit the games with separate Doctor and Plague ratings for each entrant. Anchors hold on both sides.

        Returns:
            Keyed by name, the rating as Doctor (relative to the other Doctors) and the rating as Plague (relative to
            the other Plagues). A side that the entrant never played is None.
        """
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
        """Whether the games can separate an entrant's strength as Doctor from its opponents' strength as Plague."""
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
        """Shape [n]. Each entrant's mean score, from 0 to 1."""
        games = self._games_as_doctor + self._games_as_plague
        scores: Array = (self._points_as_doctor + self._points_as_plague) / games
        return scores

    def _by_seats(self, by_pairing: Array) -> Array:
        """Sum one value per pairing of the rating model (shape [pairings]) into a matrix of shape [n, n].

        Entry [i, j] is the total for entrant i as Doctor against entrant j as Plague, over all starting positions.
        """
        n, model = len(self.names), self.fit.model
        return np.bincount(model.doctor * n + model.plague, by_pairing, n * n).reshape(n, n)

    def _ranked(self, rows: list[Row]) -> list[Row]:
        """Renumber the ranked rows from 1 in each connected group, and fill in their `better_than_next`."""
        rows = [
            replace(row, rank=rank if row.rank else None)
            for _, group in groupby(rows, lambda row: row.group)
            for rank, row in enumerate(group, 1)
        ]
        indices = [i for i, (row, below) in enumerate(pairwise(rows)) if row.group == below.group and below.rank]
        if indices:
            leads = self.differences([(rows[i].name, rows[i + 1].name) for i in indices])
            for k, i in enumerate(indices):
                rows[i] = replace(rows[i], better_than_next=float(leads.chance_positive[k]))
        return rows

    def _find_groups(self) -> Array:
        """Return each entrant's group (its connected component in the graph of games), with shape [n].

        Groups are numbered from 1. The anchor's group comes first, and the others follow from largest to smallest.
        """
        model, anchors = self.fit.model, np.flatnonzero(self._is_anchor)
        labels = components(len(self.names), np.r_[model.doctor, anchors[:-1]], np.r_[model.plague, anchors[1:]])
        sizes = np.bincount(labels)
        sizes[labels[self._is_anchor]] = len(self.names) + 1
        numbers: Array = (np.argsort(np.argsort(-sizes, kind="stable")) + 1)[labels]
        return numbers

    def _held(self, present: Array, first: int = 0) -> dict[int, float]:
        """Return the anchors' Elo, keyed by their player index in the fit. The arguments are as for `_measure`."""
        return {first + int(i): float(self._pinned_elo[i]) for i in np.flatnonzero(self._is_anchor & present)}

    def _measure(self, fit: Fit, present: Array, first: int = 0) -> tuple[Array, Array, Contrasts]:
        """Convert a fit's ratings to the Elo that the table shows, and choose each confidence interval's baseline.

        Each connected group's ratings are shifted so that its anchors have their fixed Elo, or so that its mean is 0 if
        it has no anchor. A baseline is the weighted mean rating that an interval is measured against.

        Args:
            fit: The ordinary fit, or the fit with separate players for Doctor and Plague.
            present: Shape [n], bool. The entrants that have games on the side being rated.
            first: The offset of that side's players: entrant i is the fit's player `first + i`.

        Returns:
            The Elo to show (shape [n]), each entrant's weight in its group's baseline (shape [n]), and the n contrasts
            whose errors give the intervals.
        """
        n = len(self.names)
        strengths, elo = fit.elo[first : first + n], np.zeros(n)
        # Row g of `baselines` is group g's baseline. Where that is drawn from the pool, row `groups + g` is a second
        # baseline, drawn from the whole group. Row 0 is the mean of the non-anchors: an anchor that is its group's
        # entire baseline is measured against that mean instead.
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
            # Leave `random` out of the baseline: it is usually far below the rest, so its gap is poorly known.
            if (field := self._baseline_among(fit, others, first)) is None:
                if anchors.any():
                    weights[0], baseline[anchors] = _mean_over(others), 0
                continue
            weights[group] = field
            outside = others & ~self._in_pool
            if outside.any() and (pooled := self._baseline_among(fit, others & self._in_pool, first)) is not None:
                weights[group], weights[groups + group] = pooled, field
                may_use_whole_field |= outside
        contrasts = Contrasts.from_others(first + np.arange(n), baseline, baselines)
        if may_use_whole_field.any():
            from_field = Contrasts.from_others(contrasts.parameter, baseline + groups * may_use_whole_field, baselines)
            is_narrower = from_field.variances(fit.covariance) < contrasts.variances(fit.covariance)
            contrasts = Contrasts.from_others(contrasts.parameter, baseline + groups * is_narrower, baselines)
        return elo, weights[1 : groups + 1].sum(0), contrasts

    def _baseline_among(self, fit: Fit, candidates: Array, first: int) -> Array | None:
        """Return the weights, of shape [n], of a baseline drawn from `candidates`, or None if they cannot form one.

        A baseline is the weighted mean rating that intervals are measured against. `candidates` is a boolean mask of
        shape [n]. The other arguments are as for `_measure`.
        """
        weights = baseline_weights(fit, np.flatnonzero(candidates) + first, self._built_ins + first)
        return None if weights is None else weights[first : first + len(self.names)]

    def _find_sweeps(self, order: Array) -> tuple[list[tuple[str, ...]], list[Sweep]]:
        """Return the `subgroups` and `sweeps` attributes, sorted by `order` (the entrants' indices, shape [n]).

        These are the sets of entrants that have all scored against each other, and the N–0 results between such sets.
        """
        members: dict[int, tuple[str, ...]] = {}
        for i in order:
            label = int(self.fit.model.subgroup[i])
            members[label] = (*members.get(label, ()), self.names[i])
        position = {label: number for number, label in enumerate(members)}
        sweeps = sorted(self.fit.bounds.sweeps(), key=lambda sweep: (position[sweep[0]], position[sweep[1]]))
        return list(members.values()), [Sweep(members[won], members[lost], games) for won, lost, games in sweeps]

    def _group_sweeps(self) -> dict[str, GroupSweep]:
        """Return the flag (`Row.group_sweep`) of each entrant whose subgroup won or lost every game against another.

        A subgroup is a set of entrants that have all scored against each other. An opponent that won or lost all its
        own games does not count. For example, networks are not flagged just because `random` lost every game to them.
        Nor is a subgroup flagged if it holds most of its group: it is the few entrants outside it that stand apart.
        """
        sizes = np.bincount(self.groups)
        group_size = dict(zip(self.names, sizes[self.groups], strict=True))
        lone = {(name,) for name, score in zip(self.names, self._scores, strict=True) if score in (0, 1)}
        met = [(sweep.winners, sweep.losers) for sweep in self.sweeps]
        won, lost = {winners for winners, _ in met}, {losers for _, losers in met}
        flagged = {subgroup for both in met if lone.isdisjoint(both) for subgroup in both}
        return {
            name: "lost" if subgroup not in won else "both" if subgroup in lost else "won"
            for subgroup in flagged
            if 2 * len(subgroup) <= group_size[subgroup[0]]
            for name in subgroup
        }


def _check_pins(pins: Mapping[str, float], names: list[str]) -> None:
    for name, elo in pins.items():
        if name not in names:
            raise ArenaError(f"the anchor {name!r} has no rated games here")
        if not abs(elo) <= MAX_PIN:
            raise UsageError(f"{option('anchor')} needs an Elo within ±{MAX_PIN:,} for {name!r}, not {elo:g}")


def _mean_over(members: Array) -> Array:
    """Convert a boolean mask of shape [n] to equal weights on the selected entries, which sum to 1."""
    weights: Array = members / members.sum()
    return weights


def _negated(rating: Rating) -> Rating:
    bound = "upper" if rating.bound == "lower" else "lower" if rating.bound == "upper" else rating.bound
    return Rating(-rating.elo, -rating.high, -rating.low, bound)
