"""The result of `Arena.compare`, which ranks groups of training runs by Elo, and the function that builds it."""

from dataclasses import dataclass, replace
from typing import ClassVar

from arena.base.errors import UsageError
from arena.base.results import Result, Results
from arena.ratings.experiments.experiment import Experiment
from arena.ratings.experiments.ranking import Ranking, Remedy
from arena.ratings.experiments.wording import summary
from arena.ratings.fit.estimates import Rating
from arena.ratings.trends.axes import point_in_words, x_text
from records.db.attributes import AttributeValue
from referee.support.suggestions import option


@dataclass(frozen=True, kw_only=True)
class ComparedGroup(Result):
    """The training runs that share one setting, such as `lr=0.01`, as a row of a `Comparison`.

    Its ratings are None if none of its runs covers the point of comparison.

    Attributes:
        name: The attribute's value, or the name of the run or network if there is no attribute to group by.
        runs: The names of the runs, or networks, that `elo` is the mean of. If there is no `elo`, all the group's.
        elo: The mean of their trends at the point of comparison.
        low: The lower end of its 95% interval. For two or more runs, this includes the spread between them.
        high: The upper end of that interval.
        spread: The standard deviation in Elo between the runs, without the noise of the games. None for a single run.
        behind: How far the group is below the top group, in Elo. None for the top group.
        behind_low: The lower end of that difference's 95% interval.
        behind_high: The upper end of that interval.
        per_doubling: On an axis of search budget, the mean gain in Elo for each doubling. Otherwise None.
        per_doubling_low: The lower end of that gain's 95% interval.
        per_doubling_high: The upper end of that interval.
    """

    name: AttributeValue
    runs: list[str]
    elo: float | None = None
    low: float | None = None
    high: float | None = None
    spread: float | None = None
    behind: float | None = None
    behind_low: float | None = None
    behind_high: float | None = None
    per_doubling: float | None = None
    per_doubling_low: float | None = None
    per_doubling_high: float | None = None

    @property
    def rating(self) -> Rating | None:
        """The Elo and its interval as one object, or None."""
        return Rating.of(self.elo, self.low, self.high, None)

    @property
    def behind_rating(self) -> Rating | None:
        """The Elo by which this group of runs trails the top group, with its interval, or None."""
        return Rating.of(self.behind, self.behind_low, self.behind_high, None)

    @property
    def per_doubling_rating(self) -> Rating | None:
        """The Elo gained for each doubling of the search budget, with its interval, or None."""
        return Rating.of(self.per_doubling, self.per_doubling_low, self.per_doubling_high, None)


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """Groups of training runs compared at equal progress, as `Arena.compare` returns them. docs/experiments.md has the
    method.

    Attributes:
        by: The attribute that defines the groups, or None if each run or network is a group of its own.
        x: The key of the axis on which the groups are equal.
        at: The point of comparison on that axis, or None if no two groups overlap.
        leader: The name of the group that is significantly ahead of all the others at that point, or None. With `by`,
            it is None whenever a group has only one run.
        groups: The groups, strongest first.
        would_help: Whether more `games` or more `seeds` would do most to narrow the least significant lead. None if no
            lead could matter.
        left_out: The names of the runs, or networks, that are in no group's mean.
        summary: The conclusion, its limits and the advice, as sentences.
        caption: With `plot`, a caption that explains the chart. It is not in the JSON.
    """

    by: str | None
    x: str
    at: float | None
    leader: AttributeValue | None
    groups: list[ComparedGroup]
    would_help: Remedy | None
    left_out: list[str]
    summary: list[str]
    caption: ClassVar[str | None] = None


def compare(experiment: Experiment, at: float | None = None) -> Comparison:
    """Compare the Elo of an experiment's groups of training runs at one point of the x axis.

    Args:
        experiment: The groups.
        at: The point on the x axis. None takes the furthest that every group has reached.

    Raises:
        UsageError: If no run covers `at`.
    """
    curves, key = experiment.curves, experiment.axis.key
    if at is None:
        at = experiment.furthest_shared_point()
    elif not experiment.covering(at):
        first, last = min(curve.span[0] for curve in curves), max(curve.span[1] for curve in curves)
        raise UsageError(
            f"nothing is rated at or around {point_in_words(key, at)}; give {option('at')} a value that a run covers,"
            f" between {x_text(first)} and {x_text(last)}"
        )
    ranking, gains = None if at is None else Ranking.of(experiment, at), _gains_per_doubling(experiment)
    ranked = ranking.curves if ranking else {}
    compared = [curve for own in ranked.values() for curve in own]
    order = [*ranked, *(group for group in experiment.groups if group not in ranked)]
    return Comparison(
        by=experiment.by,
        x=key,
        at=at,
        leader=ranking.leader if ranking else None,
        groups=Results(_row(experiment, group, ranking, gains.get(group)) for group in order),
        would_help=ranking.remedy if ranking else None,
        left_out=[*(curve.name for curve in curves if curve not in compared), *experiment.left_out],
        summary=summary(experiment, ranking, gains),
    )


def _gains_per_doubling(experiment: Experiment) -> dict[AttributeValue, Rating]:
    if not experiment.axis.is_budget:
        return {}
    gains = experiment.gains_per_doubling()
    return {group: gains.mean(experiment.indices(own)) for group, own in experiment.groups.items()}


def _row(experiment: Experiment, group: AttributeValue, ranking: Ranking | None, gain: Rating | None) -> ComparedGroup:
    row = ComparedGroup(name=group, runs=[curve.name for curve in experiment.groups[group]])
    if gain:
        row = replace(row, per_doubling=gain.elo, per_doubling_low=gain.low, per_doubling_high=gain.high)
    if ranking and (mean := ranking.means.get(group)):
        runs = [curve.name for curve in ranking.curves[group]]
        row = replace(row, runs=runs, elo=mean.elo, low=mean.low, high=mean.high, spread=ranking.spreads[group])
    if ranking and (lead := ranking.leads.get(group)):
        row = replace(row, behind=lead.rating.elo, behind_low=lead.rating.low, behind_high=lead.rating.high)
    return row
