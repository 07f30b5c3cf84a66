"""Estimated Elo values with their 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, cast

import numpy as np

from arena.ratings.fit.model import Array

Bound: TypeAlias = Literal["lower", "upper", "both", "neither"]
"""Which ends of an interval come from the games, where sweeps are all that place a rating."""


@dataclass(frozen=True, slots=True)
class Rating:
    """An Elo value and its 95% interval. All three numbers are always finite.

    `bound` is None for an ordinary interval. After a sweep it is "lower" if the games show only "at least `low`",
    "upper" if only "at most `high`", "both" if only "between `low` and `high`", and "neither" if they set no limit.
    The prior then decides `elo`, and any end that the games do not give.
    """

    elo: float
    low: float
    high: float
    bound: Bound | None = None

    @classmethod
    def of(cls, elo: float | None, low: float | None, high: float | None, bound: str | None) -> Self | None:
        """From the fields of a result, which are None where there is no rating."""
        return None if elo is None or low is None or high is None else cls(elo, low, high, cast(Bound | None, bound))

    @property
    def margin(self) -> float:
        """The distance to the further end of the interval."""
        return max(self.high - self.elo, self.elo - self.low)

    @property
    def spread(self) -> str:
        """The interval in brief, showing only the ends that come from the games."""
        return {
            None: f"±{self.margin:.0f}",
            "lower": f"≥{round(self.low)}",
            "upper": f"≤{round(self.high)}",
            "both": f"{round(self.low)} to {round(self.high)}",
            "neither": "?",
        }[self.bound]


@dataclass(frozen=True, slots=True)
class Estimates:
    """Estimates in Elo of some contrasts (weighted sums of the parameters), with one entry for each.

    Attributes:
        value: the estimate.
        below, above: how far the 95% interval reaches from the value.
        chance_positive: the confidence that the true value is above zero.
        bound: as in `Rating`.
    """

    value: Array
    below: Array
    above: Array
    chance_positive: Array
    bound: list[Bound | None]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The entries of one or more parts, end to end."""
        columns = zip(*((part.value, part.below, part.above, part.chance_positive) for part in parts), strict=True)
        value, below, above, chance_positive = map(np.concatenate, columns)
        return cls(value, below, above, chance_positive, [bound for part in parts for bound in part.bound])

    def interval(self, index: int) -> tuple[float, float]:
        """How far the 95% interval reaches below and above the value."""
        return float(self.below[index]), float(self.above[index])

    def rating(self, index: int = 0, elo: float | None = None) -> Rating:
        """One estimate as a `Rating`. Giving `elo` moves the value there, and the interval with it."""
        elo = float(self.value[index] if elo is None else elo)
        below, above = self.interval(index)
        return Rating(elo, elo - below, elo + above, self.bound[index])
