"""Ranking groups of training runs by Elo at one point of training, and testing whether one is significantly ahead.

A group holds the runs that share a setting, such as `lr=0.01`, and usually differ in their seeds.
"""

from dataclasses import dataclass
from typing import Literal, Self

from arena.ratings.experiments.curves import StrengthCurve
from arena.ratings.experiments.experiment import Experiment
from arena.ratings.experiments.seeds import Lead
from arena.ratings.fit.estimates import Rating
from arena.ratings.trends.findings import NEGLIGIBLE
from records.db.attributes import AttributeValue

Remedy = Literal["games", "seeds"]
_FEW_SEEDS = 3
"""The fewest training runs (seeds) that a setting needs before more games are advised rather than more seeds.

With fewer, the spread between runs is so uncertain that more games cannot make up for it.
"""


@dataclass(frozen=True)
class Ranking:
    """The groups of training runs that have an Elo at one point of the x axis, strongest first.

    Each dict is keyed by group.

    Attributes:
        at: The point on the x axis.
        curves: Each group's curves that cover the point.
        means: Each group's mean Elo there.
        spreads: The standard deviation between each group's runs, or None for a single run.
        leads: The top group's lead over each other group.
        compares_settings: Whether the groups stand for settings. If not, each stands only for its one run or network.
    """

    at: float
    curves: dict[AttributeValue, list[StrengthCurve]]
    means: dict[AttributeValue, Rating]
    spreads: dict[AttributeValue, float | None]
    leads: dict[AttributeValue, Lead]
    compares_settings: bool

    @classmethod
    def of(cls, experiment: Experiment, at: float) -> Self:
        """Rank an experiment's groups at a point that at least one of them covers."""
        estimates, curves = experiment.estimates_at(at), experiment.covering(at)
        members = {group: experiment.indices(own) for group, own in curves.items()}
        means = {group: estimates.mean(own) for group, own in members.items()}
        top, *others = order = sorted(means, key=lambda group: -means[group].elo)
        return cls(
            at,
            {group: curves[group] for group in order},
            {group: means[group] for group in order},
            {group: estimates.spread(members[group]) for group in order},
            {group: estimates.lead(members[top], members[group]) for group in others},
            experiment.by is not None,
        )

    @property
    def top(self) -> AttributeValue:
        return next(iter(self.means))

    @property
    def single_runs(self) -> list[AttributeValue]:
        """The settings, such as `lr=0.01`, that have only one training run at this point.

        With one run, the effect of a setting cannot be told apart from the luck of the run's seed.
        """
        return [group for group, own in self.curves.items() if self.compares_settings and len(own) == 1]

    @property
    def close(self) -> list[AttributeValue]:
        """The groups of runs that the top group does not lead significantly: the lead's interval includes zero."""
        return [group for group, lead in self.leads.items() if lead.rating.low <= 0]

    @property
    def leader(self) -> AttributeValue | None:
        """The group of runs that is significantly ahead of every other, or None.

        No correction for multiple comparisons is needed, because the top group must pass all of the tests.
        """
        return self.top if self.leads and not self.close and not self.single_runs else None

    @property
    def is_level(self) -> bool:
        """Whether first place is a practical tie between groups of training runs.

        That is so if some groups are not significantly behind the top group, and its Elo lead over each of them is
        negligible. It is never so while a setting has only one run.
        """
        is_small = all(self.leads[group].rating.high < NEGLIGIBLE for group in self.close)
        return bool(self.close) and is_small and not self.single_runs

    @property
    def closest(self) -> AttributeValue:
        """The group of runs over which the top group's lead is least significant. There must be at least two groups."""
        return min(self.leads, key=lambda group: self.leads[group].rating.low)

    @property
    def remedy(self) -> Remedy | None:
        """Whether more games or more seeds would do most to show that the top group of runs leads its closest rival.

        It is None if there is only one group, or if the Elo gaps are too small to matter.
        """
        if not self.leads or self.is_level:
            return None
        if not self.compares_settings:
            return "games"
        is_few = min(len(self.curves[group]) for group in (self.top, self.closest)) < _FEW_SEEDS
        return "seeds" if self.single_runs or is_few or self.leads[self.closest].share_of_games < 0.5 else "games"
