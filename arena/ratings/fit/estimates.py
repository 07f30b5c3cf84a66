"""Elo estimates with their 95% confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, cast

import numpy as np

from arena.ratings.fit.model import Array

Bound: TypeAlias = Literal["lower", "upper", "both", "neither"]
"""Which ends of an interval the games determine, if a rating rests on winning or losing every game. See `Rating`."""


@dataclass(frozen=True, slots=True)
class Rating:
    """An Elo value and its 95% confidence interval. All three numbers are always finite.

    A sweep (a set of games that one party won without exception) limits a rating in one direction only. If a rating
    rests on sweeps, the prior determines `elo` and any end of the interval that the games leave open.

    Attributes:
        elo: The point estimate.
        low: The lower end of the interval, in Elo.
        high: The upper end of the interval, in Elo.
        bound: None for an ordinary interval. After a sweep: "lower" if the games show only "at least `low`", "upper" if
            only "at most `high`", "both" if only "between `low` and `high`", and "neither" if they set no limit.
    """

    elo: float
    low: float
    high: float
    bound: Bound | None = None

    @classmethod
    def of(cls, elo: float | None, low: float | None, high: float | None, bound: str | None) -> Self | None:
        """Build a rating from the optional fields of a result, or return None if `elo`, `low` or `high` is None."""
        return None if elo is None or low is None or high is None else cls(elo, low, high, cast(Bound | None, bound))

    @property
    def margin(self) -> float:
        """The margin of error: the distance in Elo from `elo` to the further end of the interval."""
        return max(self.high - self.elo, self.elo - self.low)

    @property
    def spread(self) -> str:
        """The interval as short text, such as `±30` or `≥406`. It shows only the ends that the games determine."""
        return {
            None: f"±{self.margin:.0f}",
            "lower": f"≥{round(self.low)}",
            "upper": f"≤{round(self.high)}",
            "both": f"{round(self.low)} to {round(self.high)}",
            "neither": "?",
        }[self.bound]


@dataclass(frozen=True, slots=True)
class Estimates:
    """The estimates and 95% confidence intervals of a batch of contrasts (weighted sums of the parameters).

    Attributes:
        value: Shape [contrasts]. The point estimates, in Elo.
        below: Shape [contrasts]. The distance from each value down to the lower end of its interval, in Elo.
        above: Shape [contrasts]. The distance up to the upper end, in Elo.
        chance_positive: Shape [contrasts]. The confidence, from 0 to 1, that the true value is above zero.
        bound: For each contrast, its `Rating.bound`.
    """

    value: Array
    below: Array
    above: Array
    chance_positive: Array
    bound: list[Bound | None]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate one or more batches of estimates."""
        columns = zip(*((part.value, part.below, part.above, part.chance_positive) for part in parts), strict=True)
        value, below, above, chance_positive = map(np.concatenate, columns)
        return cls(value, below, above, chance_positive, [bound for part in parts for bound in part.bound])

    def interval(self, index: int) -> tuple[float, float]:
        """Return how far one estimate's interval extends below and above its value, in Elo."""
        return float(self.below[index]), float(self.above[index])

    def rating(self, index: int = 0, elo: float | None = None) -> Rating:
        """Return one estimate as a `Rating`. If `elo` is given, shift the value and its interval to that Elo."""
        elo = float(self.value[index] if elo is None else elo)
        below, above = self.interval(index)
        return Rating(elo, elo - below, elo + above, self.bound[index])
